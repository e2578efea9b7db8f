"""A resident of the tests' own, with its socket and its setting in a folder of theirs."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.harness import BD, Result


def skip_unless_possible():
    if sys.platform != "linux":
        pytest.skip("warm start needs Linux", allow_module_level=True)
    if "Seccomp:\t0" not in Path("/proc/self/status").read_text():
        pytest.skip("under a seccomp filter every call runs cold", allow_module_level=True)


def wait_until(is_so, limit_s=30):
    deadline = time.monotonic() + limit_s
    while not (answer := is_so()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return answer


def state_of(pid):
    """R, S or T; empty once it has ended."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0].strip("ZX")
    return ""


def children_of(pid):
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent, group = path.read_text().rpartition(") ")[2].split()[:3]
            if int(parent) == pid and state not in "ZX":
                found.append((int(path.parent.name), int(group)))
    return found


class Resident:
    def __init__(self, top, **variables):
        self.folder = top / f"beadlog-warm-{os.geteuid()}"
        self.env = {"BD_WARM": "1", "XDG_RUNTIME_DIR": str(top), "XDG_CONFIG_HOME": str(top)}
        self.env |= variables

    @property
    def tally(self):
        return next(self.folder.glob("*.tally"), self.folder / "none.tally")

    @property
    def pid(self):
        from beadlog.cli.warm.control import resident_pid

        return resident_pid(self.tally)

    @property
    def calls(self):
        return self.tally.stat().st_size if self.tally.exists() else 0

    def workers(self):
        """Those that have a caller, and so a group of their own."""
        return [pid for pid, group in children_of(self.pid) if pid == group]

    def wait_for_one(self, other_than=None):
        """Only a resident that listens has forked a worker."""
        wait_until(lambda: (pid := self.pid) not in (None, other_than) and children_of(pid))

    def call(self, *arguments, before=(), env=None, **options):
        options = {"stdin": None if "input" in options else subprocess.DEVNULL} | options
        environment = os.environ | self.env | (env or {})
        done = subprocess.run(
            [*before, BD, *arguments], env=environment, capture_output=True, timeout=60, **options
        )
        return Result(done.returncode, done.stdout.decode(), done.stderr.decode())

    def ask(self, *arguments, **options):
        result = self.call("--json", "warm", *arguments, **options)
        assert result.code == 0, result.err
        return json.loads(result.out)

    @contextmanager
    def serving(self, count):
        before = self.calls
        yield
        assert self.calls - before == count

    def __enter__(self):
        return self

    def __exit__(self, *error):
        from beadlog.cli.warm.control import stop

        stop(self.tally)
