"""What larger operations tell their callers that they did."""

from msgspec import Struct

from beadlog.projections.tracker.rules.deletion import Deletion

__all__ = ["Deletion", "ImportReport"]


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
