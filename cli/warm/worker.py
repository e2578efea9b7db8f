"""A fork of the resident, which checks one caller, takes its place and runs its command."""

import _locale
import _socket
import fcntl
import io
import marshal
import os
import select
import signal
import sys
import time
from contextlib import suppress

assert sys.platform == "linux"

from beadlog.cli.main import run_own_arguments
from beadlog.cli.warm import RunsCold, channel
from beadlog.cli.warm.loaded import LoadedCode
from beadlog.cli.warm.memory import Memory
from beadlog.cli.warm.peers import Process, own_standing

_PATIENCE_S = 10.0
_PAST_ANY_DESCRIPTOR = 2**31 - 1


class Worker:
    def __init__(self, code: LoadedCode, tally: int) -> None:
        self._code, self._tally = code, tally
        self._interpreter = channel.interpreter()
        self._memory = Memory()

    def serve_one(self, listener: _socket.socket, resident: _socket.socket) -> None:
        """Any error before `BEGUN` ends this process, and so makes the call run cold."""
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.environ.clear()
        self._memory.copy_until(lambda: select.select([listener, resident], [], [], 0)[0])
        if resident in select.select([listener, resident], [], [])[0]:
            return
        connection = _socket.socket(fileno=listener._accept()[0])  # type: ignore[attr-defined]
        os.setsid()
        listener.close()
        with suppress(OSError):
            resident.send(b"taken")
        connection.settimeout(_PATIENCE_S)
        try:
            request = self._request(connection)
        except (RunsCold, OSError):
            connection.shutdown(_socket.SHUT_WR)
            connection.recv(1)  # The caller may still be looking at this process, to learn why.
            return
        with suppress(OSError):
            os.write(self._tally, b".")
        line = _take_place(*request, connection.detach(), resident.detach())
        os.write(line, channel.BEGUN)
        _report(line, self._exit_code())

    def _request(self, connection: _socket.socket) -> tuple[channel.Call, list[int]]:
        # Whoever can read this name may inspect this process, so Landlock confines them no more.
        name = channel.SECRET_PREFIX + os.urandom(16).hex()
        secret = f"/memfd:{name} (deleted)".encode()
        with Process(channel.peer_pid(connection)) as caller:
            connection.sendall(b"%d %b" % (os.memfd_create(name), self._interpreter))
            caller.refuse_unless_like(own_standing())
            is_stale = self._code.has_changed()
            data, sender, descriptors = channel.receive(connection, channel.MOST_DESCRIPTORS + 2)
            # The process that was checked is still there, so the pid was its own all along.
            caller.link("root")
            if sender != caller.pid or not data.startswith(secret):
                raise RunsCold("the go-ahead is not the caller's")
        if is_stale:
            connection.sendall(channel.STALE)
            raise RunsCold("the code has changed")
        while more := connection.recv(1 << 16):
            data += more
        return marshal.loads(data[len(secret) :]), descriptors

    def _exit_code(self) -> int:
        try:
            return run_own_arguments()
        except Exception:  # As Python would end, under BD_DEBUG.
            sys.excepthook(*sys.exc_info())
            for stream in (sys.stdout, sys.stderr):
                with suppress(OSError):
                    stream.flush()
            return 1


def _take_place(call: channel.Call, received: list[int], connection: int, resident: int) -> int:
    """Become what the caller was at its start. Gives the connection's new descriptor."""
    arguments, environment, locale, umask, ignored, blocked, streams, numbers = call
    folder, *rest = received
    os.fchdir(folder)
    connection, lifeline = _arrange_descriptors([connection, resident, *rest], numbers)
    _end_with_caller(lifeline)
    os.umask(umask)
    os.environb.update(environment)
    time.tzset()
    _locale.setlocale(_locale.LC_CTYPE, locale)
    for number in ignored:
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    sys.argv = arguments
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        stream = _open_stream(number, name, streams[number])
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
    return connection


def _arrange_descriptors(sources: list[int], numbers: list[int]) -> tuple[int, int]:
    """Put the first three above `numbers`, give the rest those, and close all others."""
    free = max(*sources, *numbers) + 1
    connection, _, lifeline, *moved = (fcntl.fcntl(n, fcntl.F_DUPFD_CLOEXEC, free) for n in sources)
    os.closerange(0, connection)
    for source, number in zip(moved, numbers, strict=True):
        os.dup2(source, number)
    os.closerange(lifeline + 1, _PAST_ANY_DESCRIPTOR)
    return connection, lifeline


def _end_with_caller(lifeline: int) -> None:
    """Have the kernel kill this group when the pipe's other end closes, whatever is running."""
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
    with suppress(BlockingIOError):
        os.read(lifeline, 1)
        raise RunsCold("the caller has gone")


def _open_stream(number: int, name: str, settings: channel.Stream) -> io.TextIOWrapper:
    """As Python opens a standard stream."""
    encoding, errors, is_by_line, is_unbuffered = settings
    raw = io.FileIO(number, "w" if number else "r", closefd=False)
    raw.name = f"<{name}>"
    buffered = io.BufferedWriter if number else io.BufferedReader
    binary = raw if number and is_unbuffered else buffered(raw)
    return io.TextIOWrapper(binary, encoding, errors, "\n", is_by_line, is_unbuffered)


def _report(connection: int, code: int) -> None:
    """All is let go first, so that nobody waits while the kernel frees this process's memory."""
    os.closerange(0, connection)
    os.closerange(connection + 1, _PAST_ANY_DESCRIPTOR)
    os.chdir("/")
    os.write(connection, bytes([code & 0xFF]))
