import pytest

from beadlog.cli.render.terminal import aligned, marked, width

FAMILY = "👨\u200d👩\u200d👧"


@pytest.mark.parametrize(
    ("text", "cells"),
    [("plain", 5), ("日本", 4), ("e\u0301", 1), (FAMILY, 2), ("❤\ufe0f", 2), ("👍🏽", 2)],
)
def test_width_is_the_cells_that_a_terminal_draws(text, cells):
    assert width(text) == width(marked(text, ["red"])) == cells


def test_a_column_stays_straight_after_an_emoji_sequence():
    assert aligned([(FAMILY, "a"), ("abc", "b")]) == [f"{FAMILY}   a", "abc  b"]
