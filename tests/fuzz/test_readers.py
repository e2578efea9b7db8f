"""Any bytes give a result or a clear error, in bounded memory."""

import struct
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import astuple

from beadlog.eventstore.segments import Position, checksummed
from tests.eventstore.ledger import amounts, open_ledger
from tests.fuzz.targets import Targets
from tests.harness import sized

MEMORY_LIMIT_BYTES = 8 * 1024 * 1024

pieces = st.binary(min_size=1, max_size=6) | st.sampled_from(
    [
        b"\xff" * 8,
        bytes(8),
        b"\xdd\x7f\xff\xff\xff",
        b"\xc6\x7f\xff\xff\xff",
        b"\x91" * 2000,
        b"[" * 2000,
    ]
)
edits = st.lists(
    st.tuples(st.integers(1, 1000), pieces, st.none() | st.integers(0, 40)), max_size=4
)


@pytest.mark.parametrize("name", Targets.NAMES)
def test_a_reader_survives_changed_and_arbitrary_bytes(tmp_path, name):
    targets = Targets(tmp_path)
    seeds, read = targets.seeds[name], getattr(targets, name)

    @settings(max_examples=sized(150, 15))
    @given(st.integers(0, len(seeds)), st.binary(max_size=200), edits)
    def survives(choice, noise, changes):
        data = [*seeds, noise][choice]
        for place, piece, removed in changes:
            start = place * len(data) // 1000
            data = (
                data[:start] + piece + data[start + (len(piece) if removed is None else removed) :]
            )
        tracemalloc.start()
        try:
            read(data)
            assert tracemalloc.get_traced_memory()[1] < MEMORY_LIMIT_BYTES
        finally:
            tracemalloc.stop()

    survives()


def test_a_head_that_counts_more_events_than_could_exist_is_repaired(tmp_path):
    targets = Targets(tmp_path)
    end = astuple(Position(segment=9, offset=100, count=2**64 - 1))
    slot = checksummed(struct.pack("<Q" + "IIQQ32s32s" * 2, 7, *end, *end))

    targets.head(b"\0" + slot)

    assert amounts(open_ledger(tmp_path)) == [1, 2, 3, 99]
