"""Starts, finds and ends the resident."""

import fcntl
import os
import signal
import struct
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress

assert sys.platform == "linux"

from beadlog.cli.warm import RunsCold, caller, channel, is_wanted
from beadlog.cli.warm.channel import Address
from beadlog.cli.warm.peers import own_standing

UNUSED_S = 60
_START_S, _STOP_S, _POLL_S = 30.0, 2.0, 0.005
_LOCK = struct.Struct("hhqqi0q")
# Beside `starting_variables`, they decide the module path, the encoding and the address.
_ALSO_KEPT = ("HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOCPATH", "XDG_RUNTIME_DIR")


def resident_pid(tally: str) -> int | None:
    """The kernel's word on who holds the lock. It is 0 for a process in another pid namespace."""
    try:
        with open(tally, "rb") as file:
            holder = fcntl.fcntl(file, fcntl.F_GETLK, _LOCK.pack(fcntl.F_WRLCK, 0, 0, 0, 0))
    except FileNotFoundError:
        return None
    kind, *_, pid = _LOCK.unpack(holder)
    return None if kind == fcntl.F_UNLCK else max(int(pid), 0)


def is_unused(address: Address) -> bool:
    """Then it gives way to a caller that it cannot serve."""
    return time.time() - os.path.getmtime(address.tally) > UNUSED_S


def start(address: Address) -> None:
    """Does not wait. The resident gets none of the caller's descriptors or secrets."""
    if resident_pid(address.tally) is not None:
        return
    program = ("-P", "-m", "beadlog.cli.warm.resident", str(time.time_ns()))
    kept = {name: os.environ[name] for name in _ALSO_KEPT if name in os.environ}
    if sys.flags.utf8_mode:
        kept["LC_CTYPE"] = "C"  # That is what turns it on, and Python then overwrites the variable.
    os.posix_spawn(
        sys.executable,
        [sys.executable, *channel.interpreter_options(), *program],
        kept | channel.starting_variables(),
        file_actions=[
            *((os.POSIX_SPAWN_CLOSE, int(each)) for each in os.listdir("/proc/self/fd")),
            *((os.POSIX_SPAWN_OPEN, each, os.devnull, os.O_RDWR, 0) for each in range(3)),
        ],
        setsid=True,
        setsigmask=(),
        setsigdef=signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP},
    )


def stop(tally: str, *, only: int | None = None) -> None:
    """Calls that have begun are in other groups, and go on."""
    pid = resident_pid(tally)
    if not pid or only not in (None, pid):
        return
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
    _wait_until(lambda: resident_pid(tally) != pid, _STOP_S)


def stop_all() -> None:
    """Those of every installation. One that is out of reach ends when it misses its socket."""
    if not os.path.lexists(channel.folder_path()):
        return
    with Address() as address:
        paths = [entry.path for entry in os.scandir(address.folder)]
        for path in paths:
            if path.endswith(".tally"):
                stop(path)
            else:
                with suppress(FileNotFoundError):
                    os.unlink(path)


def start_and_wait() -> None:
    """Leaves a resident that serves this process, or says why there can be none."""
    own_standing()
    with Address() as address:
        if _obstacle(address):
            stop(address.tally)
            start(address)
            _wait_until(lambda: not _obstacle(address), _START_S)


def survey() -> tuple[int | None, int, str]:
    """The resident's pid, the calls that it has served, and why it would not serve this process."""
    own_standing()
    if not (is_wanted() or os.path.lexists(channel.folder_path())):
        return None, 0, ""
    with Address() as address:
        if (pid := resident_pid(address.tally)) is None:
            return None, 0, ""
        return pid, os.path.getsize(address.tally), _obstacle(address)


def _obstacle(address: Address) -> str:
    with closing(channel.new_socket()) as connection:
        try:
            connection.settimeout(caller.PATIENCE_S)
            connection.connect(address.socket)
            caller.meet(connection, own_standing())
        except RunsCold as reason:
            return str(reason)
        except PermissionError:
            return "the resident is not in this process's sandbox"
        except OSError:
            return "the resident does not answer"
    return ""


def _wait_until(is_so: Callable[[], bool], limit_s: float) -> None:
    deadline = time.monotonic() + limit_s
    while not is_so() and time.monotonic() < deadline:
        time.sleep(_POLL_S)
