"""Standard output and standard error, either of which may be closed or full."""

import errno
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TextIO

from beadlog.eventstore.errors import Failure


class Outlets:
    def __init__(self) -> None:
        self.has_stored = False
        """From then on, output that is lost no longer fails the command."""
        self._is_out_lost = False

    def write(self, stream: TextIO | None, text: str) -> None:
        if stream is not None:
            with self._guarded(stream):
                stream.write(text)

    def flush(self) -> None:
        for stream in (sys.stdout, sys.stderr):
            if stream is not None:
                with self._guarded(stream):
                    stream.flush()

    def _guarded(self, stream: TextIO) -> AbstractContextManager[None]:
        # A warning that nobody can hear is no reason to stop.
        return suppress(OSError) if stream is sys.stderr else self._watching_output()

    @contextmanager
    def _watching_output(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # Windows calls a closed pipe an invalid argument.
            is_closed = error.errno in (errno.EPIPE, errno.EINVAL)
            was_lost, self._is_out_lost = self._is_out_lost, True
            problem = f"the output cannot be written: {error.strerror}"
            if was_lost:
                return
            if not self.has_stored:
                full = Failure(problem, hint="check the free space where it goes", code="storage")
                raise BrokenPipeError() if is_closed else full from None
            if not is_closed:
                self.write(sys.stderr, f"Warning: the change is stored, but {problem}\n")
