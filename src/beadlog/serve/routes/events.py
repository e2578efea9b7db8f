"""The change journal, in pages and as a stream of server-sent events."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from typing import Annotated, Any, TypedDict

from msgspec import Meta, json
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from beadlog.eventstore.errors import Failure
from beadlog.projections.audit.journal_pages import JournalPage
from beadlog.serve.log import warn
from beadlog.serve.operations import Shape, operation
from beadlog.serve.problems import Problem, invalid
from beadlog.serve.project import Project
from beadlog.serve.service import Service

MAX_STREAMS = 48
POLL_S, HEARTBEAT_S = 0.25, 20.0
_ROWS_AT_A_TIME = 200
_FRESH_S = 1.0


class Since(Shape, kw_only=True):
    since: Annotated[int, Meta(ge=0)]


class EventsQuery(Since, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 1000


class Events(TypedDict):
    head: int
    records: list[dict[str, Any]]


@operation("GET", "events", "events.list", kind="service")
async def list_events(service: Service, request: Request, query: EventsQuery) -> Events:
    """As `bd events tail`. `head` is the newest `seq`."""
    _require_journal(service)
    head, records = await _page(service, query.since, query.limit)
    return {"head": head, "records": records}


@operation("GET", "events:watch", "events.watch", kind="service")
async def watch_events(service: Service, request: Request, query: Since) -> Response:
    """The records after `since`, or after the header `Last-Event-ID`, and then each new one."""
    last = request.headers.get("last-event-id") or str(query.since)
    if not re.fullmatch(r"[0-9]{1,19}", last):
        raise invalid("Last-Event-ID", "give the id of the last event that you received")
    _require_journal(service)
    if service.streams >= MAX_STREAMS:
        raise Problem("events_watch_saturated", retry_s=30)
    return _Stream(service, _frames(service, request, int(last)))


class _Stream(StreamingResponse):
    """It holds one of the places for streams until it ends."""

    def __init__(self, service: Service, frames: AsyncIterator[bytes]) -> None:
        super().__init__(
            frames, headers={"X-Accel-Buffering": "no"}, media_type="text/event-stream"
        )
        self._service = service
        service.streams += 1

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._service.streams -= 1


async def _frames(service: Service, request: Request, since: int) -> AsyncIterator[bytes]:
    yield b"retry: 3000\n\n"
    sent_at = time.monotonic()
    while service.admits(request) and not (service.is_stopping or await request.is_disconnected()):
        try:
            rows = (await _page(service, since, _ROWS_AT_A_TIME)).rows
        except Failure as failure:
            warn(f"a stream ends, and its client may resume it: {failure.message or failure.code}")
            return
        read_at = time.monotonic()
        for row in rows:
            yield b"id: %d\ndata: %b\n\n" % (row["seq"], json.encode(row))
            since, sent_at = row["seq"], time.monotonic()
            if sent_at - read_at >= _FRESH_S:
                break  # The reader is slow, and the other rows may have been redacted meanwhile.
        if time.monotonic() - sent_at >= HEARTBEAT_S:
            yield b": heartbeat\n\n"
            sent_at = time.monotonic()
        if len(rows) < _ROWS_AT_A_TIME:
            await asyncio.sleep(POLL_S)


async def _page(service: Service, since: int, limit: int) -> JournalPage:
    def read(project: Project) -> JournalPage:
        project.catch_up()
        return project.journal.page(since, limit)

    return await service.journal.run(read)


def _require_journal(service: Service) -> None:
    if not service.has_journal:
        raise Problem("events_journal_disabled", "the config key events-journal is false")
