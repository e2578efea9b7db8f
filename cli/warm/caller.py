"""Hands this call to a worker, passes signals on to it, and ends as it ends."""

import _locale
import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import sys

assert sys.platform == "linux"

from beadlog.cli.warm import RunsCold, channel
from beadlog.cli.warm.channel import Address
from beadlog.cli.warm.peers import Process, Standing, own_standing

PATIENCE_S = 2.0
# `serve` tells its pid, and the others start programs that may ask at the controlling terminal.
# Finding the command would take the parser, so such a word counts wherever it stands.
COLD_WORDS = frozenset(("anchor", "edit", "hook", "hooks", "serve", "warm", "worktree"))
_PASSED_ON = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGTSTP")
_KILLED = b"Error: the warm worker was killed; see `bd log` before you repeat the command\n"


class Unfit(RunsCold):
    """The resident is of no use to anyone."""


def hand_over() -> None:
    """Returns only if the call has not begun, and never will elsewhere."""
    # Under `python -m`, the code that is found depends on the current folder.
    is_script = sys.modules["__main__"].__spec__ is None
    if not is_script or COLD_WORDS.intersection(sys.argv[1:]):
        return
    try:
        descriptors = _inherited_descriptors()
        own = own_standing()
        with Address() as address:
            begun = _begin(address, own, descriptors)
    except (RunsCold, OSError):
        return
    if begun:
        _follow(*begun)


def meet(connection: _socket.socket, own: Standing) -> tuple[int, str]:
    """The pid of a worker that is like this process, and the secret that it asks for."""
    greeting, pid, _ = channel.receive(connection)
    number, _, interpreter = greeting.partition(b" ")
    with Process(pid) as worker:
        worker.refuse_unless_like(own)
        if interpreter != channel.interpreter():
            raise RunsCold("the resident's Python was started with other options or variables")
        secret = worker.link(f"fd/{number.decode('ascii', 'replace')}")
    if not secret.startswith(f"/memfd:{channel.SECRET_PREFIX}"):
        raise RunsCold("what answered is not a worker")
    return pid, secret


def _inherited_descriptors() -> list[int]:
    """The standard three, and any others, as for `<(...)`."""
    listed = sorted(map(int, os.listdir("/proc/self/fd")))
    found = [each for each in listed if _is_inherited(each)]
    if found[:3] != [0, 1, 2] or len(found) > channel.MOST_DESCRIPTORS:
        raise RunsCold("a standard stream is closed, or too many descriptors are open")
    if any(map(os.isatty, found)):
        raise RunsCold("only a process of the terminal's own session is under its job control")
    return found


def _is_inherited(descriptor: int) -> bool:
    try:
        return os.get_inheritable(descriptor)
    except OSError:  # It was that of the listing.
        return False


def _begin(
    address: Address, own: Standing, descriptors: list[int]
) -> tuple[_socket.socket, int] | None:
    """The connection to a worker that has begun, and its pid. Else sees to the next call's."""
    connection, resident = channel.new_socket(), None
    try:
        connection.settimeout(PATIENCE_S)
        connection.connect(address.socket)
        resident = channel.peer_pid(connection)
        # No descriptor is sent before the greeting: a stuck resident's queue would hold it open.
        worker, secret = meet(connection, own)
        _go_ahead(connection, worker, secret, descriptors)
    except (RunsCold, OSError) as error:
        connection.close()
        from beadlog.cli.warm import control

        if resident and (isinstance(error, Unfit | TimeoutError) or control.is_unused(address)):
            control.stop(address.tally, only=resident)
        control.start(address)
        return None
    return connection, worker


def _go_ahead(connection: _socket.socket, worker: int, secret: str, descriptors: list[int]) -> None:
    """Once anything is sent, only the worker's own word, or its end, shows that it did nothing."""
    request = os.fsencode(secret) + marshal.dumps(_this_call(descriptors))
    folder = os.open(".", os.O_PATH)
    lifeline, held = os.pipe()
    try:
        channel.send(connection, request, [folder, lifeline, *descriptors])
        connection.shutdown(_socket.SHUT_WR)
        answer = connection.recv(1)
    except OSError as error:
        is_stuck = isinstance(error, TimeoutError)
        if is_stuck:
            _signal_group(worker, _signal.SIGKILL)
        answer = _last_word(connection) or (channel.STALE if is_stuck else b"")
    os.close(folder)
    os.close(lifeline)
    if answer != channel.BEGUN:
        os.close(held)
        raise Unfit() if answer == channel.STALE else RunsCold()


def _last_word(connection: _socket.socket) -> bytes:
    """What the worker has said. From now on it cannot say that it begins, and so will not."""
    connection.shutdown(_socket.SHUT_RDWR)
    return _next_byte(connection)


def _next_byte(connection: _socket.socket) -> bytes:
    try:
        connection.settimeout(None)
        return connection.recv(1)
    except OSError:
        return b""


def _this_call(descriptors: list[int]) -> channel.Call:
    umask = os.umask(0o077)
    os.umask(umask)
    ignored = [n for n in _signal.valid_signals() if _signal.getsignal(n) == _signal.SIG_IGN]
    blocked = list(_signal.pthread_sigmask(_signal.SIG_BLOCK, ()))
    streams = [
        (each.encoding, each.errors, each.line_buffering, each.write_through)
        for each in (sys.__stdin__, sys.__stdout__, sys.__stderr__)
        if each is not None
    ]
    locale = _locale.setlocale(_locale.LC_CTYPE)
    return sys.argv, dict(os.environb), locale, umask, ignored, blocked, streams, descriptors


def _follow(connection: _socket.socket, worker: int) -> None:
    """A signal that is not passed on ends this process, and with it the worker."""
    passed_on = []

    def pass_on(number: int, frame: object) -> None:
        if number == _signal.SIGTSTP:
            _suspend_with(worker)
            _signal.signal(number, pass_on)
        else:
            passed_on.append(number)
            _signal_group(worker, number)

    for number in (getattr(_signal, name) for name in _PASSED_ON):
        if _signal.getsignal(number) != _signal.SIG_IGN:
            _signal.signal(number, pass_on)
    if code := _next_byte(connection):
        os._exit(code[0])
    try:
        if passed_on:
            _signal.signal(passed_on[-1], _signal.SIG_DFL)
            _signal.raise_signal(passed_on[-1])
        os.write(2, _KILLED)
    finally:
        _signal.raise_signal(_signal.SIGKILL)
        os._exit(128 + _signal.SIGKILL)  # The first process of a namespace cannot kill itself.


def _suspend_with(worker: int) -> None:
    _signal_group(worker, _signal.SIGSTOP)
    _signal.signal(_signal.SIGTSTP, _signal.SIG_DFL)
    _signal.raise_signal(_signal.SIGTSTP)
    _signal_group(worker, _signal.SIGCONT)


def _signal_group(worker: int, number: int) -> None:
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.killpg(worker, number)
    except ProcessLookupError:
        pass
