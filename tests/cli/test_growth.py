"""The commands and shapes in which work once grew with the square. `growth.py` tries them all."""

from beadlog.projections.audit import trends
from tests.cli import growth
from tests.cli.invocations import Stage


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
    assert growth.too_steep(Stage(tmp_path), [growth.labels, growth.blockers], ["blame"], 12) == {}
