"""Fetches and pushes our refs, whatever the remote's own refspecs and options say."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Self

from beadlog.sync.git.errors import refused, unreachable, without_credentials
from beadlog.sync.git.process import Answer, Git
from beadlog.sync.git.refs import COPIES
from beadlog.sync.mailbox import RemoteFailure

HERE = "."
"""This repository itself, into which other clones may push."""
_FETCH = (
    *("fetch", "--verbose", "--progress", "--prune", "--no-prune-tags", "--no-tags", "--refmap="),
    *("--no-write-fetch-head", "--no-recurse-submodules", "--no-filter"),
)
_PUSH = (
    *("push", "--porcelain", "--progress", "--no-verify", "--no-follow-tags", "--no-signed"),
    "--recurse-submodules=no",
)
_LOOSE_FILES = ("objects/??/[0-9a-f]*", f"{COPIES}/**/main", f"{COPIES}/**/main-{'?' * 16}")
_LOST_RACE = (
    r"\[rejected\]|failed to (update ref|lock|delete)|cannot lock ref|incorrect old value"
    r"|reference already exists"
)


class GitRemote:
    def __init__(self, git: Git, git_dir: str, target: str, label: str | None = None) -> None:
        """`target` is a git remote's name, or a URL."""
        self.git = git
        self.git_dir = git_dir
        self.target = target
        self.label = without_credentials(label or target)

    @classmethod
    def in_new_repository(cls, git: Git, target: str, label: str | None = None) -> Self:
        """For use outside any repository: makes a bare one in git's folder, unless it is there."""
        remote = cls(git, git.folder, target, label)
        if not os.path.isdir(os.path.join(git.folder, "objects", "pack")):
            os.makedirs(git.folder, exist_ok=True)
            is_sha256 = any(len(value) == 64 for value in remote.remote_refs().values())
            algorithm = f"--object-format={'sha256' if is_sha256 else 'sha1'}"
            git.local("init", "--quiet", "--bare", "--template=", algorithm)
        return remote

    def fetch(self, folders: Mapping[str, str], *options: str, is_first: bool) -> list[str]:
        """Copy the refs `main*` of each remote folder to a local one, and name the copies."""
        for local in folders.values():
            self._remove_stale_locks(local)
        # A kept pack reports its progress, which a long first download needs to count as alive.
        settings = ("-c", "fetch.unpackLimit=1") if is_first else ()
        refspecs = [f"+{there}/main*:{here}/main*" for there, here in folders.items()]
        arguments = (*settings, *_FETCH, *options, "--", self.target, *refspecs)
        try:
            answer = self._run("fetch from", *arguments)
        except RemoteFailure:
            if not self._remove_empty_files():
                raise
            answer = self._run("fetch from", *arguments)
        # Git's account of the refs saves a process. Should it name none, we ask properly.
        lines = (line for line in answer.err.splitlines() if "[deleted]" not in line)
        named = [m[1] for line in lines if (m := re.match(r" [ +*=t] .* -> (refs/\S+)", line))]
        return named or list(self.local_refs(*folders.values()))

    def push(self, updates: Mapping[str, str], leases: Mapping[str, str] | None = None) -> set[str]:
        """Set refs to commits, or delete them for "". Returns those that lost no race.

        A ref with a lease is overwritten if it still has that value; any other only moves on.
        """
        options = [f"--force-with-lease={ref}:{old}" for ref, old in (leases or {}).items()]
        if self.target == HERE:
            options.append(f"--receive-pack=git -c core.hooksPath={os.devnull} receive-pack")
        is_name = not re.search(r"[=:\\]|^[/.]", self.target)
        settings = ("-c", f"remote.{self.target}.mirror=false") if is_name else ()
        refspecs = [f"{commit}:{ref}" for ref, commit in updates.items()]
        answer = self.git.remote(*settings, *_PUSH, *options, "--", self.target, *refspecs)
        results = re.findall(r"(?m)^(.)\t[^\t:]*:([^\t]+)\t(.*)$", answer.out)
        if answer.code is None or {ref for _, ref, _ in results} != set(updates):
            raise unreachable("push to", self.label, answer, self.git.timeout_s)
        failed = {ref: summary for flag, ref, summary in results if flag == "!"}
        for ref, summary in failed.items():
            is_behind = "non-fast-forward" in summary and not leases
            if not (is_behind or re.search(_LOST_RACE, summary)):
                raise refused(self.label, ref, summary, answer, is_forced=bool(leases))
        return set(updates) - set(failed)

    def remote_refs(self, *patterns: str) -> dict[str, str]:
        answer = self._run("reach", "ls-remote", "--", self.target, *patterns)
        return _by_ref(answer.out)

    def local_refs(self, *folders: str) -> dict[str, str]:
        return _by_ref(
            self.git.local("for-each-ref", "--format=%(objectname) %(refname)", *folders)
        )

    def delete_local_refs(self, refs: Sequence[str]) -> None:
        if refs:
            feed = "".join(f"delete {ref}\n" for ref in refs)
            self.git.local("update-ref", "--stdin", feed=os.fsencode(feed))

    def _run(self, verb: str, *arguments: str) -> Answer:
        answer = self.git.remote(*arguments)
        if answer.code != 0:
            raise unreachable(verb, self.label, answer, self.git.timeout_s)
        return answer

    def _remove_stale_locks(self, folder: str) -> None:
        # Only a sync writes here, one at a time, so a lock is what a killed one left.
        path = os.path.join(self.git_dir, folder)
        with suppress(OSError):
            for name in os.listdir(path):
                if name.endswith(".lock"):
                    os.remove(os.path.join(path, name))

    def _remove_empty_files(self) -> bool:
        """Git fsyncs no loose object or ref, and one that a power cut emptied stops each fetch."""
        from glob import glob

        names = (n for p in _LOOSE_FILES for n in glob(p, root_dir=self.git_dir, recursive=True))
        has_removed = False
        for name in names:
            with suppress(OSError):
                if not os.path.getsize(path := os.path.join(self.git_dir, name)):
                    os.remove(path)
                    has_removed = True
        return has_removed


def _by_ref(listing: str) -> dict[str, str]:
    return {ref: value for value, ref in re.findall(r"(?m)^([0-9a-f]+)\s(\S+)$", listing)}
