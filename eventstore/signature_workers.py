"""Checks a long history's signatures on every core, while this process replays it.

A signature takes longer to check than its event takes to fold. Threads would wait for the
interpreter's lock after each one, so these are processes.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryFile

from msgspec import msgpack

from beadlog.eventstore.event import Event
from beadlog.eventstore.signatures import matches

SIGNATURES_PER_WORKER = 1000
"""Fewer are checked sooner than a process starts."""
_ALL_SOUND = b"sound"


@contextmanager
def checking(stream: str, signed: Sequence[Event]) -> Iterator[Callable[[], list[Event]]]:
    """Gives a function that waits for the workers, and lists the events that none has cleared."""
    count = min(os.cpu_count() or 1, len(signed) // SIGNATURES_PER_WORKER)
    with ExitStack() as running:
        workers = [_start(stream, signed[number::count], running) for number in range(count)]

        def uncleared() -> list[Event]:
            cleared = {
                number
                for number, worker in enumerate(workers)
                if worker and worker.communicate()[0] == _ALL_SOUND
            }
            return [e for n, e in enumerate(signed) if not count or n % count not in cleared]

        yield uncleared


def _start(
    stream: str, share: Sequence[Event], running: ExitStack
) -> subprocess.Popen[bytes] | None:
    with suppress(OSError), TemporaryFile() as job:
        job.write(
            msgpack.encode([(stream, e.hash, e.header.key, e.parts.signature) for e in share])
        )
        job.seek(0)
        command = [sys.executable, "-P", "-m", __name__]
        worker = running.enter_context(
            subprocess.Popen(command, stdin=job, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        )
        running.callback(worker.kill)
        return worker
    return None


if __name__ == "__main__" and all(
    matches(*each) for each in msgpack.decode(sys.stdin.buffer.read())
):
    sys.stdout.buffer.write(_ALL_SOUND)
