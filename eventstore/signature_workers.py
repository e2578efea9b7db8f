"""Checks a long history's signatures on the other cores, while this process replays it.

A signature takes longer to check than its event takes to fold. Threads would wait for the
interpreter's lock after each one, so these are processes. They run none of the caller's code. Once
the replay is done, this process checks from the other end, so that it never waits for one.
"""

import marshal
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryFile
from typing import IO

from beadlog.eventstore.event import Event
from beadlog.eventstore.signatures import fault_of, for_libsodium

SIGNATURES_PER_WORKER = 1000
"""Fewer are checked sooner than a process starts."""
_STEP = 50
"""A worker writes one byte for each so many signatures that it has found sound."""
# To import this package would cost each worker as much as a thousand signatures.
_WORKER = """
import marshal, os, sys
from nacl.bindings import crypto_sign_open
for number, (message, key) in enumerate(marshal.loads(sys.stdin.buffer.read()), 1):
    crypto_sign_open(message, key)
    if number % int(sys.argv[1]) == 0:
        os.write(1, b".")
"""


@contextmanager
def checking(stream: str, signed: Sequence[Event]) -> Iterator[Callable[[], list[Event]]]:
    """Gives a function that finishes the work, and lists the events that were not found sound."""
    count = min(_other_cores(), len(signed) // SIGNATURES_PER_WORKER) if _can_start() else 0
    shares = [signed[number::count] for number in range(count)] or [signed]
    with ExitStack() as running:
        reports = [_start(stream, share, running) if count else None for share in shares]

        def uncleared() -> list[Event]:
            unsound = {
                event.hash
                for share, report in zip(shares, reports, strict=True)
                for event in _left_over(share, report)
                if fault_of(stream, event)
            }
            return [event for event in signed if event.hash in unsound]

        yield uncleared


def _left_over(share: Sequence[Event], report: IO[bytes] | None) -> Iterator[Event]:
    """From the last, until they meet those that the worker has cleared by then."""
    for number in reversed(range(len(share))):
        if report and number < os.fstat(report.fileno()).st_size * _STEP:
            return
        yield share[number]


def _other_cores() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return (len(usable(0)) if usable else os.cpu_count() or 1) - 1


def _can_start() -> bool:
    """In a frozen or embedding program, `sys.executable` would start that program again."""
    return os.path.basename(sys.executable or "").lower().startswith("python")


def _start(stream: str, share: Sequence[Event], running: ExitStack) -> IO[bytes] | None:
    """Gives the file in which the worker reports."""
    pairs = [for_libsodium(stream, e.hash, e.header.key, e.parts.signature) for e in share]
    if not all(pairs):
        return None
    with suppress(OSError), TemporaryFile() as job:
        job.write(marshal.dumps(pairs))
        job.seek(0)
        command = [sys.executable, "-P", "-c", _WORKER, str(_STEP)]
        report = running.enter_context(TemporaryFile())  # noqa: SIM115
        worker = running.enter_context(
            subprocess.Popen(command, stdin=job, stdout=report, stderr=subprocess.DEVNULL)
        )
        running.callback(worker.kill)
        return report
    return None
