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
    dry_run: bool = False
