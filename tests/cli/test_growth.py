"""The commands and shapes in which work once grew with the square. `growth.py` tries them all."""

import json
from io import BytesIO
from itertools import product
from unittest import mock

import pytest

from beadlog.projections.audit import journal as journals
from beadlog.projections.audit import journal_fold, trends
from beadlog.projections.audit.beads import blame
from beadlog.projections.audit.journal import journal
from beadlog.projections.tracker.dimensions import set_state
from beadlog.projections.tracker.fold.growing.merge import GrowingMerge
from beadlog.projections.values.times import format_time
from beadlog.sync.files.bd_import import import_file
from tests.cli import growth
from tests.cli.invocations import Stage
from tests.projections.world import START_US, World, exchange


def test_no_work_grows_with_the_square_of_a_beads_history(tmp_path):
    names = ["verify", "rebuild", "first import"]

    assert growth.too_steep(Stage(tmp_path), [growth.comments, growth.events], names, 24) == {}


def test_no_work_grows_with_the_square_of_those_who_wait(tmp_path):
    names = ["verify", "rebuild", "close"]

    assert growth.too_steep(Stage(tmp_path), [growth.waiters], names, 24) == {}


def test_no_work_grows_with_the_square_of_what_a_bead_has(tmp_path, monkeypatch):
    monkeypatch.setattr(trends, "SAMPLES", 1)
    shapes = [growth.labels, growth.metadata, growth.dependents]

    assert growth.too_steep(Stage(tmp_path), shapes, ["report", "history", "rebuild"], 12) == {}


def test_blame_makes_slots_only_of_what_an_event_changed(tmp_path):
    shapes = [growth.labels, growth.blockers, growth.metadata, growth.comments]

    assert growth.too_steep(Stage(tmp_path), shapes, ["blame"], 12) == {}


def texts(clone, number):
    clone.tracker.update("t-a", title=f"Title {number}", append_notes=f"Note {number}")


def work(clone, number):
    clone.tracker.claim("t-a")
    clone.tracker.close("t-a", force=True)
    clone.tracker.reopen("t-a")
    clone.tracker.update("t-a", assignee="")


def states(clone, number):
    set_state(clone.tracker, "t-a", "health", str(number))
    clone.tracker.label("t-a", ["health:new"])


def imports(clone, number):
    record = {"id": "t-a", "title": f"{clone.identity.actor} {number}", "status": "open"}
    record["updated_at"] = format_time(START_US + (number + 1) * 10**6)
    import_file(clone, BytesIO(json.dumps(record).encode()))


def after_concurrent(edit, size, root):
    clones = [World(root / str(size), seed).open(name) for seed, name in enumerate("ab")]
    clones[0].tracker.create("Busy", id="t-a", labels=["health:new"])
    exchange(*clones)
    for number, clone in product(range(size), clones):
        edit(clone, number)
    exchange(*clones)
    return clones[0]


@pytest.mark.parametrize("edit", [texts, work, states, imports])
def test_twice_the_concurrent_edits_take_twice_the_work(tmp_path, edit):
    def calls(size):
        ana = after_concurrent(edit, size, tmp_path)
        reads = (lambda: [*journal(ana)], lambda: blame(ana.tracker, "t-a"))
        for read in reads:
            read()  # The first run imports modules.
        return map(growth.counted, reads)

    for few, many in zip(calls(20), calls(40), strict=True):
        assert 1.5 * few < many < 2.2 * few


@pytest.mark.parametrize("has_room", [True, False])
def test_a_long_merge_outlasts_pages_about_other_beads(tmp_path, monkeypatch, has_room):
    monkeypatch.setattr(journals, "ROWS_A_PAGE", 1)  # A state's record then has its own page.
    if not has_room:
        monkeypatch.setattr(journal_fold, "_BYTES_KEPT", 0)
    with mock.patch.object(journal_fold, "GrowingMerge", wraps=GrowingMerge) as started:
        list(journal(after_concurrent(states, 20, tmp_path)))

    assert (started.call_count == 1) == has_room


def test_one_concurrent_edit_does_not_make_the_later_ones_dearer(tmp_path):
    def calls(size):
        clones = [World(tmp_path / str(size), seed).open(name) for seed, name in enumerate("ab")]
        (ana := clones[0]).tracker.create("Busy", id="t-a")
        exchange(*clones)
        for clone in clones:
            clone.tracker.label("t-a", ["health:new"])
        exchange(*clones)
        for number in range(size):
            set_state(ana.tracker, "t-a", "health", str(number % 2))
        list(journal(ana))
        return growth.counted(lambda: list(journal(ana)))

    assert calls(80) < 2.2 * calls(40)
