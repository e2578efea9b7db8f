"""Events, frames, roll-over, transactions and savepoints."""

import pytest
from blake3 import blake3

from beadlog.eventstore import frames
from beadlog.eventstore.errors import Failure, Refusal
from beadlog.eventstore.event import Change
from beadlog.eventstore.frames import BadFrame, decode_frames, encode_frame
from tests.eventstore.ledger import (
    LOCAL,
    MAIN,
    Posted,
    accounts,
    amounts,
    entry,
    events,
    files,
    handmade,
    open_ledger,
    post,
    problems,
    redact,
    segment,
    send,
)


@pytest.fixture
def store(tmp_path):
    return open_ledger(tmp_path)


def test_events_are_chained_hashed_and_marked_as_a_transaction(store):
    post(store, 1, 2, 3, account="a")
    post(store, 4)
    written = events(store)
    headers, hashes = [e.header for e in written], [e.hash for e in written]
    assert hashes == [blake3(event.parts.header).digest() for event in written]
    assert [h.previous for h in headers] == [b"", *hashes[:3]]
    assert [h.basis for h in headers] == [(), (hashes[0],), (hashes[1],), ()]
    assert [h.continues_transaction for h in headers] == [False, True, True, False]
    assert [h.ends_transaction for h in headers] == [False, False, True, True]


def test_an_edit_follows_what_it_saw_when_the_clock_goes_back(tmp_path):
    post(open_ledger(tmp_path, clock=lambda: 5000), 1, account="a")
    post(open_ledger(tmp_path, clock=lambda: 10), 2, account="a")
    assert [(e.header.time, e.header.order) for e in events(open_ledger(tmp_path))] == [
        (5000, 5000),
        (10, 5001),
    ]


def test_equal_texts_have_different_digests_so_an_erased_one_cannot_be_guessed(store):
    post(store, 1, 2, memo="1234")
    first, second = events(store)
    assert first.header.text_digest != second.header.text_digest
    redact(store, first)
    assert [event.is_erased for event in events(store)] == [True, False, False]
    assert [account.memos for account in accounts(store).values()] == [(), ("1234",)]
    assert problems(store) == []


def test_a_frame_with_any_bit_changed_or_any_end_cut_off_is_refused():
    frame = encode_frame(handmade(text=b"salt and text"))
    assert [event.parts for event, _ in decode_frames(frame)] == [
        handmade(text=b"salt and text").parts
    ]
    for bit in range(len(frame) * 8):
        changed = bytearray(frame)
        changed[bit // 8] ^= 1 << bit % 8
        with pytest.raises(BadFrame) as caught:
            list(decode_frames(bytes(changed)))
        assert not caught.value.is_cut
    for size in range(1, len(frame)):
        with pytest.raises(BadFrame) as caught:
            list(decode_frames(frame[:size]))
        assert caught.value.is_cut


def test_segments_roll_over_and_only_one_large_event_exceeds_the_bound(tmp_path):
    store = open_ledger(tmp_path, segment_bytes=1000)
    post(store, *range(20))
    post(store, 20, memo="x" * 5000)
    post(store, 21)
    sizes = [path.stat().st_size for path in tmp_path.rglob("*.seg")]
    assert len(sizes) > 5
    assert len([size for size in sizes if size > 1000]) == 1
    assert amounts(open_ledger(tmp_path)) == list(range(22))
    assert problems(store) == []


def test_an_event_over_the_limit_takes_its_whole_transaction_back(tmp_path, monkeypatch):
    store = open_ledger(tmp_path, segment_bytes=700)
    post(store, 1)
    before = files(tmp_path)
    monkeypatch.setattr(frames, "MAX_PAYLOAD_BYTES", 2000)
    changes = [*map(entry, range(2, 9)), entry(9, memo="x" * 3000)]
    with pytest.raises(Refusal, match="over the limit"):
        store.transact("ana", lambda transaction: transaction.emit(changes))
    assert (amounts(store), files(tmp_path)) == ([1], before)


@pytest.mark.parametrize("error", [Refusal("no"), KeyError("a bug"), KeyboardInterrupt()])
def test_a_rule_that_raises_leaves_nothing_on_disk_or_in_memory(store, tmp_path, error):
    post(store, 1, account="a")
    before = files(tmp_path)

    def decide(transaction):
        transaction.emit([entry(2, account="a"), entry(3, stream=LOCAL)])
        assert amounts(store) == [1, 2, 3]
        raise error

    with pytest.raises(type(error)):
        store.transact("ana", decide)
    assert (amounts(store), files(tmp_path)) == ([1], before)


@pytest.mark.parametrize("is_last", [False, True])
def test_a_refused_inner_call_is_taken_back_and_the_rest_stands(store, is_last):
    def refused(transaction):
        transaction.emit([entry(8, account="a"), entry(9), entry(7, stream=LOCAL)])
        raise Refusal("no")

    def outer(transaction):
        post(store, 1, account="a")
        with pytest.raises(Refusal):
            store.transact("ana", refused)
        post(store, *(() if is_last else (2,)), account="a")

    store.transact("ana", outer)
    assert amounts(store) == ([1] if is_last else [1, 2])
    assert [e.header.ends_transaction for e in events(store)] == [False, True][is_last:]
    assert events(store, LOCAL) == problems(store) == []


@pytest.mark.parametrize(
    "change",
    [entry(1, memo="\ud800"), entry(1 << 70), Change(MAIN, b"a", Posted("not a number"))],
)
def test_a_value_that_cannot_be_stored_is_refused(store, change):
    with pytest.raises(Refusal):
        store.transact("ana", lambda transaction: transaction.emit([entry(5), change]))
    assert amounts(store) == []


def test_reading_and_empty_transactions_write_no_event(store, tmp_path):
    assert amounts(store) == []
    assert list(tmp_path.iterdir()) == []
    post(store)
    assert not segment(store).exists()


def test_a_write_inside_a_read_is_refused(store):
    with pytest.raises(Failure, match="cannot be part of a read"):
        store.read(lambda view: post(store, 1))


def test_a_proposal_is_stored_only_once_adopted_and_then_continues_the_own_log(store):
    post(store, 1)
    _, proposed = store.propose("ana", lambda each: each.emit([entry(2), entry(3)]))
    assert amounts(store) == [1]
    store.adopt(MAIN, proposed[MAIN])
    post(store, 4)
    assert amounts(store) == [1, 2, 3, 4]
    assert not segment(store, log=1).exists()
    assert events(store)[-1].header.previous == proposed[MAIN][-1].hash


def test_a_proposal_overtaken_by_another_write_still_counts_everywhere(store, tmp_path):
    _, proposed = store.propose("ana", lambda each: each.emit([entry(1, account="a")]))
    post(store, 2, account="a")
    store.adopt(MAIN, proposed[MAIN])
    other = open_ledger(tmp_path / "other")
    send(store, other)
    assert amounts(store) == [1, 2]
    assert accounts(other) == accounts(store)
    assert problems(store) == []
