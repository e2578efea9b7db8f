"""Checks a long history's signatures on the other cores, while this process replays it.

A signature takes longer to check than its event takes to fold. Threads would wait for the
interpreter's lock after each one, so these are processes. They run none of the caller's code, and
whatever one does not clear is checked here.
"""

import marshal
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryFile

from beadlog.eventstore.event import Event
from beadlog.eventstore.signatures import for_libsodium

SIGNATURES_PER_WORKER = 1000
"""Fewer are checked sooner than a process starts."""
# To import this package would cost each worker as much as a thousand signatures.
_WORKER = """
import marshal, sys
from nacl.bindings import crypto_sign_open
for message, key in marshal.loads(sys.stdin.buffer.read()):
    crypto_sign_open(message, key)
sys.stdout.write("sound")
"""


@contextmanager
def checking(stream: str, signed: Sequence[Event]) -> Iterator[Callable[[], list[Event]]]:
    """Gives a function that waits for the workers, and lists the events that none has cleared."""
    count = min(_other_cores(), len(signed) // SIGNATURES_PER_WORKER) if _can_start() else 0
    with ExitStack() as running:
        workers = [_start(stream, signed[number::count], running) for number in range(count)]

        def uncleared() -> list[Event]:
            cleared = {
                number
                for number, worker in enumerate(workers)
                if worker and worker.communicate()[0] == b"sound"
            }
            return [e for n, e in enumerate(signed) if not count or n % count not in cleared]

        yield uncleared


def _other_cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return (len(usable(0)) if usable else os.cpu_count() or 1) - 1


def _can_start() -> bool:
    """In a frozen or embedding program, `sys.executable` would start that program again."""
    return os.path.basename(sys.executable or "").lower().startswith("python")


def _start(
    stream: str, share: Sequence[Event], running: ExitStack
) -> subprocess.Popen[bytes] | None:
    pairs = [for_libsodium(stream, e.hash, e.header.key, e.parts.signature) for e in share]
    if not all(pairs):
        return None
    with suppress(OSError), TemporaryFile() as job:
        job.write(marshal.dumps(pairs))
        job.seek(0)
        command = [sys.executable, "-P", "-c", _WORKER]
        worker = running.enter_context(
            subprocess.Popen(command, stdin=job, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        )
        running.callback(worker.kill)
        return worker
    return None
