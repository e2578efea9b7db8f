import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from beadlog.eventstore.event import Event, erased
from beadlog.eventstore.frames import encode_frame
from beadlog.projections.audit.log import read_log
from beadlog.projections.audit.verification import audit_of, check_events, verify
from tests.harness import sized
from tests.projections.audit.story import small_segments, swap, tell


@pytest.fixture
def small(world):
    """Two own segments and a received one in the tracker, and one in the bookbag."""
    ana, ben = small_segments(world.open("ana"), 400), world.open("ben")
    ana.tracker.create("A", id="t-a")
    swap(ana, ben)
    ben.tracker.close("t-a")
    swap(ana, ben)
    ana.tracker.reopen("t-a")
    ana.bookbag.submit("t-a", "x")
    assert len(segments(ana)) == 4 and verify(ana).ok
    return ana


def segments(workspace):
    return sorted(Path(workspace.beads_dir).glob("log/*/*.seg"))


def frame_starts(path):
    data, offset, starts = path.read_bytes(), 32, [0]
    while offset < len(data):
        starts.append(offset)
        offset += 12 + int.from_bytes(data[offset : offset + 4], "little")
    return starts


def places(workspace, path):
    audit = verify(workspace, [path.parent.name])
    assert not audit.ok
    return [(problem.file, problem.offset) for problem in audit.problems]


def test_every_flipped_bit_is_named_with_its_file_and_frame(small):
    small.close()
    shutil.rmtree(Path(small.beads_dir, "cache"))
    for path in segments(small):
        starts = frame_starts(path)
        with open(path, "r+b", buffering=0) as file:
            for offset, byte in enumerate(path.read_bytes()):
                start = max(each for each in starts if each <= offset)
                for bit in sized(range(8), [offset % 8]):
                    file.seek(offset), file.write(bytes([byte ^ 1 << bit]))
                    assert places(small, path) == [(str(path), start)], (offset, bit)
                file.seek(offset), file.write(bytes([byte]))
    assert verify(small).ok


def test_every_truncation_is_named_though_the_cache_has_the_lost_events(small):
    small.tracker_store.exclusively(lambda view: small.tracker_store.save_checkpoint())
    for path in segments(small):
        whole, starts = path.read_bytes(), frame_starts(path)
        for size in reversed(range(len(whole))):
            os.truncate(path, size)
            ((file, offset),) = places(small, path)
            assert file == str(path)
            assert offset in (size, max(each for each in starts if each <= size))
        path.unlink()
        assert places(small, path) == [(str(path), 0)]
        path.write_bytes(whole)
    assert verify(small).ok


@pytest.mark.parametrize(
    ("forge", "complaint"),
    [
        (lambda e: replace(e.parts, text=e.parts.text[:-1] + b"B"), "text does not match"),
        (lambda e: replace(e.parts, body=e.parts.body.replace(b"t-a", b"t-b")), "body does not"),
        (lambda e: erased(e).parts, "no redaction allows that"),
        (lambda e: replace(e.parts, header=e.parts.header.replace(b"ana", b"eve")), "acknowledged"),
    ],
)
def test_an_edit_with_mended_checksums_is_still_caught(small, forge, complaint):
    first = next(small.tracker_store.events("tracker"))
    path = Path(small.beads_dir, "log/tracker/own-000001.seg")
    forged = encode_frame(Event(first.hash, first.header, forge(first)))
    path.write_bytes(path.read_bytes().replace(encode_frame(first), forged))

    assert complaint in verify(small).problems[0].message


def test_losing_the_head_file_is_a_problem_and_a_torn_tail_is_not(small):
    with open(segments(small)[-2], "ab") as file:
        file.write(b"half a frame")
    assert verify(small).ok
    small.tracker.comment("t-a", "work goes on")
    assert "never acknowledged" in verify(small).notes[0]

    os.remove(head := Path(small.beads_dir, "log/tracker/head"))

    assert [problem.file for problem in verify(small).problems] == [str(head)]


