"""Verification holds a chunk at a time, and others go on working beside it."""

import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import pytest
from msgspec.structs import replace

from beadlog.eventstore import digests, folding, spool, tables
from beadlog.eventstore.salvage import salvage
from beadlog.projections.audit import known_blockers
from beadlog.projections.audit.anchors import make_anchor
from beadlog.projections.audit.redaction import redact
from beadlog.projections.audit.verification import verify
from beadlog.sync.maintenance.doctor import DATA_CHECKS, diagnose
from tests.projections.audit.story import small_segments, swap, tell


def hold_little(monkeypatch, events):
    monkeypatch.setattr(folding, "CHUNK_EVENTS", events)
    monkeypatch.setattr(tables, "WIDE_ROWS_IN_MEMORY", events)
    monkeypatch.setattr(tables, "INDEX_ROWS_IN_MEMORY", (4 * events, 4 * events))
    monkeypatch.setattr(tables, "_MOST_FETCHED_ROWS", events)
    monkeypatch.setattr(known_blockers, "_REPLAYED_EVENTS", events)


def watch(workspace, on_step):
    @contextmanager
    def progress(name, total):
        yield lambda done: on_step(name, total)

    store = workspace.tracker_store
    store.surroundings = replace(store.surroundings, progress=progress)


@pytest.mark.parametrize("events", [1, 7])
def test_the_audit_does_not_depend_on_how_much_is_held(world, monkeypatch, events):
    world.skew["ben"] = -60_000_000  # So that his events are read before their causes.
    ana = tell(world)
    whole = verify(ana)

    hold_little(monkeypatch, events)

    assert verify(ana) == whole and whole.ok and whole.findings


def redact_the_first(project):
    """Only the first call erases, so the second shows what the search holds."""
    redact(project, next(project.tracker_store.events("tracker")).hash.hex(), "Leaked")


def check_the_data(project):
    diagnose(project, only=DATA_CHECKS)


def verify_the_past(project):
    assert verify(project.at("HEAD~1")).ok


def repair(project):
    segment = min(Path(project.beads_dir).glob("log/tracker/*.seg"))
    segment.write_bytes(segment.read_bytes().replace(b"words", b"birds", 1))
    done = salvage(project.tracker_store, "tracker", "ana", is_synced=True)
    assert done.lost_count and done.salvaged > 120


@pytest.mark.parametrize(
    "check", [verify, check_the_data, redact_the_first, make_anchor, verify_the_past, repair]
)
def test_the_texts_are_not_all_in_memory_at_once(world, monkeypatch, check):
    ana, text = small_segments(world.open("ana"), 200_000), "words " * 8_000
    for _ in range(2):
        ana.tracker.create("To be damaged", description="words")
    ana.tracker.batch(lambda: [ana.tracker.create("Long", description=text) for _ in range(120)])
    ana.tracker.create("The newest")
    hold_little(monkeypatch, 4)
    monkeypatch.setattr(spool, "_BLOCK_BYTES", 100_000)
    monkeypatch.setattr(tables, "_LARGEST_PAGE_ROWS", 4)
    monkeypatch.setattr(tables, "_FIRST_PAGE_ROWS", 4)
    monkeypatch.setattr(digests, "_DIGESTED_ROWS", 4)
    check(ana)

    tracemalloc.start()
    try:
        check(ana)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert peak < 120 * len(text) / 2


def test_each_event_is_a_step_of_the_progress(world):
    ana, steps = tell(world), []
    watch(ana, lambda name, total: steps.append((name, total)))

    events = verify(ana, ["tracker"]).events

    assert steps.count(("Verifying", events)) == events and ("Auditing", events) in steps


@pytest.mark.parametrize("work", ["write", "redact", "purge"])
def test_work_beside_a_verification_neither_waits_nor_passes_for_damage(world, monkeypatch, work):
    ana, beside = small_segments(world.open("ana"), 400), world.open("ana")
    for number in range(5):
        ana.tracker.create(f"Secret {number}")
        ana.tracker.close(ana.tracker.create("Wisp", ephemeral=True)["id"])
    *_, last = ana.tracker_store.events("tracker")
    works = {
        "write": lambda: beside.tracker.create("More"),
        "redact": lambda: redact(beside, last.hash.hex(), "Leaked"),
        "purge": lambda: beside.workflows.wisps.purge(),
    }
    waiting = [works[work]]
    watch(
        ana, lambda name, total: name == "Verifying" and total == 5 and waiting and waiting.pop()()
    )
    hold_little(monkeypatch, 1)

    assert verify(ana).problems == [] and not waiting


def test_a_wait_is_judged_by_the_children_that_each_writer_knew(world):
    ana, ben = world.open("ana"), world.open("ben")
    for id in ("t-one", "t-two"):
        ana.tracker.create("Phase", id=id, issue_type="epic")
        for _ in range(4):
            ana.tracker.create("Task", parent=id)
    ana.tracker.link("t-two", "t-one", "waits-for")
    swap(ana, ben)
    ana.tracker.update("t-two.1", status="in_progress")
    for number in range(1, 5):
        ana.tracker.close(f"t-one.{number}")
    ana.tracker.claim("t-two.2")
    ben.tracker.update("t-two.3", status="in_progress")
    ben.tracker.create("Late", parent="t-one")
    swap(ana, ben)
    ana.tracker.update("t-two.4", status="in_progress")

    found = [(each.id, each.actor) for each in verify(ana).findings]

    assert found == [("t-two.1", "ana"), ("t-two.3", "ben"), ("t-two.4", "ana")]
