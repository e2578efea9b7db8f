"""Published formulas cook to the counts in their table, and can be worked to the end."""

import os
import re
import shutil
import time
from pathlib import Path

import pytest

from tests.projections.workflows.helpers import StandIn, pour

FORMULAS = Path(os.environ["SHARED"]) / "data" / "formulas"
ROWS = {
    cells[0].partition(".formula")[0]: cells
    for line in (FORMULAS / "SOURCES.md").read_text().splitlines()
    if ".formula." in (cells := [cell.strip() for cell in line.split("|")[1:]] or [""])[0]
}
NOT_WORKFLOWS = ("design", "security-audit")
VALUES = {"version": "1.2.3", "issue_number": "7"}


@pytest.fixture
def project(bd):
    shutil.copytree(FORMULAS, bd.beads / "formulas", copy_function=shutil.copyfile)
    (bd.beads / "formulas").chmod(0o755)
    return bd


def count(steps):
    return sum(1 + count(step.get("children", [])) for step in steps)


def test_each_file_is_listed_with_its_steps_and_variables(project):
    assert len(ROWS) == len(list(FORMULAS.glob("*.formula.*"))) > 0
    listed = {e["name"]: (e["steps"], e["vars"]) for e in project.json("formula", "list")}
    assert listed == {name: (int(row[5]), int(row[6])) for name, row in ROWS.items()}


@pytest.mark.parametrize("name", ROWS)
def test_it_cooks(project, name):
    stated = re.search(r"(?:cooks to|expansion of) (\d+)", ROWS[name][7])
    expected = int(stated[1] if stated else ROWS[name][5])
    assert count(project.json("cook", name).get("steps", [])) == expected
    assert name in project.run("formula", "show", name)


def test_a_condition_decides_how_many_steps_are_poured(project):
    assert len(pour(project, "condition")) == 1 + 2
    assert len(pour(project, "condition", "--var", "deploy=true")) == 1 + 3


@pytest.mark.parametrize("verb", ["pour", "wisp"])
@pytest.mark.parametrize("name", [name for name in ROWS if name not in NOT_WORKFLOWS])
def test_it_can_be_worked_to_the_end(project, name, verb, monkeypatch):
    gh = StandIn(project)
    gh.replies("run list", [{"databaseId": 5}])
    gh.replies("run view 5", {"status": "completed", "conclusion": "success", "name": "Release"})
    declared = project.json("cook", name).get("vars", {})
    flags = [f"--var={n}={VALUES.get(n, 'x')}" for n, v in declared.items() if "default" not in v]
    ids = pour(project, name, *flags, verb=verb)
    clock = time.time_ns
    for hours in range(1, 2 * len(ids)):
        if project.show(ids[""])["status"] == "closed":
            break
        if steps := project.ids("ready", "--include-ephemeral", "--exclude-type", "epic"):
            project.run("update", steps[0], "--claim")
            project.run("close", steps[0])
        elif epics := project.ids("ready", "--include-ephemeral"):
            project.run("close", epics[0])
        else:
            monkeypatch.setattr(time, "time_ns", lambda h=hours: clock() + h * 3600 * 10**9)
            pass_a_gate(project)
    shown = project.json("mol", "show", ids[""])
    assert shown["root"]["close_reason"] == "all steps complete"
    assert [issue["status"] for issue in shown["issues"]] == ["closed"] * len(ids)


def pass_a_gate(project):
    if not project.json("gate", "check")["resolved"]:
        gate = project.json("gate", "list")[-1]
        assert gate["await_type"] in ("human", "conditional")
        project.run("gate", "resolve", gate["id"])
