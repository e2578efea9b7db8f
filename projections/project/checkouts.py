"""Finds the git work tree round a folder, in any layout, from its files."""

import os
import re

from msgspec import Struct

from beadlog.eventstore.disk import read_file
from beadlog.projections.project.textfiles import encoding_of

FOLDER = ".beads"


class Checkout(Struct, frozen=True):
    """A git work tree."""

    root: str
    git_dir: str
    common_dir: str

    @property
    def is_linked(self) -> bool:
        return self.git_dir != self.common_dir

    @property
    def home(self) -> str:
        """The one folder that every worktree can find, and that outlives each of them.

        That is the main checkout if git's own folder is in it, and otherwise git's own folder.
        """
        if os.path.basename(self.common_dir) == ".git":
            return os.path.dirname(self.common_dir)
        return _submodule_home(self.common_dir) or self.common_dir

    @property
    def shared_beads_dir(self) -> str:
        return os.path.join(self.home, FOLDER)

    @property
    def is_writable(self) -> bool:
        return os.access(self.common_dir, os.W_OK)

    @property
    def has_stash(self) -> bool:
        if os.path.isdir(os.path.join(self.common_dir, "reftable")):
            from beadlog.projections.project.git import ask_git

            question = (f"--git-dir={self.common_dir}", "rev-parse", "--verify", "refs/stash")
            return ask_git(self.root, os.environ, *question) is not None
        return os.path.exists(os.path.join(self.common_dir, "logs", "refs", "stash"))


def find_checkout(folder: str) -> Checkout | None:
    while True:
        marker = os.path.join(folder, ".git")
        if os.path.isdir(marker):
            # Sandboxes leave empty ones, which git passes over too.
            if os.path.lexists(os.path.join(marker, "HEAD")) and not _is_shield(folder):
                git_dir = os.path.realpath(marker) if os.path.islink(marker) else marker
                return Checkout(folder, git_dir, git_dir)
        elif (link := first_line(marker)) and link.startswith("gitdir:"):
            git_dir = os.path.realpath(os.path.join(folder, link[len("gitdir:") :].strip()))
            common = first_line(os.path.join(git_dir, "commondir")) or "."
            return Checkout(folder, git_dir, os.path.realpath(os.path.join(git_dir, common)))
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)


def first_line(path: str) -> str | None:
    """The first that is neither blank nor a comment."""
    data = read_file(path) or b""
    encoding = encoding_of(data)
    text = os.fsdecode(data) if encoding == "utf-8" else data.decode(encoding, "replace")
    # A crash can leave zeros, which no path may hold.
    lines = (line.strip() for line in text.replace("\0", "\ufffd").splitlines())
    return next((line for line in lines if line and not line.startswith("#")), None)


def _is_shield(folder: str) -> bool:
    parent, name = os.path.split(folder)
    return name in ("log", "cache") and os.path.basename(parent) == FOLDER


def _submodule_home(git_dir: str) -> str | None:
    # Each worktree of a superproject clones its submodules anew, and takes them with it.
    path = git_dir.replace(os.sep, "/")
    for match in re.finditer(r"(/worktrees/[^/]+)?/modules/", path):
        above = git_dir[: match.start()]
        if os.path.isfile(os.path.join(above, "HEAD")):
            return os.path.join(above, "beadlog", "modules", *path[match.end() :].split("/"))
    return None
