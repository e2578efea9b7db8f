"""What a client asks before it trusts a server."""

from typing import Any, Literal, TypedDict

from starlette.requests import Request

from beadlog.serve import openapi
from beadlog.serve.operations import OPERATIONS, OURS, operation
from beadlog.serve.service import Service


class Health(TypedDict):
    status: Literal["ok"]


class Context(TypedDict):
    api_version: str
    bd_version: str
    schema_version: int
    backend: str
    dolt_mode: str
    database: str
    beads_dir: str
    repo_root: str
    project_id: str
    capabilities: list[str]


@operation("GET", "/healthz", kind="service")
async def health(service: Service, request: Request) -> Health:
    """Whether the process answers. It needs no token, and does not touch the store."""
    return {"status": "ok"}


@operation("GET", "context", kind="service")
async def get_context(service: Service, request: Request) -> Context:
    """Which project is served, and what the server can do."""
    context = service.context
    return Context(
        api_version="v0",
        bd_version=context["bd_version"],
        schema_version=1,
        backend=context["backend"],
        dolt_mode=context["dolt_mode"],
        database=context["database"],
        beads_dir=context["beads_dir"],
        repo_root=context["repo_root"],
        project_id=context["project_id"],
        capabilities=sorted({"project.enforce", *(each.capability for each in OPERATIONS)} - {""}),
    )


@operation("GET", OURS + "openapi.json", "beadlog.openapi", kind="service")
async def get_openapi(service: Service, request: Request) -> dict[str, Any]:
    """This document."""
    return openapi.document()
