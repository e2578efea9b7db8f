"""A fork shares its memory with the resident, and must copy each page when it first writes there.

Python writes to every object that it touches, so those faults would be half of a command's time.
A worker has nothing to do until its caller comes, and makes the copies meanwhile.
"""

import os
import sys
from collections.abc import Callable
from contextlib import suppress

assert sys.platform == "linux"

_POPULATE_WRITE = 23  # MADV_POPULATE_WRITE. Before Linux 5.14 it fails, and does no harm.
_PIECE_BYTES = 1 << 20


class Memory:
    def __init__(self) -> None:
        self._pieces: list[tuple[int, int]] = []
        # With one processor, the copying would hold up the call before.
        if len(os.sched_getaffinity(0)) > 1:
            with suppress(ImportError):
                import ctypes

                self._advise = ctypes.CDLL(None).madvise
                self._advise.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
                self._pieces = _writable_pieces()

    def copy_until(self, is_called: Callable[[], object]) -> None:
        for start, length in self._pieces:
            if is_called():
                return
            self._advise(start, length, _POPULATE_WRITE)


def _writable_pieces() -> list[tuple[int, int]]:
    with open("/proc/self/maps", "rb") as maps:
        spans = [line.split()[0].split(b"-") for line in maps if line.split()[1] == b"rw-p"]
    return [
        (start, min(_PIECE_BYTES, int(end, 16) - start))
        for begin, end in spans
        for start in range(int(begin, 16), int(end, 16), _PIECE_BYTES)
    ]
