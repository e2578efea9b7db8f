"""Binds the port, and serves until a signal or `stop` ends it."""

import asyncio
import errno
import gc
import os
import signal
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from threading import current_thread, main_thread
from typing import cast

import uvicorn

from beadlog.client import Client
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.store import Surroundings
from beadlog.projections.project.write_guard import ReadOnly
from beadlog.serve import app, entrance, lanes
from beadlog.serve.connection import IDLE_S, Connection
from beadlog.serve.log import log, warn
from beadlog.serve.options import Options
from beadlog.serve.routes.events import MAX_STREAMS
from beadlog.serve.service import Service

GRACE_S = 20
_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


class _Uvicorn(uvicorn.Server):
    """It leaves the port to an `Entrance`, since its own limit refuses and makes no room."""

    def __init__(self, config: uvicorn.Config, listener: socket.socket) -> None:
        super().__init__(config)
        self._listener = listener

    async def main_loop(self) -> None:
        inside = cast(set[Connection], self.server_state.connections)
        door = entrance.Entrance(inside, partial(Connection, self.config, self.server_state, {}))
        with self._listener:
            async with asyncio.TaskGroup() as tasks:
                admitting = tasks.create_task(door.admit_from(self._listener))
                await super().main_loop()
                admitting.cancel()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """It would raise the signal again at the end, where bd exits with 0."""
        yield


class Server:
    def __init__(self, workspace: Client, options: Options | None = None) -> None:
        """Takes the port, so that `url` is known and connections queue until `run`."""
        if workspace.read_only:
            raise ReadOnly
        options = options or Options()
        origin = Client(
            workspace.location,
            environ=workspace.environ,
            surroundings=Surroundings(warn=warn, lock_timeout_s=lanes.WAIT_S),
            connects=False,
        )
        origin.config.overrides = workspace.config.overrides
        self._service = Service(origin, options)
        try:
            self._socket = _listen(options)
        except Refusal:
            self._service.close()
            raise
        host, port = self._socket.getsockname()[:2]
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        config = uvicorn.Config(
            app.application(self._service),
            http=Connection,
            h11_max_incomplete_event_size=app.MAX_HEADER_BYTES,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=IDLE_S,
            timeout_graceful_shutdown=GRACE_S,
        )
        self._uvicorn = _Uvicorn(config, self._socket)

    def stop_on_signals(self) -> None:
        if current_thread() is main_thread():
            for number in _SIGNALS:
                signal.signal(number, lambda *_: self.stop())

    def run(self) -> None:
        gc.enable()  # `bd` turns it off, since its other commands end at once.
        service = self._service
        log("startup", url=self.url, beads_dir=service.context["beads_dir"], pid=os.getpid())
        log(
            "limits",
            connections=entrance.MAX_CONNECTIONS,
            at_once=lanes.AT_ONCE,
            streams=MAX_STREAMS,
            request_s=app.REQUEST_S,
        )
        with closing(service), self._socket:
            self._uvicorn.run(sockets=[])
        log("shutdown_complete")

    def stop(self) -> None:
        """Ends the streams, and gives requests that are under way time to finish."""
        self._service.is_stopping = self._uvicorn.should_exit = True


def _listen(options: Options) -> socket.socket:
    ip, port = options.address
    family = socket.AF_INET6 if ip.version == 6 else socket.AF_INET
    try:
        listener = socket.create_server((str(ip), port), family=family, backlog=entrance.QUEUE)
    except OSError as error:
        # `os.strerror` knows none of Windows' socket errors.
        cause = (error.strerror or str(error)).partition(" (while attempting")[0]
        cause = "Address already in use" if error.errno == errno.EADDRINUSE else cause
        raise Refusal(
            f"cannot listen on {options.addr}: {cause}",
            hint="choose another --addr; port 0 takes any that is free",
        ) from None
    # Connections inherit this. Without it a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
