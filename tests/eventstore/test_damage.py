"""A torn tail is set aside. Anything else is named, and left exactly as it is."""

import os

import pytest

from beadlog.eventstore.errors import Damage, NewerFormat
from beadlog.eventstore.salvage import salvage
from beadlog.eventstore.segments import MAGIC, checksummed
from beadlog.eventstore.verify import verify
from tests.eventstore.ledger import (
    MAIN,
    amounts,
    events,
    files,
    flip,
    open_ledger,
    place,
    post,
    problems,
    segment,
)
from tests.harness import sized


@pytest.fixture
def store(tmp_path):
    """Six events in three segments."""
    store = open_ledger(tmp_path, segment_bytes=450)
    for numbers in ((1,), (2, 3), (4,), (5, 6)):
        post(store, *numbers)
    assert store.streams[MAIN].logs[0].segments() == [1, 2, 3]
    return store


def head_of(store):
    return segment(store).with_name("head")


def refusal(root):
    """The damage that both a read and a write report, having changed nothing."""
    before = files(root)
    with pytest.raises(Damage) as reading:
        amounts(open_ledger(root))
    with pytest.raises(Damage) as writing:
        post(open_ledger(root), 9)
    assert files(root) == before
    assert reading.value.message == writing.value.message
    assert "bd doctor --fix" in reading.value.hint
    return reading.value.path, reading.value.offset


def test_a_write_torn_at_any_byte_is_invisible_and_then_set_aside(tmp_path):
    store = open_ledger(tmp_path)
    post(store, 1)
    size, head = segment(store).stat().st_size, head_of(store).read_bytes()
    post(store, 2, 3)
    whole = segment(store).read_bytes()
    for end in range(size + 1, len(whole), sized(1, 17)):
        segment(store).write_bytes(whole[:end])
        head_of(store).write_bytes(head)
        store = open_ledger(tmp_path)
        assert amounts(store) == [1]
        assert segment(store).stat().st_size == end
        post(store, 4)
        assert amounts(open_ledger(tmp_path)) == [1, 4]
        (torn,) = tmp_path.rglob("*.torn")
        assert torn.read_bytes() == whole[size:end]
        torn.unlink()


def test_a_changed_byte_anywhere_is_reported_at_its_frame(store, tmp_path):
    starts = [place(store, event) for event in events(store)]
    for path in sorted({path for path, _ in starts}):
        content = path.read_bytes()
        for offset in range(0, len(content), sized(7, 47)):
            flip(path, offset)
            start = max((at for file, at in starts if file == path and at <= offset), default=0)
            assert refusal(tmp_path) == (str(path), start)
            path.write_bytes(content)


@pytest.mark.parametrize("number", [1, 2, 3])
@pytest.mark.parametrize("size", [None, 0, 32, 100, "a whole frame less"])
def test_a_missing_or_shortened_segment_is_no_torn_tail(store, tmp_path, number, size):
    path = segment(store, number)
    if isinstance(size, str):
        size = max(at for file, at in (place(store, e) for e in events(store)) if file == path)
    path.unlink() if size is None else os.truncate(path, size)
    assert refusal(tmp_path)[0] == str(path)


def test_swapped_segments_are_damage(store, tmp_path):
    first, second = segment(store, 1).read_bytes(), segment(store, 2).read_bytes()
    segment(store, 1).write_bytes(second)
    segment(store, 2).write_bytes(first)
    assert refusal(tmp_path) == (str(segment(store, 1)), 0)


def test_bytes_pushed_past_the_head_are_not_cut_off_though_the_cache_hides_the_damage(tmp_path):
    store = open_ledger(tmp_path, is_cached=True)
    post(store, *range(100), memo="two\nlines")
    store.close()
    content = segment(store).read_bytes()
    converted = content[:32] + content[32:].replace(b"\n", b"\r\n")
    segment(store).write_bytes(converted)
    with pytest.raises(Damage):
        post(store, 100)
    assert segment(store).read_bytes() == converted


@pytest.mark.parametrize("content", [None, b"", b"junk" * 200])
def test_a_lost_head_is_noticed_by_verify_and_made_again_by_a_write(store, tmp_path, content):
    head_of(store).unlink() if content is None else head_of(store).write_bytes(content)
    store = open_ledger(tmp_path)
    assert amounts(store) == [1, 2, 3, 4, 5, 6]
    with open_ledger(tmp_path).lock():
        assert amounts(store) == [1, 2, 3, 4, 5, 6]
    assert "head file" in problems(store)[0]
    post(store, 7)
    assert amounts(open_ledger(tmp_path)) == [1, 2, 3, 4, 5, 6, 7]
    assert problems(store) == []


@pytest.mark.parametrize("offset", [20, 532])
def test_either_slot_of_the_head_can_be_torn(store, tmp_path, offset):
    flip(head_of(store), offset)
    assert amounts(open_ledger(tmp_path)) == [1, 2, 3, 4, 5, 6]
    post(open_ledger(tmp_path), 7)
    assert amounts(open_ledger(tmp_path)) == [1, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize("number", [1, 3])
def test_with_no_head_a_bad_frame_is_still_damage(store, tmp_path, number):
    head_of(store).unlink()
    flip(segment(store, number), 60)
    assert refusal(tmp_path) == (str(segment(store, number)), 32)


def test_verify_finds_damage_that_the_cache_covers(tmp_path):
    store = open_ledger(tmp_path, is_cached=True)
    post(store, *range(100))
    flip(segment(store), 60)
    assert [(p.file, p.offset) for p in verify(store).problems] == [(str(segment(store)), 32)]


def test_a_newer_format_is_refused_and_never_repaired(store, tmp_path):
    path = segment(store, 3)
    path.write_bytes(checksummed(MAGIC + (2).to_bytes(4, "little")) + b"who knows")
    before, store = files(tmp_path), open_ledger(tmp_path)
    for action in (
        amounts,
        lambda store: post(store, 9),
        lambda store: salvage(store, MAIN, "ana", is_synced=True),
    ):
        with pytest.raises(NewerFormat, match="format version 2"):
            action(store)
    assert files(tmp_path) == before


def test_files_that_only_look_like_segments_are_left_alone(store, tmp_path):
    strays = [segment(store).with_name(n) for n in ("own-9.seg", "own-000003 (copy).seg")]
    for path in strays:
        path.write_bytes(b"mine")
    with segment(store, 3).open("ab") as file:
        file.write(b"torn")
    post(open_ledger(tmp_path), 7)
    assert amounts(open_ledger(tmp_path))[-1] == 7
    assert [path.read_bytes() for path in strays] == [b"mine"] * 2
