"""The pages that describe the CLI agree with it."""

import os
import re
import runpy
import subprocess
from pathlib import Path

import click

from beadlog.cli.help.not_offered import NOT_OFFERED
from beadlog.cli.root import root
from tests.harness import BD
from tests.test_doc_examples import examples

DOCS = Path(__file__).parents[2] / "docs"


def test_the_command_reference_is_current():
    generated = runpy.run_path(str(DOCS / "generate_commands.py"))["page"]()
    is_current = (DOCS / "commands.md").read_text("utf-8") == generated
    assert is_current, "run `python docs/generate_commands.py`"


def test_the_compatibility_table_names_every_command_truly():
    text = (DOCS / "compatibility.md").read_text("utf-8")
    rows = re.findall(r"(?m)^\| (`.*?`) \| (same|different|not offered|new) \|", text)
    verdicts = [(name, verdict) for names, verdict in rows for name in re.findall("`(.*?)`", names)]
    offered = set(root.list_commands(click.Context(root)))
    assert sorted(n for n, v in verdicts if v != "not offered") == sorted(offered)
    assert sorted(n for n, v in verdicts if v == "not offered") == sorted(
        set(NOT_OFFERED) - offered
    )


def test_the_quick_start_runs_as_written(team):
    team.clone("other")
    project = team.repository()
    project.git("remote", "add", "origin", team.remote)
    env = os.environ | {"PATH": f"{Path(BD).parent}{os.pathsep}{os.environ['PATH']}"}
    script = "".join(examples(DOCS / "quickstart.md", "sh"))
    subprocess.run(["sh", "-ec", script], cwd=project.path, env=env, check=True)
    assert {issue["title"] for issue in project.json("ready")} == {
        "Write the API",
        "Dates lack a zone",
    }
