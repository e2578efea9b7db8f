"""A fork shares its memory with the resident, and must copy each page when it first writes there.

Python writes to every object that it touches, so those faults would be half of a command's time.
A worker has nothing to do until its caller comes, and makes the copies meanwhile.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress

assert sys.platform == "linux"

# MADV_POPULATE_WRITE for data, and MADV_POPULATE_READ for machine code, which a fork must map anew.
# Before Linux 5.14 they fail, and do no harm.
_ADVICE = {b"rw-p": 23, b"r-xp": 22}
_PIECE_BYTES = 1 << 20


class Memory:
    def __init__(self) -> None:
        self._pieces: list[tuple[int, int, int]] = []
        with suppress(ImportError):
            import ctypes

            self._advise = ctypes.CDLL(None).madvise
            self._advise.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
            self._pieces = list(_pieces())

    def copy_until(self, is_called: Callable[[], object]) -> None:
        for piece in self._pieces:
            if is_called():
                return
            self._advise(*piece)


def _pieces() -> Iterator[tuple[int, int, int]]:
    """The start, the length and the advice of each."""
    with open("/proc/self/maps", "rb") as maps:
        mappings = [line.split()[:2] for line in maps]
    for span, access in mappings:
        if access in _ADVICE:
            begin, end = (int(each, 16) for each in span.split(b"-"))
            for start in range(begin, end, _PIECE_BYTES):
                yield start, min(_PIECE_BYTES, end - start), _ADVICE[access]
