"""What a repair keeps, what it says is missing, and how that comes back."""

import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from beadlog.eventstore.compaction import compact
from beadlog.eventstore.event import erased, seal
from beadlog.eventstore.frames import encode_frame
from beadlog.eventstore.salvage import salvage
from beadlog.eventstore.survey import survey
from tests.eventstore.ledger import (
    LOCAL,
    MAIN,
    accounts,
    amounts,
    events,
    files,
    flip,
    open_ledger,
    place,
    post,
    problems,
    segment,
    send,
)
from tests.harness import sized

TRANSACTIONS = ((1,), (2, 3, 4), (5,), (6, 7), (8,))


def written(root, **options):
    store = open_ledger(root / "ana", **options)
    for numbers in TRANSACTIONS:
        post(store, *numbers, account="a", memo="a memo")
    return store, events(store)


def repair(store, copies=(), stream=MAIN):
    assert survey(store.streams[stream], is_synced=stream == MAIN).faults
    done = salvage(store, stream, "ana", copies, is_synced=stream == MAIN)
    assert survey(store.streams[stream], is_synced=stream == MAIN).faults == []
    return done


def hurt(store, event, stream=MAIN):
    path, offset = place(store, event, stream)
    flip(path, offset + 30)


def overwrite(store, event, forged):
    path, offset = place(store, event)
    content, frame = path.read_bytes(), encode_frame(forged)
    path.write_bytes(content[:offset] + frame + content[offset + len(frame) :])


@pytest.mark.parametrize("number", range(1, 9))
def test_damage_costs_one_transaction_and_a_later_delivery_brings_it_back(tmp_path, number):
    store, originals = written(tmp_path, is_cached=True)
    expected = accounts(store)
    (lost,) = (numbers for numbers in TRANSACTIONS if number in numbers)
    hurt(store, originals[number - 1])
    damaged = segment(store).read_bytes()

    done = repair(store)
    assert amounts(store) == [n for n in range(1, 9) if n not in lost]
    assert (done.salvaged, done.lost_count) == (8 - len(lost), len(lost))
    assert originals[lost[-1] - 1].hash in done.missing
    assert set(done.missing) <= {originals[n - 1].hash for n in lost}
    assert [files(tmp_path)[type(tmp_path)(path)] for path in done.kept] == [damaged]

    post(store, 9)
    ben = open_ledger(tmp_path / "ben")
    send(store, ben)
    assert accounts(ben) == accounts(store)
    for each in (store, ben):
        assert len(problems(each)) == (number != 8)
        assert all(originals[lost[-1] - 1].hash.hex() in text for text in problems(each))
        each.adopt(MAIN, originals)
        assert accounts(each).items() >= expected.items()
        assert problems(each) == []


def test_with_a_copy_the_own_log_comes_back_byte_for_byte_and_its_chain_goes_on(tmp_path):
    store, originals = written(tmp_path)
    frames = segment(store).read_bytes()[32:]
    segment(store).unlink()
    done = repair(store, originals)
    assert (done.restored, done.lost_count, done.missing) == (8, 0, [])
    assert segment(store, 2).read_bytes()[32:] == frames
    post(store, 9)
    assert events(store)[-1].header.previous == originals[-1].hash


def test_a_copy_that_is_partial_and_partly_altered_gives_what_is_sound(tmp_path):
    store, originals = written(tmp_path)
    os.truncate(segment(store), place(store, originals[1])[1])
    forged = replace(originals[7], parts=replace(originals[7].parts, body=b"\x80"))
    done = repair(store, [*originals[4:7], forged])
    assert amounts(store) == [1, 5, 6, 7]
    assert done.lost_count == 4
    assert set(done.missing) == {originals[3].hash, originals[7].hash}


@pytest.mark.parametrize("offset", [0, 12, 20, 32, 36, 40])
def test_a_hurt_segment_header_or_frame_prefix_costs_nothing(tmp_path, offset):
    store, _ = written(tmp_path)
    flip(segment(store), offset)
    assert repair(store).lost_count == 0
    assert (amounts(store), problems(store)) == (list(range(1, 9)), [])


