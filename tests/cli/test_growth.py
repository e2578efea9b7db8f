"""The commands and shapes in which work once grew with the square. `growth.py` tries them all."""

from tests.cli import growth
from tests.cli.invocations import Stage


def test_no_work_grows_with_the_square_of_a_beads_history(tmp_path):
    names = ["verify", "rebuild", "first import"]

    assert growth.too_steep(Stage(tmp_path), [growth.comments, growth.events], names, 24) == {}


def test_no_work_grows_with_the_square_of_those_who_wait(tmp_path):
    names = ["verify", "rebuild", "close"]

    assert growth.too_steep(Stage(tmp_path), [growth.waiters], names, 24) == {}
