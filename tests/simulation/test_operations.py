"""Every command of several steps has a rule in docs/sync.md, and is simulated."""

import re
from pathlib import Path

import pytest

from tests.cli.invocations import INVOCATIONS, STORING
from tests.simulation.commands import THEMES
from tests.simulation.composites import STANDS_FOR
from tests.simulation.history import simulate

ONE_EVENT = {
    *("assign", "comment", "comments add", "comments delete", "comments edit", "heartbeat"),
    "dep remove",
    *("note", "priority", "q", "ready", "ship", "tag", "todo add"),
    *("config set", "config unset", "forget", "kv clear", "kv set", "remember"),
    *("bookbag accept", "bookbag reject", "bookbag submit", "bookbag verdict"),
}
CARRYING_EVENTS = {
    *("backup restore", "bootstrap", "bundle apply", "dolt pull", "federation sync", "sync"),
}
ON_ONE_CLONE = {"mol wisp create", "mol wisp gc", "repo sync"}
WITH_ACTS_OF_THEIR_OWN = {"import", "bookbag import", "conflicts resolve"}
"""These are in commands.py, and tell the model their acts beforehand."""

SIMULATED = WITH_ACTS_OF_THEIR_OWN.union(*STANDS_FOR.values())


def documented():
    """The commands in the first column of the table."""
    page = (Path(__file__).parents[2] / "docs" / "sync.md").read_text()
    section = page.split("### Commands of several steps")[1].split("\n#")[0]
    cells = re.findall(r"^\|([^|]*)\|", section, re.MULTILINE)
    names = re.findall(r"`([^`]*)`", "".join(cells))
    return {name.split(" -")[0] for name in names if not name.startswith("-")}


def test_each_command_that_stores_is_simulated_unless_it_is_known_to_be_simple():
    assert STORING.keys() - SIMULATED == ONE_EVENT | CARRYING_EVENTS | ON_ONE_CLONE
    assert INVOCATIONS.keys() >= SIMULATED


def test_the_documented_commands_are_the_simulated_ones():
    assert documented() == SIMULATED


def operations_of(theme):
    return {getattr(edit, "keywords", {}).get("operation") for edit in theme} & STANDS_FOR.keys()


def test_each_operation_is_in_a_theme():
    assert set().union(*map(operations_of, THEMES)) == STANDS_FOR.keys()


@pytest.mark.parametrize("theme", THEMES)
def test_each_operation_of_a_theme_gets_to_store_something(theme):
    idle = {operation.__name__ for operation in operations_of(theme)}
    for seed in range(30):
        counts = simulate(seed, theme).counts
        if not (idle := {name for name in idle if not counts[f"stored: {name}"]}):
            break
    assert not idle
