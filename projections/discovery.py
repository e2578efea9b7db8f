"""Finds the `.beads` folder that a command is about, without running git."""

import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

from beadlog.eventstore.disk import read_file
from beadlog.eventstore.errors import Refusal

FOLDER = ".beads"
_SIGNS = ("metadata.json", "config.yaml", "log", "dolt", "embeddeddolt")


class NoWorkspace(Refusal):
    def __init__(self, detail: str = "") -> None:
        super().__init__(
            f"no beads database found{detail}",
            hint="run `bd init` to create one, or set BEADS_DIR to an existing .beads folder",
            code="no_beads_directory",
        )


class Checkout(NamedTuple):
    """A git work tree."""

    root: str
    git_dir: str
    common_dir: str

    @property
    def is_linked(self) -> bool:
        return self.git_dir != self.common_dir

    @property
    def shared_beads_dir(self) -> str:
        """Where all worktrees keep their one store: never in one that can be removed."""
        if not self.is_linked:
            return os.path.join(self.root, FOLDER)
        is_in_checkout = os.path.basename(self.common_dir) == ".git"
        home = os.path.dirname(self.common_dir) if is_in_checkout else self.common_dir
        return os.path.join(home, FOLDER)


class Location(NamedTuple):
    beads_dir: str
    start: str
    """The folder from which it was found."""
    redirected_from: str | None = None


def find_checkout(folder: str) -> Checkout | None:
    while True:
        marker = os.path.join(folder, ".git")
        if os.path.isdir(marker):
            return Checkout(folder, marker, marker)
        if (link := _first_line(marker)) and link.startswith("gitdir:"):
            git_dir = os.path.realpath(os.path.join(folder, link[len("gitdir:") :].strip()))
            common = _first_line(os.path.join(git_dir, "commondir")) or "."
            return Checkout(folder, git_dir, os.path.realpath(os.path.join(git_dir, common)))
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)


def is_workspace(beads_dir: str) -> bool:
    if any(os.path.exists(os.path.join(beads_dir, sign)) for sign in _SIGNS):
        return True
    return os.path.isdir(beads_dir) and any(n.endswith(".db") for n in os.listdir(beads_dir))


def named_beads_dir(start: str, environ: Mapping[str, str], database: str | None) -> str | None:
    """The folder that a flag or the environment names, whether or not it exists."""
    if not database and environ.get("BEADS_DIR"):
        return os.path.realpath(os.path.join(start, environ["BEADS_DIR"]))
    database = database or environ.get("BEADS_DB") or environ.get("BD_DB")
    if not database:
        return None
    path = os.path.realpath(os.path.join(start, database))
    if is_workspace(os.path.join(path, FOLDER)):
        return os.path.join(path, FOLDER)
    return path if is_workspace(path) or path.endswith(FOLDER) else os.path.dirname(path)


def find_location(
    start: str, environ: Mapping[str, str], database: str | None, warn: Callable[[str], None]
) -> Location:
    start = os.path.realpath(start)
    if named := named_beads_dir(start, environ, database):
        if location := _try(named, start, warn):
            return location
        raise NoWorkspace(f" at {named}")
    checkout, folder = find_checkout(start), start
    while folder != os.path.dirname(folder):
        beads_dir = os.path.join(folder, FOLDER)
        if checkout and checkout.is_linked:
            beads_dir = _for_worktree(checkout, beads_dir)
        if location := _try(beads_dir, start, warn):
            return location
        if checkout and folder == checkout.root:
            break
        folder = os.path.dirname(folder)
    raise NoWorkspace


def _for_worktree(checkout: Checkout, beads_dir: str) -> str:
    """A worktree's own folder counts only with a redirect or a store; else it is tracked files."""
    if any(os.path.exists(os.path.join(beads_dir, name)) for name in ("redirect", "log")):
        return beads_dir
    within = os.path.relpath(beads_dir, checkout.root)
    shared = os.path.join(os.path.dirname(checkout.shared_beads_dir), within)
    if is_workspace(beads_dir) and not is_workspace(shared):
        os.makedirs(os.path.join(shared, "log"), exist_ok=True)
    return shared


def _try(beads_dir: str, start: str, warn: Callable[[str], None]) -> Location | None:
    if target := _first_line(os.path.join(beads_dir, "redirect")):
        path = os.path.realpath(os.path.join(os.path.dirname(beads_dir), target))
        if is_workspace(path):
            return Location(path, start, beads_dir)
        warn(f"ignoring {beads_dir}{os.sep}redirect: {path} is not a .beads folder")
    return Location(beads_dir, start) if is_workspace(beads_dir) else None


def _first_line(path: str) -> str | None:
    text = os.fsdecode(read_file(path) or b"").lstrip("\ufeff")
    lines = (line.strip() for line in text.splitlines())
    return next((line for line in lines if line and not line.startswith("#")), None)
