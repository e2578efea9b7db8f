"""uvicorn's connection, which also knows for how long its client has kept it waiting."""

import asyncio
from collections.abc import Callable

# Not httptools, which is quicker but drops the body of a request that offers HTTP/2, as Java's do.
from uvicorn.protocols.http.h11_impl import H11Protocol

IDLE_S = 120


class Connection(H11Protocol):
    is_place_wanted: Callable[[], bool]

    @property
    def idle_s(self) -> float:
        """For how long the client has failed to begin a request, to end it, or to read."""
        request = self.cycle
        is_being_served = request and not (request.more_body or request.response_complete)
        if is_being_served and not self.flow.write_paused:
            return 0.0
        return self.loop.time() - self._waiting_since

    def drop(self) -> None:
        self.transport.abort()  # To close would wait for the client to read the rest.

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._waiting_since, self._has_begun = self.loop.time(), False
        self._drop_if_idle()

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if not self._has_begun:  # Later bytes win no time, or a trickle would hold the place.
            self._waiting_since, self._has_begun = self.loop.time(), True
        super().data_received(data)

    def handle_events(self) -> None:
        super().handle_events()
        if self.is_place_wanted() and self.cycle and not self.cycle.response_started:
            self.cycle.keep_alive = False  # Its reply says so, and no later request is lost.

    def on_response_complete(self) -> None:
        self._waiting_since, self._has_begun = self.loop.time(), False
        super().on_response_complete()

    def pause_writing(self) -> None:
        self._waiting_since = self.loop.time()
        super().pause_writing()

    def _drop_if_idle(self) -> None:
        self._watch = self.loop.call_later(max(IDLE_S - self.idle_s, 0), self._drop_if_idle)
        if self.idle_s >= IDLE_S:
            self.drop()
