"""Where a caller finds its resident, and what it and a worker say to each other.

1. The worker greets the caller with the number of a descriptor, and its `interpreter()`.
2. The caller gives the go-ahead: that descriptor's secret name, a `Call`, and its descriptors.
3. The worker answers `STALE`, or hangs up, or says `BEGUN`. It does nothing before it has said so.
4. The worker sends the exit code, as one byte.
"""

import _socket
import os
import sys

assert sys.platform == "linux"

from beadlog.cli.warm import RunsCold

BEGUN, STALE = b"B", b"S"
SECRET_PREFIX = "bd-warm-"
MOST_DESCRIPTORS = 200
_INT_BYTES = 4
_MESSAGE_BYTES = 1 << 16
# Python, the loader, the C library and SQLite read these once, as a process starts.
_READ_AT_START = ("PYTHON", "LD_", "GLIBC_", "MALLOC_", "SQLITE_", "TMPDIR")
_HANDED_OVER = ("PYTHONUNBUFFERED", "PYTHONIOENCODING")

Stream = tuple[str, str | None, bool, bool]
"""Its encoding, its handler of errors, and whether it is line-buffered or unbuffered."""
Call = tuple[list[str], dict[bytes, bytes], str, int, list[int], list[int], list[Stream], list[int]]
"""Arguments, environment, locale, umask, ignored and blocked signals, streams, descriptors."""


def folder_path() -> str:
    top = os.environ.get("XDG_RUNTIME_DIR", "")
    return f"{top if os.path.isabs(top) else '/tmp'}/beadlog-warm-{os.geteuid()}"


class Address:
    """The files of this user's and this installation's resident.

    They are named through a descriptor of their folder, which thus cannot be swapped once checked,
    and may have a longer path than a socket can.
    """

    def __init__(self) -> None:
        path = folder_path()
        if not os.path.lexists(path):
            os.makedirs(path, mode=0o700, exist_ok=True)
        self._folder = os.open(path, os.O_PATH | os.O_NOFOLLOW | os.O_DIRECTORY)
        status = os.fstat(self._folder)
        if status.st_uid != os.geteuid() or status.st_mode & 0o077:
            self.close()
            raise RunsCold(f"the folder {path} is not yours alone")
        installation = int.from_bytes(os.fsencode(f"{sys.executable}\0{__file__}")) % (2**64 - 59)
        self.folder = f"/proc/self/fd/{self._folder}"
        self.socket = f"{self.folder}/{installation:016x}.socket"
        self.tally = f"{self.folder}/{installation:016x}.tally"
        """The resident holds a lock on this file, which grows by a byte for each call."""

    def close(self) -> None:
        os.close(self._folder)

    def __enter__(self) -> "Address":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def new_socket() -> _socket.socket:
    """With each message on it, the kernel names the process that sent it."""
    made = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    made.setsockopt(_socket.SOL_SOCKET, _socket.SO_PASSCRED, 1)
    return made


def peer_pid(connection: _socket.socket) -> int:
    """Of the process that connected, or that listened. It is 0 in another pid namespace."""
    credentials = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 3 * _INT_BYTES)
    return memoryview(credentials).cast("i")[0]


def send(connection: _socket.socket, data: bytes, descriptors: list[int]) -> None:
    rights = b"".join(each.to_bytes(_INT_BYTES, sys.byteorder) for each in descriptors)
    sent = connection.sendmsg([data], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)])
    if sent < len(data):
        connection.sendall(data[sent:])


def receive(connection: _socket.socket, most_descriptors: int = 0) -> tuple[bytes, int, list[int]]:
    """The start of a message, the pid of its sender, and the descriptors that came with it."""
    room = _socket.CMSG_SPACE(3 * _INT_BYTES) + _socket.CMSG_SPACE(most_descriptors * _INT_BYTES)
    data, extras, flags, _ = connection.recvmsg(_MESSAGE_BYTES, room)
    if not data or flags & _socket.MSG_CTRUNC:
        raise RunsCold("the resident hung up")
    numbers = {kind: list(memoryview(content).cast("i")) for _, kind, content in extras}
    return data, numbers[_socket.SCM_CREDENTIALS][0], numbers.get(_socket.SCM_RIGHTS, [])


def starting_variables() -> dict[str, str]:
    names = (name for name in os.environ if name.startswith(_READ_AT_START))
    return {name: os.environ[name] for name in sorted(names) if name not in _HANDED_OVER}


def interpreter_options() -> list[str]:
    return [each for each in sys.orig_argv[1 : -len(sys.argv)] if each not in ("-P", "-m", "-c")]


def interpreter() -> bytes:
    """All that was settled when this process started, and that a worker cannot take over."""
    encoding = sys.getfilesystemencoding(), sys.flags.utf8_mode
    path = sys.path if sys.flags.safe_path else sys.path[1:]  # Without the folder of the script.
    settled = sys.version, path, interpreter_options(), encoding, starting_variables()
    return ascii(settled).encode()
