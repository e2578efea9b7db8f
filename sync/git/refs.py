"""Under which refs a workspace's streams lie."""

import os
import re
from typing import NamedTuple

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import digest
from beadlog.projections.project.config import Config
from beadlog.projections.project.discovery import Location, find_checkout

REF_PREFIX = "refs/beads"
BRANCH_PREFIX = "refs/heads/beads"
COPIES = "refs/beads-remotes"
"""Where a repository keeps what it fetched."""


class RefNames(NamedTuple):
    read: tuple[str, ...] = (REF_PREFIX, BRANCH_PREFIX)
    """The prefixes whose union is the mailbox."""
    written: str | None = None
    """If None, the last of those under which the remote has anything, or else the first."""

    def key_for(self, remote: str) -> str:
        """What names a remote in our own refs and files."""
        if self.read == RefNames().read and re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,40}", remote):
            return remote
        return "_" + digest(os.fsencode(f"{remote} {self.read[0]}")).hex()[:16]


def ref_names(location: Location, config: Config) -> RefNames:
    scope = _scope(location)
    usual = (REF_PREFIX + scope, BRANCH_PREFIX + scope)
    if not (given := config.get("sync.ref-prefix")):
        return RefNames(usual)
    prefix = given.rstrip("/")
    prefix = BRANCH_PREFIX if prefix == "refs/heads" else prefix
    if not re.fullmatch(r"refs(/[A-Za-z0-9_][A-Za-z0-9_-]*)+", prefix):
        raise Refusal(
            f"sync.ref-prefix is {given!r}, which is not a folder of git refs",
            hint=f"use {REF_PREFIX}, or {BRANCH_PREFIX} for a host that takes only branches",
        )
    if prefix in (REF_PREFIX, BRANCH_PREFIX):
        return RefNames(usual, prefix + scope)
    return RefNames((prefix,), prefix)


def is_spill(ref: str) -> bool:
    return bool(re.search(r"/main-[0-9a-f]{16}$", ref))


def _scope(location: Location) -> str:
    """A project in a subfolder has refs of its own, or a monorepo's trackers would merge."""
    project = os.path.dirname(location.files_dir)
    checkout = find_checkout(project)
    if checkout is None or project == checkout.root or project.startswith(checkout.common_dir):
        return ""
    within = os.path.relpath(project, checkout.root).replace(os.sep, "/")
    return "/in-" + digest(os.fsencode(within)).hex()[:12]
