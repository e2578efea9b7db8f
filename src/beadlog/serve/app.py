"""The ASGI application: checks a request in bd's order, runs its operation and answers."""

import asyncio
import os
import time
import traceback
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from msgspec import json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Router, request_response
from starlette.types import ASGIApp, Receive, Scope, Send

from beadlog.eventstore.errors import Failure
from beadlog.serve import decoding
from beadlog.serve.log import log
from beadlog.serve.operations import BD, Operation, Shape
from beadlog.serve.problems import Problem, invalid, problem_of
from beadlog.serve.project import NAMELESS, Project
from beadlog.serve.routes import OPERATIONS
from beadlog.serve.service import Service

REQUEST_S = 60.0
MAX_HEADER_BYTES = 64 << 10
_HEALTH, _CONTEXT = "/healthz", BD + "context"


def application(service: Service) -> ASGIApp:
    """A router for each method, so that a wrong method is a 404 as in bd, and never a 405."""
    unknown = request_response(partial(_answer, service, _no_such_operation))
    routers = {each.method: Router(redirect_slashes=False, default=unknown) for each in OPERATIONS}
    # An id may hold a slash, so `issues/ID/related` must be tried before `issues/ID`.
    for each in sorted(OPERATIONS, key=lambda each: ("{" not in each.path, -len(each.path))):
        endpoint = partial(_answer, service, partial(_perform, service, each))
        routers[each.method].add_route(each.path.replace("}", ":path}"), endpoint, [each.method])

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        await routers.get(scope["method"], unknown)(scope, receive, send)

    return app


async def _no_such_operation(request: Request) -> Response:
    raise Problem("not_found", "no operation has this method and path")


async def _answer(
    service: Service, respond: Callable[[Request], Awaitable[Response]], request: Request
) -> Response:
    started, request_id = time.monotonic(), os.urandom(8).hex()
    try:
        if sum(len(name) + len(value) for name, value in request.headers.raw) > MAX_HEADER_BYTES:
            raise invalid("", "the headers are over the limit of 64 KiB")
        if not service.hosts.allows(request.headers.get("host", "")):
            raise invalid("Host", "this host name is not served; see --allowed-host")
        async with asyncio.timeout(REQUEST_S):
            response = await respond(request)
    except Exception as error:
        response = _refusal(error, request_id)
    response.headers["Cache-Control"] = "no-store"
    log(
        "request",
        request_id=request_id,
        method=request.method,
        path=request.scope["path"][:300],
        status=response.status_code,
        duration_ms=f"{(time.monotonic() - started) * 1000:.1f}",
    )
    return response


def _refusal(error: Exception, request_id: str) -> Response:
    problem = problem_of(error)
    if problem.status >= 500 and problem is not error:
        is_explained = isinstance(error, Failure)
        cause = str(error) if is_explained else "".join(traceback.format_exception(error))
        log("error", request_id=request_id, cause=cause)
    challenge = {"WWW-Authenticate": "Bearer"} if problem.status == 401 else {}
    return Response(
        json.encode(problem.document(request_id)),
        problem.status,
        problem.headers | challenge,
        "application/problem+json; charset=utf-8",
    )


async def _perform(service: Service, operation: Operation, request: Request) -> Response:
    if "" in request.path_params.values():
        return await _no_such_operation(request)
    _admit(service, operation, request)
    arguments: dict[str, Any] = dict(request.path_params)
    query = decoding.decode_query(request.query_params.multi_items(), operation.query or Shape)
    if getattr(query, "limit", None) == 0 and service.options.allow_non_loopback:
        raise invalid("limit", "a server that other machines reach needs a limit")
    if operation.query:
        arguments["query"] = query
    if operation.body:
        data = await _body(request, operation.max_body_bytes)
        arguments["body"] = decoding.decode_body(data, operation.body)
    if operation.kind == "service":
        reply = await operation.function(service, request, **arguments)
    else:
        runners = {"read": service.reads.run, "write_alone": service.writes.run}
        reply = await runners.get(operation.kind, service.write)(
            partial(_call, operation, arguments),
            getattr(arguments.get("body"), "actor", None) or NAMELESS,
        )
    if isinstance(reply, Response):
        return reply
    return Response(json.encode(reply), media_type="application/json; charset=utf-8")


def _call(operation: Operation, arguments: dict[str, Any], project: Project) -> object:
    call = partial(operation.function, project, **arguments)
    if operation.kind == "read" and operation.path.startswith(BD):
        return project.tracker.read(lambda board: call())  # All of it sees one state.
    return call()


def _admit(service: Service, operation: Operation, request: Request) -> None:
    if operation.path == _HEALTH:
        return
    if not service.admits(request):
        raise Problem("unauthenticated")
    served = service.context["project_id"]
    if request.headers.get("bd-project-id", "") not in ("", served) and operation.path != _CONTEXT:
        detail = "this server serves another project"
        raise invalid("Bd-Project-Id", detail, "project_mismatch", server_project_id=served)


async def _body(request: Request, most: int) -> bytes:
    media_type = request.headers.get("content-type", "").partition(";")[0]
    if media_type.strip().lower() != "application/json":
        raise invalid("Content-Type", "the body must be application/json")
    data = bytearray()
    try:
        async for chunk in request.stream():
            data += chunk
            if len(data) > most:
                raise invalid("", f"the body is over the limit of {most >> 20} MiB")
    except ClientDisconnect:
        raise invalid("", "the body was cut short") from None
    return bytes(data)
