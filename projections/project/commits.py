"""Commits and their diffs, the same whatever the user's config or the repository's attributes."""

import re
from collections.abc import Mapping
from functools import cached_property
from subprocess import DEVNULL, PIPE, Popen
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from beadlog.eventstore.errors import Refusal
from beadlog.projections.project.git import ask_git, run_git

BINARY_BYTES_SHOWN = 64 * 1024
_TRUNKS = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_DIFF = (
    "-c",
    "core.quotePath=false",
    "-c",
    "diff.suppressBlankEmpty=false",
    "diff-tree",
    "--patch",
    "--unified=3",
    "--full-index",
    "--no-renames",
    "--diff-algorithm=myers",
    "--indent-heuristic",
    "--ignore-submodules=none",
    # Whoever wrote the commit also wrote its .gitattributes, which could hide a file's changes.
    "--text",
    "--no-textconv",
    "--no-ext-diff",
)


class Commit(NamedTuple):
    commit: str
    tree: str
    base: str
    """The commit that its diff starts from. Empty if it starts from nothing."""


class Commits:
    def __init__(self, folder: str, environ: Mapping[str, str]) -> None:
        self._folder = folder
        self._environ = {**environ, "GIT_NO_REPLACE_OBJECTS": "1", "GIT_DIFF_OPTS": ""}

    def change(self, revision: str, base: str | None = None) -> Commit:
        """By default it starts where it left the main branch, or else at its parent."""
        commit = self.resolve(revision)
        start = self._fork_point(commit) if base is None else self.left_at(commit, base)
        return Commit(commit, self.tree_of(commit), start)

    def resolve(self, revision: str) -> str:
        is_word = revision.isprintable() and not revision.startswith(("-", "^"))
        if is_word and (commit := self._find(revision)):
            return commit
        raise Refusal(
            f"{revision[:80]!r} is not a commit in {self._top}",
            hint="give a branch, a tag or a hash; `git fetch` brings other clones' commits",
        )

    def tree_of(self, commit: str) -> str:
        return run_git(self._top, self._environ, "rev-parse", f"{commit}^{{tree}}")

    def has(self, commit: str) -> bool:
        return re.fullmatch("[0-9a-f]{40,64}", commit) is not None and bool(self._find(commit))

    def is_ancestor(self, earlier: str, later: str) -> bool:
        return self.has(earlier) and self._ask("merge-base", earlier, later) == earlier

    def left_at(self, commit: str, base: str) -> str:
        """Where a commit left a branch, and so where the change that a merge makes starts."""
        return self._ask("merge-base", commit, self.resolve(base)) or ""

    def diff(self, change: Commit, limit_bytes: int) -> str:
        """Bytes that are not UTF-8 read as `\\xe9`. Git is stopped once the limit is passed."""
        start = change.base or run_git(self._top, self._environ, "hash-object", "-ttree", "--stdin")
        command = ["git", "-C", self._top, *_DIFF, start, change.tree]
        # As bytes, because a text pipe would turn a carriage return into a line feed.
        with (
            TemporaryFile() as errors,
            Popen(command, stdin=DEVNULL, stdout=PIPE, stderr=errors, env=self._environ) as git,
        ):
            assert git.stdout is not None
            patch = _readable(git.stdout, limit_bytes)
            if git.wait():
                errors.seek(0)
                reason = errors.readline().decode(errors="replace").strip()
                raise Refusal(f"git diff failed: {reason}", hint="`git fetch --unshallow` may help")
        return patch.decode(errors="backslashreplace")

    @cached_property
    def _top(self) -> str:
        """In a subfolder, a diff would leave out the rest."""
        return run_git(self._folder, self._environ, "rev-parse", "--show-toplevel")

    def _fork_point(self, commit: str) -> str:
        trunk = next(filter(None, map(self._find, _TRUNKS)), None)
        fork = self._ask("merge-base", commit, trunk) if trunk else None
        return fork if fork and fork != commit else self._find(f"{commit}^") or ""

    def _find(self, revision: str) -> str | None:
        return self._ask("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")

    def _ask(self, *arguments: str) -> str | None:
        return ask_git(self._top, self._environ, *arguments)


def _readable(source: IO[bytes], limit_bytes: int) -> bytearray:
    """A diff without the content of large binary files, of which little is ever in memory."""
    patch, file_start = bytearray(), 0
    starts_line, is_binary, is_left_out = True, False, False
    while piece := source.readline(BINARY_BYTES_SHOWN):
        if starts_line and piece.startswith(b"diff --git "):
            file_start, is_binary, is_left_out = len(patch), False, False
        elif starts_line and piece.startswith(b"@@ "):
            # The name of the function after a hunk's range depends on attributes and git's version.
            piece = piece[: piece.index(b" @@") + 3] + b"\n"
        starts_line = piece.endswith(b"\n")
        if is_left_out:
            continue
        patch += piece
        is_binary = is_binary or b"\0" in piece
        if is_binary and len(patch) - file_start > BINARY_BYTES_SHOWN:
            patch[patch.index(b"\n@@ ", file_start) :] = b"\nBinary content is left out.\n"
            is_left_out = True
        # The present file may yet turn out to be binary.
        if len(patch) > limit_bytes + BINARY_BYTES_SHOWN:
            raise Refusal(
                f"the diff is over the limit of {limit_bytes >> 20} MiB",
                hint="submit the work in smaller parts, or check that --base is the right branch",
            )
    return patch
