"""Imports bd's JSONL. The file is read and checked first, then stored as one transaction."""

import os
from itertools import chain, islice
from typing import IO

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.follower import no_progress
from beadlog.projections.project import layout
from beadlog.projections.stores import takes_in
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.reports import ImportReport
from beadlog.projections.tracker.rules import import_gaps
from beadlog.projections.tracker.rules.import_records import Contents
from beadlog.projections.tracker.rules.importing import ImportPlan
from beadlog.projections.tracker.session import Session
from beadlog.projections.workspace import Workspace
from beadlog.sync.files.bd_records import parse_records
from beadlog.sync.files.jsonl import read_objects

_CHUNK_ISSUES = 5000


def default_path(workspace: Workspace) -> str:
    name = workspace.config.get("import.path") or layout.EXPORT
    return os.path.join(workspace.location.files_dir, name)


def read_file(path: str | os.PathLike[str]) -> Contents:
    """The records of an export, in any of the forms that `import_file` takes."""
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            return read_stream(file, name)
    except OSError as error:
        hint = "check the path; `bd export -o FILE` makes such a file"
        raise Refusal(f"cannot read {name}: {error.strerror}", hint=hint) from None


def read_stream(file: IO[bytes], name: str) -> Contents:
    return parse_records(read_objects(file, name), name)


@takes_in
def import_file(
    workspace: Workspace,
    path: str | os.PathLike[str] | IO[bytes] | None = None,
    *,
    dry_run: bool = False,
    dedup: bool = False,
    allow_stale: bool = False,
) -> ImportReport:
    """Add a file's issues and memories, all or none. `path` may be an open binary stream.

    `dedup` leaves out new issues whose title an open one has. With `allow_stale`, a record
    replaces an issue even if it is older.
    """
    path = default_path(workspace) if path is None else path
    if isinstance(path, str | os.PathLike):
        source, contents = os.fspath(path), read_file(path)
    else:
        source, contents = "stdin", read_stream(path, "stdin")
    return import_contents(
        workspace, contents, source, dry_run=dry_run, dedup=dedup, allow_stale=allow_stale
    )


@takes_in
def import_contents(
    workspace: Workspace,
    contents: Contents,
    source: str,
    *,
    dry_run: bool = False,
    dedup: bool = False,
    allow_stale: bool = False,
) -> ImportReport:
    """As `import_file`, for records that have been read from `source`."""

    def rehearse(board: Board) -> ImportReport:
        plan = ImportPlan(board, contents, allow_stale=allow_stale, dedup=dedup)
        for _ in plan.steps():
            pass
        return plan.report

    def store(session: Session) -> ImportReport:
        plan = ImportPlan(session.board, contents, allow_stale=allow_stale, dedup=dedup)
        progress = workspace.surroundings.progress if len(plan) > _CHUNK_ISSUES else no_progress
        steps = plan.steps()
        with progress("Importing", len(plan) + 1) as advance:
            while chunk := list(islice(steps, _CHUNK_ISSUES)):
                session.emit(chain.from_iterable(chunk))
                advance(len(chunk))
        return plan.report

    report = workspace.tracker.read(rehearse) if dry_run else workspace.tracker.write(store)
    report.source, report.dry_run = source, dry_run
    for warning in import_gaps.warnings(report):
        workspace.surroundings.warn(warning)
    return report
