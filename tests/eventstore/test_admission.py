"""Events from elsewhere: what is let in, what is refused, and copies of a clone."""

import shutil

import pytest
from msgspec.structs import replace

from beadlog.eventstore.causality import causes_first
from beadlog.eventstore.errors import BadEvents, MissingCauses, Refusal
from beadlog.eventstore.event import Lost, encode, erased
from beadlog.eventstore.verify import verify
from tests.eventstore.ledger import (
    MAIN,
    accounts,
    amounts,
    events,
    files,
    handmade,
    open_ledger,
    post,
    problems,
    redact,
    send,
)
from tests.projections.world import START_US

FIRST = handmade(text=b"s" * 16 + encode({"memo": "hello"}))
NOWHERE = b"n" * 32


@pytest.fixture
def ana(tmp_path):
    return open_ledger(tmp_path / "ana")


@pytest.fixture
def ben(tmp_path):
    return open_ledger(tmp_path / "ben")


def test_events_are_adopted_once_in_any_order_and_the_next_write_has_seen_them(ana, ben):
    post(ana, 1, 2, account="a")
    post(ana, 3, account="a")
    assert len(ben.adopt(MAIN, events(ana)[::-1] * 2)) == 3
    assert send(ana, ben) == []
    post(ben, 4)
    post(ben, 5)
    assert [e.header.seen for e in events(ben)[-2:]] == [(events(ana)[-1].hash,), ()]


def altered(event, **parts):
    return replace(event, parts=replace(event.parts, **parts))


@pytest.mark.parametrize(
    ("offered", "reason"),
    [
        ([altered(FIRST, body=b"\x80")], "body does not match"),
        ([altered(FIRST, text=b"other")], "text does not match"),
        ([erased(FIRST)], "lacks its text"),
        ([handmade(previous=NOWHERE)], "which is not here"),
        ([handmade(seen=(NOWHERE,))], "which is not here"),
        ([handmade(basis=(NOWHERE,))], "which is not here"),
        ([handmade(ends_transaction=False)], "has no end"),
        ([FIRST, handmade(previous=FIRST.hash, writer=b"x")], "another writer's"),
        ([FIRST, handmade(basis=(FIRST.hash,), subject=b"b")], "another subject"),
        ([FIRST, handmade(basis=(FIRST.hash,))], "does not follow its basis"),
        ([handmade(order=2**63)], "does not follow its basis"),
        ([handmade(time=-(2**63))], "no time"),
    ],
)
def test_one_bad_event_keeps_out_all_that_came_with_it(ana, ben, tmp_path, offered, reason):
    post(ana, 1)
    post(ben, 2)
    before = files(tmp_path)
    with pytest.raises(BadEvents, match=reason):
        ben.adopt(MAIN, events(ana) + offered)
    assert (amounts(ben), files(tmp_path)) == ([2], before)


def test_a_second_ending_for_a_stored_transaction_is_refused(ana, ben):
    post(ana, 1, 2)
    send(ana, ben)
    opening = events(ana)[0]
    with pytest.raises(BadEvents, match="continues a finished transaction"):
        ben.adopt(MAIN, [handmade(previous=opening.hash, writer=opening.header.writer)])
    assert len(causes_first(events(ben))) == 2


def test_a_gap_is_let_in_only_with_or_after_the_record_of_its_loss(ana, ben):
    orphan = handmade(previous=NOWHERE)
    record = handmade(encode(Lost((NOWHERE,))), type=Lost.TYPE, subject=b"lost", time=START_US * 2)
    assert causes_first([orphan, record]) == [record, orphan]
    with pytest.raises(MissingCauses):
        ana.adopt(MAIN, [orphan])
    ana.adopt(MAIN, [record])
    ana.adopt(MAIN, [orphan])
    send(ana, ben)
    assert amounts(ben) == [7]
    assert NOWHERE.hex() in problems(ben)[0]


def test_text_that_was_redacted_is_not_stored_when_it_arrives_with_the_redaction(
    ana, ben, tmp_path
):
    post(ana, 1, memo="hunter2")
    (original,) = events(ana)
    redact(ana, original)
    ben.adopt(MAIN, [original, events(ana)[-1]])
    assert not any(b"hunter2" in data for data in files(tmp_path).values())
    assert accounts(ben) == accounts(ana)


@pytest.mark.parametrize("slots", [{"type": "from the future"}, {"body": b"\xc1"}])
def test_an_unreadable_event_is_kept_and_relayed_with_one_warning(tmp_path, ben, slots):
    warnings = []
    ana = open_ledger(tmp_path / "ana", is_cached=True, warn=warnings.append)
    ana.adopt(MAIN, [handmade(**slots)])
    ana.close()
    post(ana, 1, account="a")
    assert amounts(ana) == [1]
    assert len(warnings) == 1 and "upgrade beadlog" in warnings[0]
    assert len(send(ana, ben)) == 2
    assert problems(ben) == []


def test_an_event_that_must_be_understood_makes_only_its_subject_read_only(ana):
    ana.adopt(MAIN, [handmade(type="from the future", must_understand=True)])
    with pytest.raises(Refusal, match="read-only"):
        post(ana, 1, account="a")
    post(ana, 2, account="b")
    assert amounts(ana) == [2]


def test_a_copy_becomes_a_new_writer_and_a_moved_clone_does_not(ana, tmp_path):
    post(ana, 1)
    shutil.copytree(tmp_path / "ana", tmp_path / "copy")
    (tmp_path / "ana").rename(tmp_path / "moved")
    copy, moved = open_ledger(tmp_path / "copy"), open_ledger(tmp_path / "moved")
    post(copy, 2)
    post(moved, 3)
    assert [len({e.header.writer for e in events(each)}) for each in (copy, moved)] == [2, 1]
    send(copy, moved)
    assert amounts(moved) == [1, 2, 3]
    assert verify(moved).notes == problems(moved) == []


def test_a_restored_snapshot_forks_the_chain_and_both_branches_count(ana, ben, tmp_path):
    post(ana, 1, account="a")
    snapshot = files(tmp_path / "ana")
    post(ana, 2, account="a")
    send(ana, ben)
    for path, content in snapshot.items():
        path.write_bytes(content)
    post(ana, 3, account="a")
    send(ana, ben)
    send(ben, ana)
    assert amounts(ana) == [1, 2, 3]
    assert accounts(ana) == accounts(ben)
    assert problems(ana) == []
    assert "forks" in verify(ana).notes[0]
