"""uvicorn's connection, which also ends if a request's head never comes whole."""

import asyncio

# Not httptools, which is quicker but drops the body of a request that offers HTTP/2, as Java's do.
from uvicorn.protocols.http.h11_impl import H11Protocol

IDLE_S = 120


class Connection(H11Protocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch = self.loop.call_later(IDLE_S, self._close_if_idle, None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def _close_if_idle(self, former_request: object) -> None:
        request = self.cycle
        if request is former_request and (request is None or request.response_complete):
            self.transport.close()
        else:
            self._watch = self.loop.call_later(IDLE_S, self._close_if_idle, request)
