"""The CI job of docs/trust.md, run as its runner would run it."""

import os
import subprocess
from pathlib import Path

import yaml

from tests.harness import BD
from tests.sync.remote_tools import git_clone
from tests.test_doc_examples import ROOT, examples


def test_the_ci_job_blocks_a_merge_until_the_commit_is_accepted(team, keys):
    [workflow] = map(yaml.safe_load, examples(ROOT / "docs/trust.md", "yaml"))
    script = workflow["jobs"]["accepted"]["steps"][-1]["run"]
    sam = keys.acting(team.clone("sam"), "sam")
    keys.enrol(sam, sam="", pia="principal")
    sam.git("add", ".beads"), sam.git("commit", "-qm", "Start"), sam.git("push", "origin", "main")
    runner = git_clone(team, "runner")

    def job():
        sam.run("sync")
        env = {"BEAD": "t-1", "COMMIT": sam.git("rev-parse", "HEAD").strip()}
        env["PATH"] = f"{Path(BD).parent}{os.pathsep}{os.environ['PATH']}"
        command = ["sh", "-ec", script]
        return subprocess.run(command, cwd=runner.path, env=os.environ | env, capture_output=True)

    sam.git("switch", "-qc", "t-1")
    sam.run("roster", "add", "pia", "--key", keys["eve"], "--role", "principal")
    sam.git("commit", "-qam", "Work"), sam.git("push", "origin", "t-1")
    sam.run("bookbag", "submit", "t-1", "--commit", "HEAD")
    accept = ("bookbag", "accept", "t-1", "--override", "--reason", "Fine")
    keys.acting(sam, "pia", key="eve").run(*accept)

    blocked = job()
    keys.acting(sam, "pia").run(*accept)

    assert blocked.returncode == 1 and b"has not decided" in blocked.stderr
    assert job().returncode == 0
