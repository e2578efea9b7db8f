"""Keeps one forked worker waiting for the next call. It opens no project and sees no call."""

import _socket
import fcntl
import gc
import os
import select
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

assert sys.platform == "linux"

from beadlog.cli.warm import channel
from beadlog.cli.warm.channel import Address
from beadlog.cli.warm.loaded import LoadedCode
from beadlog.cli.warm.worker import Worker

IDLE_S = 15 * 60
LOOK_ROUND_S = 20.0
_SHORT_CALL_S = 0.1


def reside(start_ns: int) -> None:
    """Returns when it is not needed any more, or if there is another."""
    gc.disable()
    os.chdir("/")
    os.umask(0o077)
    address = Address()
    tally = os.open(address.tally, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        fcntl.lockf(tally, fcntl.LOCK_EX | fcntl.LOCK_NB)  # Unlike flock, no fork inherits it.
    except OSError:
        return
    os.ftruncate(tally, 0)
    code = LoadedCode()
    if code.was_written_since(start_ns):
        return
    listener = _listen(address.socket)
    worker = Worker(code, tally)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel reaps the workers.
    gc.collect()
    gc.freeze()

    def is_needed() -> bool:
        status = os.fstat(tally)
        is_idle = time.time() - status.st_mtime > IDLE_S
        is_reachable = status.st_nlink and os.path.exists(address.socket)
        return bool(is_reachable) and not (is_idle or code.has_changed())

    while _offer(worker, listener, is_needed):
        pass


def _listen(path: str) -> _socket.socket:
    with suppress(FileNotFoundError):
        os.unlink(path)
    listener = channel.new_socket()
    listener.bind(path)
    listener.listen(_socket.SOMAXCONN)
    return listener


def _offer(worker: Worker, listener: _socket.socket, is_needed: Callable[[], bool]) -> bool:
    """Fork a worker, and tell whether a caller took it. Until then each ends with the other."""
    ours, theirs = _socket.socketpair()
    if os.fork() == 0:
        try:
            ours.close()
            worker.serve_one(listener, theirs)
        finally:
            os._exit(1)
    theirs.close()
    try:
        while not select.select([ours], [], [], LOOK_ROUND_S)[0]:
            if not is_needed():
                return False
        if not ours.recv(1):
            return False
        # Making the next worker would slow this one, so it waits for its end or another caller.
        select.select([ours, listener], [], [], _SHORT_CALL_S)
        return True
    finally:
        ours.close()


if __name__ == "__main__":
    reside(int(sys.argv[1]))
    os._exit(0)