def test_a_cache_that_was_edited_is_caught(small):
    small.tracker_store.exclusively(lambda view: small.tracker_store.save_checkpoint())
    small.close()
    path = Path(small.beads_dir, "cache/tracker.checkpoint")
    with closing(sqlite3.connect(path)) as cache, cache:
        cache.execute("DELETE FROM frontier")
    assert small.tracker.ready() == []

    (problem,) = verify(small).problems

    assert (problem.file, "'frontier'" in problem.message) == (str(path), True)


def test_a_history_with_a_gap_or_half_a_transaction_fails_outside_any_store(world):
    ana = world.open("ana")
    ana.tracker.create("A", id="t-a")
    ana.tracker.create("B", depends_on=["t-a"])
    events = list(ana.tracker_store.events("tracker"))

    def first_problem(kept):
        return audit_of(check_events({"tracker": kept}, "a bundle")).problems[0].message

    assert f"rests on event {events[0].hash.hex()}" in first_problem(events[1:])
    assert "rest of its transaction is missing" in first_problem(events[:-1])


def test_the_digest_follows_the_synced_events_and_nothing_else(world):
    ana, ben, cat = tell(world), world.open("ben"), world.open("cat")
    swap(ana, ben, cat)
    ben.tracker.create("Another wisp", ephemeral=True, depends_on=["t-api"])
    audits = [verify(clone) for clone in (ana, ben, cat)]

    assert all(audit.ok and audit.findings == audits[0].findings for audit in audits)
    assert len({(audit.events, audit.state_digest) for audit in audits}) == 1
    assert read_log(ana) == read_log(ben) == read_log(cat)
    ben.tracker.comment("t-api", "news")
    cat.bookbag.reject("t-db")
    assert len({verify(clone).state_digest for clone in (ana, ben, cat)}) == 3


@pytest.mark.parametrize(("gone", "kept"), [("tracker", "bookbag"), ("bookbag", "tracker")])
def test_either_stream_verifies_and_reads_without_the_other(world, gone, kept):
    with tell(world) as ana:
        before = verify(ana)
        logged = [entry for entry in read_log(ana) if entry["stream"] == kept]
    shutil.rmtree(Path(ana.beads_dir, "log", gone))

    ana = world.open("ana")
    after = verify(ana)

    assert after.ok and after.streams[gone].events == 0
    assert after.streams[kept] == before.streams[kept]
    assert read_log(ana) == logged
    past = ana.at([entry for entry in logged if entry["id"]][-1]["hash"])
    if kept == "bookbag":
        assert past.bookbag.show("t-db")["accepted"] and ana.bookbag.show("t-db")["accepted"]
    else:
        assert past.tracker.show("t-db")["status"] == "closed"


def test_a_restored_copy_is_noted_as_a_fork(world, tmp_path):
    ana, ben = world.open("ana"), world.open("ben")
    ana.tracker.create("A")
    log = Path(ana.beads_dir, "log/tracker")
    shutil.copytree(log, tmp_path / "snapshot")
    ana.tracker.create("B")
    swap(ana, ben)
    shutil.rmtree(log), shutil.copytree(tmp_path / "snapshot", log)
    ana.tracker.create("C")
    swap(ana, ben)

    audit = verify(ben)

    assert audit.ok and audit.events == 3 and "forks" in audit.notes[0]


def test_the_past_verifies_inside_a_transaction_and_before_a_redaction(bd):
    bd.create("A", "--id", "t-a")
    bd.run("update", "t-a", "--title", "A secret", "--add-label", "x")
    events = bd.json("log")
    inside = next(event["hash"] for event in events if not event["ends_transaction"])
    bd.run("redact", events[1]["hash"], "--reason", "private")

    audit = bd.json("verify", "--at", inside)

    assert (audit["ok"], audit["events"]) == (True, 3)
