"""Real git repositories in which tests run `bd`, in this process or in one of its own."""

import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest

from beadlog.cli.main import run
from beadlog.projections import Workspace

BD = str(Path(sys.executable).with_name("bd"))
HAS_GIT = shutil.which("git") is not None
IS_WINDOWS = sys.platform == "win32"


def skip_on_windows(what):
    if IS_WINDOWS:
        pytest.skip(f"it needs {what}, which Windows under wine lacks")


def sized(usual, under_wine):
    """Wine is slow to start a process or touch a file, so exhaustive tests are smaller there."""
    return under_wine if IS_WINDOWS else usual


class Result(NamedTuple):
    code: int
    out: str
    err: str


def git_command(folder, *arguments):
    if not HAS_GIT:
        pytest.skip("git is not installed")
    # With safe.bareRepository=explicit, git must be told of a bare repository.
    bare = ["--git-dir=."] if Path(folder, "HEAD").exists() else []
    return ["git", "-C", str(folder), *bare, *map(str, arguments)]


def git(folder, *arguments):
    command = git_command(folder, *arguments)
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def as_plain_user(clone, *arguments):
    """Run a command that files' permissions bind, even if the tests run as root."""
    skip_on_windows("modes of files")
    bound = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]
    command = [*(bound if os.geteuid() == 0 else ()), BD, *arguments]
    done = subprocess.run(
        command, cwd=clone.path, env=os.environ | clone.env, capture_output=True, text=True
    )
    return Result(done.returncode, done.stdout, done.stderr)


def _text_stream(data=b""):
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", errors="replace", newline="")


class Clone:
    def __init__(self, path, actor=None):
        self.path = Path(path)
        self.beads = self.path / ".beads"
        self.env = {"BEADS_ACTOR": actor} if actor else {}

    def attempt(self, *arguments, stdin=b"", env=None, cwd=".", out=None, err=None):
        """Run a command in this process, which is a hundred times quicker than starting one."""
        out, err = out or _text_stream(), err or _text_stream()
        source = _text_stream(stdin.encode() if isinstance(stdin, str) else stdin)
        with (
            chdir(self.path / cwd),
            mock.patch.dict(os.environ, self.env | (env or {})),
            mock.patch.object(sys, "stdin", source),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            code = run([str(argument) for argument in arguments])
        out.seek(0), err.seek(0)
        return Result(code, out.read(), err.read())

    def run(self, *arguments, **options):
        result = self.attempt(*arguments, **options)
        assert result.code == 0, result.err
        return result.out

    def json(self, *arguments, **options):
        return json.loads(self.run("--json", *arguments, **options))

    def fails(self, *arguments, code=1, **options):
        """The standard error of a command that must be refused."""
        result = self.attempt(*arguments, **options)
        assert result.code == code, result
        assert result.err.strip()
        return result.err

    def start(self, *arguments, env=None, **options):
        """Start the installed executable."""
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [*([sys.executable, "-m", "beadlog"] if IS_WINDOWS else [BD]), *map(str, arguments)],
            cwd=self.path,
            env=os.environ | self.env | (env or {}),
            **(defaults | options),
        )

    def create(self, title, *flags):
        return self.json("create", title, *flags)["id"]

    def show(self, issue_id):
        return self.json("show", issue_id)[0]

    def ids(self, *arguments):
        return [issue["id"] for issue in self.json(*arguments)]

    def git(self, *arguments):
        return git(self.path, *arguments)

    def open(self, **options):
        return Workspace.open(self.path, actor=self.env.get("BEADS_ACTOR"), **options)


class Team:
    def __init__(self, root):
        self.root = Path(root).resolve()
        self.remote = self.root / "remote.git"
        self.clones = []

    def repository(self, name="project", actor=None):
        """An empty git repository, with no workspace yet."""
        if HAS_GIT:
            git(self.root, "init", "-q", name)
        else:
            (self.root / name).mkdir(parents=True)  # Most tests can do without the repository.
        return Clone(self.root / name, actor)

    def project(self, name="project", actor=None, prefix="t"):
        project = self.repository(name, actor)
        Workspace.init(project.path, prefix=prefix, actor=actor).close()
        return project

    def clone(self, name):
        """A project of the actor `name`, whose origin is the team's bare remote."""
        if not self.remote.exists():
            git(self.root, "init", "-q", "--bare", self.remote)
        clone = self.project(name, actor=name)
        clone.git("remote", "add", "origin", self.remote)
        self.clones.append(clone)
        return clone

    def sync(self):
        """Until every clone has everything."""
        for clone in (*self.clones, *self.clones[-2::-1]):
            clone.run("sync")
