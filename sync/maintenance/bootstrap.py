"""Fills a new clone's workspace from wherever the project's issues are."""

import os
from contextlib import closing
from typing import Literal, NamedTuple

from beadlog.projections.init import is_initialized, settle_in
from beadlog.projections.project.discovery import NotMovedOver
from beadlog.projections.stores import takes_in
from beadlog.projections.streams import SYNCED_STREAMS
from beadlog.projections.tracker.reports import ImportReport
from beadlog.projections.workspace import Workspace
from beadlog.sync.exchange import sync
from beadlog.sync.git.mailbox import GitMailbox
from beadlog.sync.mailbox import START
from beadlog.sync.remotes import routes
from beadlog.sync.report import Report


class Bootstrap(NamedTuple):
    action: Literal["sync", "restore", "jsonl-import", "init", "none"]
    reason: str
    source: str = ""
    report: Report | None = None
    """What came in from a remote or a backup."""
    imported: ImportReport | None = None


@takes_in
def bootstrap(
    workspace: Workspace,
    remote: str | None = None,
    *,
    dry_run: bool = False,
    use_files: bool = True,
) -> Bootstrap:
    """Take the issues from the remote or else, with `use_files`, a backup or the tracked export.

    It never pushes and never removes anything. The workspace's folder need not exist yet. Raises
    a `Failure` if there is a remote and it cannot be reached.
    """
    from beadlog.sync.backup import backup_file, restore_backup
    from beadlog.sync.files.bd_import import default_path, import_file

    if source := find_data(workspace, remote):
        report = None if dry_run else sync(workspace, remote, push=False)
        return Bootstrap("sync", f"{source} has the project's events", source, report)
    if is_initialized(workspace) and workspace.tracker.read(lambda board: board.size()):
        return Bootstrap("none", "this workspace already has issues")
    if use_files and (backup := backup_file(workspace)) and os.path.isfile(backup):
        report = None if dry_run else restore_backup(workspace)
        return Bootstrap("restore", f"{backup} is a backup", backup, report)
    export = default_path(workspace)
    if use_files and os.path.isfile(export) and os.path.getsize(export):
        imported = None if dry_run else import_file(workspace, export)
        return Bootstrap("jsonl-import", f"{export} is an export", export, imported=imported)
    action: Literal["init", "none"] = "none" if is_initialized(workspace) else "init"
    return Bootstrap(action, "no remote, backup or export has any issues")


def set_up(workspace: Workspace, remote: str | None = None, *, dry_run: bool = False) -> Bootstrap:
    """`bootstrap`, and then whatever of `bd init` is still to do."""
    done = bootstrap(workspace, remote, dry_run=dry_run)
    if done.action == "init" and workspace.location.awaits_moving_over:
        raise NotMovedOver(workspace.location.files_dir)  # An empty log would hide bd's issues.
    if not dry_run:
        settle_in(workspace, None)
    return done


def find_data(workspace: Workspace, remote: str | None = None) -> str | None:
    """The name of the remote, if it has any events. Nothing is fetched or written."""
    for mailbox, _ in routes(workspace, remote):
        with closing(mailbox):
            if isinstance(mailbox, GitMailbox):
                has_data = mailbox.has_data(SYNCED_STREAMS)
            else:
                listings = mailbox.fetch(dict.fromkeys(SYNCED_STREAMS, START))
                has_data = any(listing.names for listing in listings.values())
        if has_data:
            return mailbox.label
    return None
