"""The scenarios recorded from bd, with each `bd init` pointed at a database of its own."""

import os
import subprocess
import sys
from pathlib import Path

from tests.harness import BD

SHARED = Path(os.environ["SHARED"])
WRAPPER = """#!/bin/sh
if [ "$1" = init ]; then
    exec {bd} "$@" --server {server}_$(od -An -N8 -tx1 /dev/urandom | tr -d ' \\n')
fi
exec {bd} "$@"
"""


def test_every_scenario_passes_in_server_mode(postgres, tmp_path):
    wrapper = tmp_path / "bd"
    wrapper.write_text(WRAPPER.format(bd=BD, server=postgres.url("scenario")))
    wrapper.chmod(0o755)
    scenarios = list((SHARED / "conformance").rglob("*.json"))

    command = [sys.executable, SHARED / "tools" / "conformance", "--bd", wrapper, "-j", "2"]
    assert subprocess.run([*command, *scenarios], check=False).returncode == 0

    databases = "SELECT count(*) FROM pg_database WHERE datname LIKE 'scenario%'"
    assert postgres.execute("postgres", databases)[0][0] >= len(scenarios)
