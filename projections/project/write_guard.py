"""What comes before every write: may it happen, and is the log safe from git's housekeeping?"""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress

from beadlog.eventstore.disk import Disk
from beadlog.eventstore.errors import Refusal, StorageFailure
from beadlog.projections.project import layout
from beadlog.projections.project.checkouts import Checkout, find_checkout
from beadlog.projections.project.discovery import Location

FREEZE_FILE = "MIGRATION-FREEZE"


class ReadOnly(Refusal):
    def __init__(self, operation: str = "write") -> None:
        super().__init__(
            f"operation '{operation}' is not allowed in read-only mode",
            hint="leave out --readonly",
            code="read_only",
        )


class Frozen(Refusal):
    exit_code = 14

    def __init__(self, marker: str) -> None:
        super().__init__(
            f"writes are frozen for a migration by {marker}",
            hint="remove that file when the migration is over; reading still works",
            code="migration_freeze",
        )


def refuse_unless_writable(
    location: Location, environ: Mapping[str, str], *, read_only: bool
) -> None:
    if read_only:
        raise ReadOnly
    if marker := freeze_marker(location, environ):
        raise Frozen(marker)


def freeze_marker(location: Location, environ: Mapping[str, str]) -> str | None:
    """If the variable names a marker, no other counts."""
    if named := environ.get("BD_MIGRATION_FREEZE_FILE"):
        return named if os.path.exists(named) else None
    seen = set()
    for folder in (location.beads_dir, location.files_dir, location.start):
        while folder not in seen:
            seen.add(folder)
            if os.path.isfile(marker := os.path.join(folder, FREEZE_FILE)):
                return marker
            folder = os.path.dirname(folder)
    return None


def prepare_store(location: Location, disk: Disk) -> None:
    """Make the log's folder, where `git add`, `git clean` and `git stash` will pass it by."""
    if checkout := find_checkout(os.path.dirname(location.files_dir)):
        with suppress(OSError):
            # bd's own .gitignore, or none after a clean, would let `git add -A` reach the log.
            layout.exclude_from_git(checkout.common_dir, ignore_patterns(location))
            _signpost(location, checkout)
    log = os.path.join(location.beads_dir, layout.LOG)
    try:
        disk.make_folder(log)
        layout.shield(log)
    except OSError as error:
        raise StorageFailure("create the log", error) from None
    with suppress(OSError):
        layout.shield(os.path.join(location.beads_dir, layout.CACHE))


def shield_rebuilt_cache(location: Location) -> None:
    """A read may have made the cache anew; a stash would take it, and then fail to pop."""
    cache = os.path.join(location.beads_dir, layout.CACHE)
    if location.has_log and os.path.isdir(cache):
        with suppress(OSError):
            layout.shield(cache)


def ignore_patterns(location: Location) -> list[str]:
    return [f"**/{os.path.basename(location.files_dir)}{entry}" for entry in layout.UNTRACKED]


def _signpost(location: Location, checkout: Checkout) -> None:
    """If git's folder has moved out from beside the log, tell the other worktrees where it is."""
    if checkout.is_linked or checkout.home == checkout.root:
        return
    if (within := os.path.relpath(location.beads_dir, checkout.root)).startswith(os.pardir):
        return
    shared = os.path.join(checkout.home, within)
    if location.tracked_dir is None and not location.beads_dir.startswith(checkout.home + os.sep):
        os.makedirs(shared, exist_ok=True)
        with open(os.path.join(shared, "redirect"), "wb") as file:
            file.write(os.fsencode(location.beads_dir) + b"\n")
