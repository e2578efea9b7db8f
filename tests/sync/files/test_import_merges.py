"""Records that went round the log, in an export, meet the events that came through it."""

import io
import random
from contextlib import suppress

import pytest

from beadlog.projections import Refusal
from beadlog.projections.audit import redaction
from beadlog.projections.conflicts import Conflicts
from beadlog.projections.values.times import format_time
from beadlog.sync.files.bd_export import export_file
from beadlog.sync.files.bd_import import import_file
from tests.harness import sized
from tests.jsonl_lines import FEBRUARY, MARCH, issue, jsonl
from tests.projections.world import World, exchange


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def clones(world):
    with world.open("ana") as ana, world.open("ben") as ben:
        yield ana, ben


def load(clone, *records):
    import_file(clone, io.BytesIO(jsonl(*records).encode()))


def export(clone):
    export_file(clone, file := io.BytesIO())
    return file.getvalue()


def merged(clones, issue_id="t-1"):
    exchange(*clones)
    first, second = (clone.tracker.show(issue_id) for clone in clones)
    assert first["revision"] == second["revision"] and first["status"] == second["status"]
    return first


def test_a_new_note_stays_although_the_imported_notes_have_its_words(clones):
    for clone, line in zip(clones, ("done", "again"), strict=True):
        load(clone, issue("t-1", notes="not done\nagain"))
        clone.tracker.note("t-1", line)
    assert merged(clones)["notes"] == "not done\nagain\ndone\nagain"


def test_the_newest_export_wins_over_older_ones_that_another_clone_imported(clones):
    ana, ben = clones
    load(ana, issue("t-1"))
    load(ana, issue("t-1", status="in_progress", updated_at=FEBRUARY))
    load(ben, issue("t-1", status="closed", updated_at=MARCH))
    assert merged(clones).items() >= {"status": "closed", "updated_at": MARCH}.items()


def test_a_comment_before_a_late_import_does_not_make_it_undo_a_close(clones):
    ana, ben = clones
    started = issue("t-1", status="in_progress", updated_at=FEBRUARY)
    for clone in clones:
        load(clone, issue("t-1"))
    load(ana, started)
    ana.tracker.close("t-1")
    ben.tracker.comment("t-1", "Looking")
    load(ben, started)
    assert merged(clones)["status"] == "closed"


@pytest.mark.parametrize("step", ["redaction", "settlement"])
def test_what_sets_no_field_does_not_make_an_old_export_undo_an_edit(clones, step):
    ana, ben = clones
    load(ana, issue("t-1"))
    ana.tracker.comment("t-1", "hunter2")
    *_, comment = ana.store_of("tracker").events("tracker")
    exchange(ana, ben)
    ana.tracker.update("t-1", add_labels=["x"])
    ben.tracker.update("t-1", add_labels=["x"])
    ben.tracker.update("t-1", remove_labels=["x"])
    exchange(ana, ben)

    ana.tracker.update("t-1", title="By hand")
    if step == "redaction":
        redaction.redact(ben, comment.hash.hex(), "A password")
    else:
        conflicts = Conflicts(ben.tracker, ben.bookbag)
        assert conflicts.resolve(conflicts.find()).done
    load(ben, issue("t-1", title="From February", updated_at=FEBRUARY))
    assert merged(clones)["title"] == "By hand"


@pytest.mark.parametrize("edits_again", [False, True])
def test_a_metadata_key_that_a_newer_record_replaced_is_listed(world, clones, edits_again):
    ana, ben = clones
    load(ana, issue("t-1", metadata={"a": 1}))
    exchange(ana, ben)
    ana.tracker.update("t-1", metadata={"k": 1, "same": 1})
    world.now += 5_000_000
    load(ben, issue("t-1", metadata={"a": 2, "same": 1}, updated_at=format_time(world.now)))
    if edits_again:
        ana.tracker.update("t-1", metadata={"k": 2})
    without = {"a": 2, "same": 1}
    assert merged(clones)["metadata"] == without | ({"k": 2} if edits_again else {})

    conflicts = Conflicts(ana.tracker, ana.bookbag)
    (entry,) = conflicts.find()
    assert (entry["kind"], entry["field"]) == ("metadata", "k")
    assert conflicts.resolve([entry], "theirs" if edits_again else "ours").done
    assert merged(clones)["metadata"] == without | ({} if edits_again else {"k": 1})
    assert conflicts.find() == []


def test_an_older_record_that_lacks_a_new_metadata_key_is_no_conflict(clones):
    ana, ben = clones
    load(ana, issue("t-1", metadata={"a": 1}))
    exchange(ana, ben)
    ana.tracker.update("t-1", metadata={"k": 1})
    load(ben, issue("t-1", metadata={"a": 2}, updated_at=FEBRUARY))
    assert merged(clones)["metadata"] == {"a": 2, "k": 1}
    assert Conflicts(ana.tracker, ana.bookbag).find() == []


def test_a_claim_and_a_note_that_came_in_an_export_can_be_taken_back(clones):
    ana, ben = clones
    load(ana, issue("t-1"))
    ana.tracker.claim("t-1")
    ana.tracker.note("t-1", "Mine")
    import_file(ben, io.BytesIO(export(ana)))
    ben.tracker.unclaim("t-1", force=True)
    ben.tracker.update("t-1", notes="Free")
    assert merged(clones).items() >= {"status": "open", "notes": "Free"}.items()


@pytest.mark.parametrize("seed", range(sized(8, 2)))
def test_a_clone_that_only_imported_our_exports_changes_nothing_by_syncing(world, clones, seed):
    (ana, ben), dice = clones, random.Random(seed)
    tracker = ana.tracker
    tracker.create("Ours", id="t-1")
    steps = (
        lambda n: tracker.note("t-1", f"line {n}"),
        lambda n: tracker.update("t-1", notes=f"notes {n}"),
        lambda n: tracker.update("t-1", title=f"title {n}", priority=n % 5),
        lambda n: tracker.comment("t-1", f"comment {n}"),
        lambda n: tracker.label("t-1", ["x"]),
        lambda n: tracker.label("t-1", remove=["x"]),
        lambda n: tracker.claim("t-1"),
        lambda n: tracker.unclaim("t-1"),
        lambda n: tracker.close("t-1"),
        lambda n: tracker.reopen("t-1"),
        *[lambda n: import_file(ben, io.BytesIO(export(ana)))] * 3,
    )
    for n in range(14):
        world.now += dice.choice((0, 2_000_000))
        with suppress(Refusal):
            dice.choice(steps)(n)
    before = export(ana)
    exchange(ana, ben)
    assert export(ana) == before
