"""Makes, lists and removes git worktrees. They share the store, so none needs any setup."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from beadlog.eventstore.errors import Refusal
from beadlog.projections.project import layout
from beadlog.projections.project.checkouts import FOLDER, Checkout, find_checkout, first_line
from beadlog.projections.project.git import ask_git, run_git


class Worktree(TypedDict):
    name: str
    path: str
    branch: str
    """Empty if HEAD is detached."""
    is_main: bool
    beads_state: str
    """`shared`, `redirect`, `local` (a log of its own) or `none`."""


class Worktrees:
    """Those of the repository round a folder, from which relative paths are taken too."""

    def __init__(self, folder: str, environ: Mapping[str, str]) -> None:
        folder = os.path.realpath(folder)
        checkout = find_checkout(folder)
        if checkout is None:
            raise Refusal("not in a git repository", hint="run this in the project's checkout")
        self._checkout: Checkout = checkout
        self._folder, self._environ = folder, environ

    def entries(self) -> list[Worktree]:
        """The main one first."""
        found: list[Worktree] = []
        for block in self._git("worktree", "list", "--porcelain").strip().split("\n\n"):
            facts = dict(line.partition(" ")[::2] for line in block.split("\n"))
            path = os.path.normpath(facts["worktree"])
            found.append(
                Worktree(
                    name=os.path.basename(path),
                    path=path,
                    branch=facts.get("branch", "").removeprefix("refs/heads/"),
                    is_main=not found,
                    beads_state=self._beads_state(path),
                )
            )
        return found

    def describe_current(self) -> dict[str, Any]:
        if not self._checkout.is_linked:
            return {"is_worktree": False}
        root = self._checkout.root
        return {
            "is_worktree": True,
            "path": root,
            "name": os.path.basename(root),
            "branch": self._git("branch", "--show-current"),
            "main_repo": self._checkout.home,
            "beads_redirected": self._beads_state(root) == "redirect",
        }

    def create(self, name: str, branch: str | None = None) -> dict[str, str]:
        """On the branch of that name, which is made if need be. Gives `path` and `branch`."""
        path = os.path.realpath(os.path.join(self._folder, name))
        if os.path.lexists(path) or not path.isprintable():
            problem = "already exists" if path.isprintable() else "has a control character"
            raise Refusal(f"the path {path} {problem}", hint="choose another name")
        branch = branch or os.path.basename(path)
        if branch.startswith("-") or self._ask("check-ref-format", f"refs/heads/{branch}") is None:
            raise Refusal(f"invalid branch name {branch!r}", hint="name one with --branch")
        if self._ask("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}"):
            self._change("add", "--quiet", path, branch)
        else:
            self._change("add", "--quiet", "-b", branch, path)
        if pattern := _ignore_pattern(path):
            layout.exclude_from_git(self._checkout.common_dir, [pattern])
        return {"path": path, "branch": branch}

    def remove(self, name: str, *, force: bool = False) -> str:
        """By path or name; its branch stays. `force` gives up uncommitted and unbranched work."""
        worktree = self._find(name)
        path = worktree["path"]
        if worktree["is_main"]:
            raise Refusal(f"{path} is the main checkout", hint="name a linked worktree")
        if log := next(Path(path).glob(f"**/{FOLDER}/{layout.LOG}"), None):
            raise Refusal(
                f"{log} is a log of its own, which would be deleted with the worktree",
                hint="`bd sync` there, and move that folder away",
            )
        unbranched = ("rev-list", "-1", "HEAD", "--not", "--branches", "--tags", "--remotes")
        if not force and ask_git(path, self._environ, *unbranched):
            raise Refusal(f"{path} has commits on no branch", hint="make a branch, or give --force")
        self._change("remove", *(["--force"] if force else []), path)
        if pattern := _ignore_pattern(path):
            layout.stop_excluding(self._checkout.common_dir, pattern)
        return path

    def _find(self, name: str) -> Worktree:
        path, entries = os.path.realpath(os.path.join(self._folder, name)), self.entries()
        found = [each for each in entries if os.path.realpath(each["path"]) == path]
        found = found or [each for each in entries if each["name"] == name]
        if len(found) != 1:
            problem = "names several worktrees" if found else "is no worktree"
            raise Refusal(f"{name} {problem}", hint="give a path from `bd worktree list`")
        return found[0]

    def _beads_state(self, path: str) -> str:
        own, shared = os.path.join(path, FOLDER), self._checkout.shared_beads_dir
        if first_line(os.path.join(own, "redirect")):
            return "redirect"
        has_log = os.path.isdir(os.path.join(own, layout.LOG))
        if has_log and os.path.realpath(own) != os.path.realpath(shared):
            return "local"
        return "shared" if os.path.isdir(shared) else "none"

    def _change(self, *arguments: str) -> None:
        try:
            self._git("worktree", *arguments)
        except Refusal as refusal:
            raise Refusal(refusal.message, hint="`bd worktree list` shows them") from None

    def _git(self, *arguments: str) -> str:
        return run_git(self._folder, self._environ, *arguments)

    def _ask(self, *arguments: str) -> str | None:
        return ask_git(self._folder, self._environ, *arguments)


def _ignore_pattern(path: str) -> str | None:
    """For a worktree inside a checkout, which `git add -A` would take for a submodule."""
    if (outer := find_checkout(os.path.dirname(path))) is None:
        return None
    within = Path(path).relative_to(outer.root).as_posix()
    return "/" + re.sub(r"[][*?\\]", r"\\\g<0>", within) + "/"
