"""The exchange, over a mailbox in memory."""

import shutil

import pytest
from msgspec.structs import replace

from beadlog.eventstore.event import erased, seal
from beadlog.eventstore.segments import checksummed
from beadlog.projections import Workspace
from beadlog.sync.batch import MAGIC, decode_batch
from beadlog.sync.exchange import exchange
from beadlog.sync.mailbox import RemoteFailure
from beadlog.sync.report import Unfinished
from tests.sync.memory_mailbox import MemoryMailbox
from tests.sync.remote_tools import encode_batches, hashes, redact


@pytest.fixture
def new(tmp_path):
    def workspace(name):
        (tmp_path / name).mkdir()
        return Workspace.init(tmp_path / name, prefix="t", actor=name)

    return workspace


@pytest.fixture
def box():
    return MemoryMailbox()


def write_and_send(workspace, box, *titles):
    for title in titles:
        workspace.tracker.create(title)
        exchange(workspace, box)


def test_a_sync_reads_and_sends_only_what_is_new(new, box):
    ana, ben = new("ana"), new("ben")
    write_and_send(ana, box, *"abcde")
    exchange(ben, box)
    write_and_send(ana, box, "f")
    ben.tracker.create("g")
    box.reads = 0

    report = exchange(ben, box)

    assert (report.received, report.sent, box.reads) == (1, 1, 1)
    assert len(decode_batch(box.batches["tracker"][-1]).events) == 1


def test_wisps_never_leave_their_clone(new, box):
    ana = new("ana")
    ana.tracker.create("a private thought", ephemeral=True)
    exchange(ana, box)
    assert b"private thought" not in b"".join(box.batches["tracker"])
    with pytest.raises(ValueError, match="never leaves"):
        encode_batches("local", [])


def test_a_peer_can_be_given_one_stream(new, box):
    ana = new("ana")
    ana.bookbag.submit("t-1", output="the work")
    exchange(ana, box, streams=["bookbag"])
    assert [len(batches) for batches in box.batches.values()] == [0, 1]


@pytest.mark.parametrize("first", ["pull", "push"])
def test_the_two_halves_in_either_order_repeat_no_event(new, box, first):
    ana, ben = new("ana"), new("ben")
    write_and_send(ana, box, "a")
    ben.tracker.create("b")
    before = hashes(ben)

    exchange(ben, box, pull=first == "pull", push=first == "push")
    assert (hashes(ben) == before) == (first == "push")
    exchange(ben, box, pull=first == "push", push=first == "pull")

    stored = [e.hash for batch in box.batches["tracker"] for e in decode_batch(batch).events]
    assert sorted(stored) == sorted(hashes(ben)) and hashes(ana) < hashes(ben)


def test_a_clone_that_loses_every_race_spills(new, box):
    ana, ben = new("ana"), new("ben")

    def overtake():
        box.before_append = lambda: None
        write_and_send(ana, box, "in between")
        box.before_append = overtake

    box.before_append = overtake
    report = exchange(ben, box, attempts=2)
    box.before_append = lambda: None

    assert (report.attempts, report.sent) == (2, 1)
    assert exchange(ben, box).sent == exchange(ana, box).sent == 0
    assert hashes(ana) == hashes(ben)


def test_a_lost_reply_sends_nothing_twice_and_still_reports_what_came_in(new, box):
    ana, ben = new("ana"), new("ben")
    write_and_send(ana, box, "a")

    def drop_the_line():
        raise RemoteFailure("the line dropped")

    box.after_append = drop_the_line
    with pytest.raises(Unfinished, match="dropped") as failure:
        exchange(ben, box)

    assert failure.value.report.received == 2
    assert exchange(ben, box).sent == 0


@pytest.mark.parametrize("content", [None, b"", b"\x00" * 100])
def test_a_lost_or_broken_bookmark_only_costs_time(new, box, tmp_path, content):
    ana = new("ana")
    write_and_send(ana, box, "a", "b")
    bookmark = tmp_path / "ana/.beads/cache/sync/memory.tracker"
    bookmark.unlink() if content is None else bookmark.write_bytes(content)
    ana.tracker.create("c")
    assert exchange(ana, box).sent == 1


