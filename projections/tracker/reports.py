"""What larger operations tell their callers that they did."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from beadlog.eventstore.event import Change
from beadlog.projections.tracker.fold.model import Bead

_TIES_TOLD = 10


class Tie(NamedTuple):
    """One reason why a bead is needed."""

    bead: Bead
    holder: Bead | None
    """The live bead that rests on it. None if it is needed for its own sake."""
    reason: str
    claimant: str = ""


class Deletion(NamedTuple):
    """What deleting some beads comes to."""

    beads: list[Bead]
    orphans: list[Bead]
    """Beads that stay and depended on one that goes."""
    dependencies_removed: int
    references_updated: int
    changes: list[Change]
    spared: Sequence[Tie] = ()
    """Why each bead stays that would have gone, but for live work."""
    severed: Sequence[Tie] = ()
    """How live work rested on beads that go all the same."""

    @property
    def labels_removed(self) -> int:
        return sum(len(bead.labels) for bead in self.beads)

    def warnings(self) -> list[str]:
        kept = [f"{tie.bead.id} is kept: {tie.reason}" for tie in self.spared]
        lost = [f"deleting {tie.bead.id} although {tie.reason}" for tie in self.severed]
        return _first_of(kept, "are kept for live work") + _first_of(lost, "go though needed")


def _first_of(lines: list[str], rest: str) -> list[str]:
    more = len(lines) - _TIES_TOLD
    return lines if more < 2 else [*lines[:_TIES_TOLD], f"{more} more {rest}"]


class ImportReport(Struct, omit_defaults=True, kw_only=True):
    """What an import did. Its fields are the keys of `bd import --json`."""

    source: str
    created: int
    skipped: int
    """Tombstones, repeats, other kinds of record, and stale, deleted and duplicate issues."""
    updated: int = 0
    unchanged: int = 0
    dedup_skipped: int = 0
    memories: int = 0
    tombstones_skipped: int = 0
    repeats_skipped: int = 0
    ids: list[str] = []
    """Of the issues that were created or updated."""
    updated_issues: list[dict[str, str]] = []
    tie_kept_local_ids: list[str] = []
    stale_skipped_ids: list[str] = []
    deleted_skipped_ids: list[str] = []
    shared_ids: list[str] = []
    """Ids that a different issue has here too. The later of the two gets a suffix."""
    skipped_dependencies: list[str] = []
    dangling_dependencies: list[str] = []
    rebound_dependencies: int = 0
    other_records_skipped: dict[str, int] = {}
    unknown_keys: dict[str, int] = {}
    unknown_statuses: dict[str, int] = {}
    unknown_types: dict[str, int] = {}
    unknown_dependency_types: dict[str, int] = {}
    comments: int = 0
    """How many were added, to new and to known issues."""
    settings: int = 0
    missing_comments: dict[str, int] = {}
    """By id, those that the file counts but does not hold, as in an export of bd 0.62."""
    unknown_projects: dict[str, int] = {}
    """By name, how many issues an `external:` edge to it now blocks."""
    tombstoned_ids: list[str] = []
    """Issues that the file says were deleted, and that stay here."""
    overwritten_issues: list[str] = []
    """Those that lost to a record with their id, but another title and creation time."""
    replaced_memories: list[str] = []
    settings_left: list[str] = []
    dry_run: bool = False
