"""Fetches and pushes our refs, whatever the remote's own refspecs and options say."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Self

from beadlog.sync.git.errors import refused, unreachable, without_credentials
from beadlog.sync.git.hooks import NO_HOOKS
from beadlog.sync.git.process import LITTLE_MEMORY, Answer, Git
from beadlog.sync.git.refs import COPIES
from beadlog.sync.git.version import checked_version

HERE = "."
"""This repository itself, into which other clones may push."""
_FETCH = (
    "fetch",
    "--verbose",
    "--progress",
    "--prune",
    "--no-prune-tags",
    "--no-tags",
    "--refmap=",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--no-filter",
)
_PUSH = (
    "push",
    "--porcelain",
    "--progress",
    "--no-verify",
    "--no-follow-tags",
    "--no-signed",
    "--recurse-submodules=no",
)
# Only a pack that is kept reports its progress, which a long download needs to count as alive.
_KEEP_PACK = ("-c", "fetch.unpackLimit=1")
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
        self.is_served_here = False
        """Whether it is a path, for which we start the git that sends its objects."""

    @classmethod
    def in_new_repository(
        cls, git: Git, target: str, label: str | None = None, git_dir: str | None = None
    ) -> Self:
        """Makes a bare repository at `git_dir`, or else in git's folder, unless it is there."""
        remote = cls(git, git_dir or git.folder, target, label)
        # With safe.bareRepository=explicit, git does not look for it.
        git.options += [f"--git-dir={remote.git_dir}"]
        if not os.path.isdir(os.path.join(remote.git_dir, "objects", "pack")):
            os.makedirs(remote.git_dir, exist_ok=True)
            checked_version(git)
            algorithm = f"--object-format={remote._object_format()}"
            git.local("init", "--quiet", "--bare", "--template=", algorithm)
        return remote

    def fetch(
        self, folders: Mapping[str, str], *options: str, is_first: bool, is_again: bool = False
    ) -> list[str]:
        """Copy the refs `main*` of each remote folder to a local one, and name the copies.

        With `is_again`, the remote is not told what this repository has.
        """
        for local in folders.values():
            self._remove_stale_locks(local)
        settings = ("-c", "fetch.negotiationAlgorithm=noop") if is_again else ()
        refspecs = [f"+{there}/main*:{here}/main*" for there, here in folders.items()]
        if self.is_served_here:
            options += (f"--upload-pack=git -c {' -c '.join(LITTLE_MEMORY)} upload-pack",)
        arguments = (*settings, *_FETCH, *options, "--", self.target, *refspecs)
        # A pack for each sync would soon make git repack the user's whole repository.
        answer = self.git.remote(*(_KEEP_PACK if is_first else ()), *arguments)
        was_unpacking = answer.code is None and "git unpack-objects" in answer.err
        if was_unpacking or (answer.code != 0 and self._remove_empty_files()):
            answer = self.git.remote(*_KEEP_PACK, *arguments)
        self._checked("fetch from", answer)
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
            options.append(f"--receive-pack=git -c {' -c '.join(NO_HOOKS)} receive-pack")
        is_name = not re.search(r"[=:\\]|^[/.]", self.target)
        settings = ("-c", f"remote.{self.target}.mirror=false") if is_name else ()
        refspecs = [f"{commit}:{ref}" for ref, commit in updates.items()]
        answer = self.git.remote(*settings, *_PUSH, *options, "--", self.target, *refspecs)
        results = re.findall(r"(?m)^(.)\t[^\t:]*:([^\t]+)\t(.*)$", answer.out)
        # The host had let us in, and then turned down what we sent.
        if forbidden := re.search(r"RPC failed; HTTP 403", answer.err):
            first = next(iter(updates))
            raise refused(self.label, first, forbidden[0], answer, is_forced=bool(leases))
        if answer.code is None or {ref for _, ref, _ in results} != set(updates):
            raise unreachable("push to", self.label, answer, self.git.timeout_s)
        failed = {ref: summary for flag, ref, summary in results if flag == "!"}
        for ref, summary in failed.items():
            is_behind = "non-fast-forward" in summary and not leases
            if not (is_behind or re.search(_LOST_RACE, summary)):
                raise refused(self.label, ref, summary, answer, is_forced=bool(leases))
        return set(updates) - set(failed)

    def remote_refs(self, *patterns: str) -> dict[str, str]:
        answer = self.git.remote("ls-remote", "--", self.target, *patterns)
        return _by_ref(self._checked("reach", answer).out)

    def local_refs(self, *folders: str) -> dict[str, str]:
        return _by_ref(
            self.git.local("for-each-ref", "--format=%(objectname) %(refname)", *folders)
        )

    def delete_local_refs(self, refs: Sequence[str]) -> None:
        if refs:
            feed = "".join(f"delete {ref}\n" for ref in refs)
            self.git.local("update-ref", "--stdin", feed=[os.fsencode(feed)])

    def _object_format(self) -> str:
        """From the remote's greeting, since an empty one has no hash to tell it by."""
        answer = self.git.remote("ls-remote", "--", self.target, "HEAD", shows_packets=True)
        return "sha256" if "object-format=sha256" in self._checked("reach", answer).err else "sha1"

    def _checked(self, verb: str, answer: Answer) -> Answer:
        if answer.code != 0:
            checked_version(self.git)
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
