"""The commands and shapes in which work once grew with the square. `growth.py` tries them all."""

from itertools import product

import pytest

from beadlog.projections.audit import trends
from beadlog.projections.audit.beads import blame
from beadlog.projections.audit.journal import journal
from beadlog.projections.tracker.dimensions import set_state
from tests.cli import growth
from tests.cli.invocations import Stage
from tests.projections.world import World, exchange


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


@pytest.mark.parametrize("read", [lambda a: [*journal(a)], lambda a: blame(a.tracker, "t-a")])
def test_twice_the_concurrent_edits_take_twice_the_work(tmp_path, read):
    def calls(size):
        clones = [World(tmp_path / str(size), seed).open(name) for seed, name in enumerate("ab")]
        clones[0].tracker.create("Busy", id="t-a")
        exchange(*clones)
        for number, clone in product(range(size), clones):
            clone.tracker.update("t-a", title=f"Title {number}", append_notes=f"Note {number}")
        exchange(*clones)
        read(clones[0])  # The first run imports modules.
        return growth.counted(lambda: read(clones[0]))

    assert calls(80) < 2.2 * calls(40)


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
