"""Lets in 64 connections at a time. The others queue at the port, and those within make room."""

import asyncio
import socket
from collections.abc import Callable, Collection
from typing import NoReturn

from beadlog.serve.connection import Connection
from beadlog.serve.log import warn

MAX_CONNECTIONS = 64
QUEUE = 2048
PATIENCE_S = 1.0
"""For how long a client may leave its place unused while another waits for one."""
_LOOK_AGAIN_S, _ACCEPT_AGAIN_S = 0.005, 0.1


class Entrance:
    def __init__(self, inside: Collection[Connection], connect: Callable[[], Connection]) -> None:
        """A connection is `inside` from when it is made until it is lost."""
        self._inside = inside
        self._connect = connect
        self._is_place_wanted = False

    async def admit_from(self, listener: socket.socket) -> NoReturn:
        loop = asyncio.get_running_loop()
        listener.setblocking(False)
        while True:
            try:
                newcomer, _ = await loop.sock_accept(listener)
                try:
                    await self._make_room()
                    await loop.connect_accepted_socket(self._connection, newcomer)
                except BaseException:
                    newcomer.close()
                    raise
            except OSError as error:
                warn(f"cannot accept a connection: {error}")
                await asyncio.sleep(_ACCEPT_AGAIN_S)

    async def _make_room(self) -> None:
        while len(self._inside) >= MAX_CONNECTIONS:
            self._is_place_wanted = True
            idlest = max(self._inside, key=lambda connection: connection.idle_s)
            if is_freed := idlest.idle_s >= PATIENCE_S:
                idlest.drop()
            await asyncio.sleep(0 if is_freed else _LOOK_AGAIN_S)
        self._is_place_wanted = False

    def _connection(self) -> Connection:
        connection = self._connect()
        connection.is_place_wanted = lambda: self._is_place_wanted
        return connection