def test_an_event_edited_with_a_fresh_checksum_is_not_made_legitimate(tmp_path):
    store, originals = written(tmp_path)
    victim = originals[4]
    forged = seal(replace(victim.header, actor="eve"), victim.parts.body, victim.parts.text)
    overwrite(store, victim, forged)
    done = repair(store)
    assert (done.missing, done.lost_count) == ([victim.hash], 1)
    assert "eve" not in {event.header.actor for event in events(store)}


def test_text_wiped_without_a_redaction_is_named_then_synced_then_restored(tmp_path):
    store, originals = written(tmp_path)
    expected = accounts(store)[b"maina"]
    overwrite(store, originals[0], erased(originals[0]))
    assert repair(store).missing == [originals[0].hash]
    assert len(send(store, open_ledger(tmp_path / "ben"))) == 9
    assert salvage(store, MAIN, "ana", originals, is_synced=True).missing == []
    assert (accounts(store)[b"maina"], problems(store)) == (expected, [])


def test_a_compacted_local_stream_keeps_its_partial_transactions(tmp_path):
    store = open_ledger(tmp_path)
    for numbers in ((1, 50), (51, 2), (3, 4), (5, 52)):
        post(store, *numbers, stream=LOCAL)
    compact(store, LOCAL, lambda view, event: len(event.header.subject) == 1)
    assert survey(store.streams[LOCAL], is_synced=False).faults == []
    hurt(store, events(store, LOCAL)[3], LOCAL)
    assert repair(store, stream=LOCAL).lost_count == 2
    post(store, 6, stream=LOCAL)
    assert (amounts(store), problems(store)) == ([1, 2, 5, 6], [])


accidents = st.tuples(
    st.integers(0, 99),
    st.sampled_from(["zero", "cut", "drop", "insert", "remove", "flip"]),
    st.integers(0, 999),
    st.integers(1, 500),
)


def befall(path, kind, offset, size):
    data = path.read_bytes()
    offset %= len(data) or 1
    start, rest = data[:offset], data[offset:]
    if kind == "remove" or not data:
        path.unlink()
    elif kind == "flip":
        flip(path, offset)
    else:
        endings = {"cut": b"", "drop": rest[size:], "insert": b"\r" * size + rest}
        path.write_bytes(start + endings.get(kind, bytes(len(rest[:size])) + rest[size:]))


@settings(max_examples=sized(200, 20))
@given(st.lists(accidents, min_size=1, max_size=4), st.booleans())
def test_after_any_accidents_all_that_is_intact_is_kept(tmp_path_factory, blows, has_copy):
    root = tmp_path_factory.getbasetemp() / "accidents"
    shutil.rmtree(root, ignore_errors=True)
    store, _ = written(root, segment_bytes=1000)
    ben = open_ledger(root / "ben")
    send(store, ben)
    post(ben, 9, 10, account="a")
    post(ben, 11)
    send(ben, store)
    post(store, 12, account="a")
    originals, expected = events(store), accounts(store)
    paths = sorted(files(segment(store).parent))
    for index, *accident in blows:
        if (path := paths[index % len(paths)]).exists():
            befall(path, *accident)
    left = b"".join(files(segment(store).parent).values())
    intact = {n for n, event in enumerate(originals, 1) if encode_frame(event) in left}
    had_head = store.streams[MAIN].acknowledged() is not None

    done = salvage(store, MAIN, "ana", originals if has_copy else (), is_synced=True)
    held = set(amounts(store))
    for numbers in map(set, (*TRANSACTIONS, (9, 10), (11,), (12,))):
        assert (
            numbers <= held if has_copy or numbers <= intact else held & numbers in (set(), numbers)
        )
    if had_head and all(paths[index % len(paths)].name != "head" for index, *_ in blows):
        assert done.lost_count == 12 - len(held)
    post(store, 13)
    send(store, open_ledger(root / "cal"))
    store.adopt(MAIN, originals)
    assert accounts(store).items() >= expected.items()
    assert problems(store) == []
