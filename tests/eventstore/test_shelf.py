"""Events that are kept on disk, or read in pieces, are the same events."""

import pytest

from beadlog.eventstore import folding
from beadlog.eventstore.frames import BadFrame, decode_pieces, encode_frame
from beadlog.eventstore.shelf import Shelf, joined
from tests.eventstore.ledger import handmade

EVENTS = [handmade(time=number, text=b"x" * 20 * number) for number in range(12)]
FRAMES = b"".join(map(encode_frame, EVENTS))


def parts(events):
    return [event.parts for event in events]


def cut(data, size):
    return (data[start : start + size] for start in range(0, len(data), size))


def test_a_shelf_holds_the_first_few_and_reads_like_lists(tmp_path, monkeypatch):
    monkeypatch.setattr(folding, "CHUNK_EVENTS", 4)
    shelf = Shelf(str(tmp_path / "absent"))
    kept = [shelf.keep(EVENTS[start : start + 3]) for start in range(0, 12, 3)]
    whole = joined([*kept, []])

    assert [isinstance(each, list) for each in kept] == [True, False, False, False]
    assert parts(whole) == parts(whole[n] for n in range(len(whole))) == parts(EVENTS)
    assert parts([whole[-1], *whole[2:7], *kept[2][1:]]) == parts([EVENTS[-1], *EVENTS[2:9]])
    assert {event.location for event in EVENTS} == {0}


@pytest.mark.parametrize("size", [1, 11, 12, 13, 500, len(FRAMES)])
def test_frames_may_be_cut_anywhere_and_a_fault_keeps_its_offset(size):
    assert parts(decode_pieces(cut(FRAMES, size))) == parts(EVENTS)
    for spoilt, problem in ((FRAMES[:-1], "cut short"), (FRAMES[:-1] + b"?", "checksum")):
        with pytest.raises(BadFrame, match=problem) as caught:
            list(decode_pieces(cut(spoilt, size)))
        assert caught.value.offset == len(FRAMES) - len(encode_frame(EVENTS[-1]))