def test_logs_restored_under_a_newer_cache_get_everything_back(new, box, tmp_path):
    ana, ben, log = new("ana"), new("ben"), tmp_path / "ana/.beads/log"
    write_and_send(ana, box, "before the backup")
    shutil.copytree(log, tmp_path / "saved")
    write_and_send(ben, box, "from ben")
    write_and_send(ana, box, "after the backup")
    everything = hashes(ana)
    ana.close()
    shutil.rmtree(log)
    shutil.copytree(tmp_path / "saved", log)

    restored = Workspace.open(tmp_path / "ana")
    restored.tracker.create("after the restore, and longer than what it replaced")
    assert exchange(restored, box).sent == 1
    assert everything < hashes(restored)


def test_batches_that_rest_on_an_altered_one_wait_until_it_is_sent_again(new, box):
    ana, ben = new("ana"), new("ben")
    write_and_send(ana, box, "first", "second", "third")
    first, second, third = box.batches["tracker"]
    box.rewrite("tracker", [first, second.replace(b"second", b"forged"), third])

    report = exchange(ben, box)
    assert [bad["batch"] for bad in report.set_aside] == ["1", "2"]
    assert report.received == 2

    exchange(ana, box)
    report = exchange(ben, box)
    assert (report.set_aside, report.streams["tracker"].waiting) == ([], 0)
    assert hashes(ana) == hashes(ben)


def test_text_blanked_with_no_redaction_is_refused_and_sent_again(new, box):
    ana, ben = new("ana"), new("ben")
    ana.tracker.batch(lambda: [ana.tracker.create(title) for title in ("inconvenient", "other")])
    exchange(ana, box)
    events = decode_batch(box.batches["tracker"][0]).events
    events[1] = erased(events[1])
    box.rewrite("tracker", encode_batches("tracker", events))

    assert "lacks its text" in exchange(ben, box).set_aside[0]["problem"]
    exchange(ana, box)
    exchange(ben, box)
    assert {issue["title"] for issue in ben.tracker.list()} == {"inconvenient", "other"}


@pytest.mark.parametrize("pushes_first", [False, True])
def test_events_that_share_a_batch_with_a_malformed_one_are_sent_again(new, box, pushes_first):
    ana, ben = new("ana"), new("ben")
    ana.tracker.create("sound")
    events = list(ana.tracker_store.events("tracker"))
    last = events[-1]
    header = replace(last.header, previous=last.hash, basis=(last.hash,), order=0)
    malformed = seal(header, last.parts.body, last.parts.text)
    box.rewrite("tracker", encode_batches("tracker", [*events, malformed]))

    assert "malformed" in exchange(ben, box).set_aside[0]["problem"]
    if pushes_first:
        exchange(ana, box, pull=False)
    exchange(ana, box)
    exchange(ben, box)
    assert hashes(ana) == hashes(ben) and malformed.hash not in hashes(ben)


def test_an_erased_text_and_its_redaction_may_lie_in_different_batches(new, box):
    ana, ben, cho = new("ana"), new("ben"), new("cho")
    ana.tracker.create("hunter2")
    redact(ana, "hunter2")
    cho.tracker.create("rests on an event that never comes")
    orphan = encode_batches("tracker", cho.tracker_store.events("tracker"), 1)[1]
    box.rewrite(
        "tracker", [orphan, *encode_batches("tracker", ana.tracker_store.events("tracker"), 1)]
    )

    report = exchange(ben, box)

    assert [bad["batch"] for bad in report.set_aside] == ["0"]
    assert hashes(ana) < hashes(ben)


def test_an_interrupted_erasure_finishes_before_anything_is_sent(new, box, monkeypatch):
    ana = new("ana")
    ana.tracker.create("hunter2")
    with monkeypatch.context() as patch:
        patch.setattr("beadlog.eventstore.erasure.erase_redacted", lambda store: 0)
        redact(ana, "hunter2")
    assert any(b"hunter2" in event.parts.text for event in ana.tracker_store.events("tracker"))

    assert exchange(ana, box).sent == 3
    assert b"hunter2" not in b"".join(box.batches["tracker"])


def test_a_batch_in_a_newer_format_waits_and_one_of_another_stream_is_refused(new, box):
    ana = new("ana")
    ana.bookbag.submit("t-1", output="the work")
    misplaced = encode_batches("bookbag", ana.bookbag_store.events("bookbag"))
    box.rewrite("tracker", [checksummed(MAGIC + b"\2\0\0\0"), *misplaced])

    newer, other = (bad["problem"] for bad in exchange(ana, box).set_aside)

    assert "upgrade" in newer and "bookbag" in other
    again = exchange(ana, box)
    assert (again.set_aside, again.streams["tracker"].waiting) == ([], 1)
