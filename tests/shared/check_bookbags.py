"""The twelve example records validate as their table says, and survive import and export."""

import json
import os
from pathlib import Path

import pytest

EXAMPLES = Path(os.environ["SHARED"]) / "data" / "bookbags"

# File: problems, stored as accepted, supported by the rule.
TABLE = {
    "__global__/ex-accepted": (0, True, True),
    "__global__/ex-rejected": (0, False, False),
    "__global__/ex-pending": (0, False, False),
    "__global__/ex-lowscore": (0, False, False),
    "__global__/ex-veto": (0, False, False),
    "__global__/ex-extra": (0, True, True),
    "__global__/ex-fix": (0, False, False),
    "__global__/ex-tracker": (0, True, True),
    "__global__/ex-inconsistent": (2, True, False),
    "__global__/ex-missing": (2, True, False),
    # The original counts a missing score as 0. Here such a verdict is judged by the rest.
    "ex-legacy": (0, True, True),
    "acme__widgets/ex-accepted": (0, False, False),
}


@pytest.mark.parametrize("name", TABLE)
def test_an_example_validates_and_survives(bd, tmp_path, name):
    bd.run("bookbag", "import", EXAMPLES)
    folder, _, bead = name.rpartition("/")
    key = (bead, "--repo", folder or "__global__")
    verdict = bd.attempt("--json", "bookbag", "validate", *key)
    problems = json.loads(verdict.out)["problems"]
    with bd.open() as workspace:
        is_supported = not workspace.bookbag.shortfalls(bead, repo=folder)
    assert (len(problems), bd.json("bookbag", "show", *key)["accepted"], is_supported) == TABLE[
        name
    ]
    assert verdict.code == bool(problems)

    bd.run("bookbag", "export", tmp_path / "out")
    exported = tmp_path / "out" / (folder or "__global__") / f"{bead}.json"
    assert json.loads(exported.read_bytes()) == json.loads((EXAMPLES / f"{name}.json").read_bytes())


def test_the_folder_has_twelve_records_and_imports_once(bd):
    first = bd.json("bookbag", "import", EXAMPLES)
    assert first["created"] == len(bd.json("bookbag", "list")) == 12
    assert any("status, assignee, claim, dependencies" in each for each in first["warnings"])
    assert bd.json("bookbag", "import", EXAMPLES)["unchanged"] == 12
    assert "coo_verdict is missing" in bd.fails("bookbag", "wait", "ex-pending", "--timeout", "0")
