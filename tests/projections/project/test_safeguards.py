"""No guard ends in silence because git changed its file."""

import pytest

from beadlog.eventstore.store import Surroundings
from beadlog.projections.project.safeguards import KEPT, WATCHED


def write(bd, text):
    (bd.beads / "config.yaml").write_text(text)


def value_and_warnings(bd, key):
    warnings = []
    with bd.open(surroundings=Surroundings(warn=warnings.append)) as workspace:
        return workspace.config.get(key), "".join(warnings)


@pytest.mark.parametrize("key", WATCHED)
def test_a_setting_that_leaves_its_file_stays_in_force_or_is_told_once(bd, key):
    write(bd, f"{key}: true\n")
    assert value_and_warnings(bd, key) == ("true", "")

    write(bd, "")
    first, second = value_and_warnings(bd, key), value_and_warnings(bd, key)

    assert f"{key} is gone" in first[1]
    assert second == (first if key in KEPT else (None, ""))
    assert first[0] == ("true" if key in KEPT else None)
    write(bd, f"{key}: true\n")
    assert value_and_warnings(bd, key) == ("true", "")


def test_claims_are_still_confirmed_until_that_is_unset(bd):
    issue = bd.create("Task")
    write(bd, "claim.confirm: true\n")
    bd.run("list")
    write(bd, "")

    assert "stays in force" in bd.fails("update", issue, "--claim")
    bd.run("config", "unset", "claim.confirm")
    assert bd.attempt("update", issue, "--claim")[::2] == (0, "")


def test_another_value_holds_and_is_told_unless_bd_set_it(bd):
    bd.run("config", "set", "no-push", "true")
    write(bd, "no-push: false\n")
    assert "no-push has changed" in bd.attempt("list").err

    for value in ("true", "false"):
        bd.run("config", "set", "no-push", value)
        assert value_and_warnings(bd, "no-push") == (value, "")
