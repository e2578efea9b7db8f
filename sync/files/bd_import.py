"""Imports bd's JSONL. The file is read and checked first, then stored as one transaction."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import IO, cast

from beadlog.eventstore.aftermath import aftermath
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Change
from beadlog.eventstore.follower import Progress, no_progress
from beadlog.projections.project import layout
from beadlog.projections.stores import takes_in
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.reports import ImportReport
from beadlog.projections.tracker.rules import import_gaps
from beadlog.projections.tracker.rules.import_records import Contents
from beadlog.projections.tracker.rules.importing import ImportPlan, suffixed_uids
from beadlog.projections.tracker.session import Session
from beadlog.projections.workspace import Workspace
from beadlog.sync.files.bd_records import read_records
from beadlog.sync.files.record_spool import has_overflowed

QUEUED_ISSUES = 2000
"""A server keeps a writer's place in its queue for a few seconds, which is enough for this many."""
_CHUNK_CHANGES, _CHUNK_CHARACTERS = 2000, 8 << 20
_LONG_READ_BYTES = 4 << 20


def default_path(workspace: Workspace) -> str:
    name = workspace.config.get("import.path") or layout.EXPORT
    return os.path.join(workspace.location.files_dir, name)


def read_file(path: str | os.PathLike[str], progress: Progress = no_progress) -> Contents:
    """The records of an export, in any of the forms that `import_file` takes."""
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            return read_stream(file, name, progress)
    except OSError as error:
        hint = "check the path; `bd export -o FILE` makes such a file"
        raise Refusal(f"cannot read {name}: {error.strerror}", hint=hint) from None


def read_stream(file: IO[bytes], name: str, progress: Progress = no_progress) -> Contents:
    size = 0
    with suppress(OSError, ValueError, AttributeError):
        size = os.fstat(file.fileno()).st_size
    with (progress if size > _LONG_READ_BYTES else no_progress)("Reading", size) as advance:
        return read_records(cast("IO[bytes]", _Metered(file, advance)), name)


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
    progress = workspace.surroundings.progress
    if isinstance(path, str | os.PathLike):
        source, contents = os.fspath(path), read_file(path, progress)
    else:
        source, contents = "stdin", read_stream(path, "stdin", progress)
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
        with progress("Comparing", len(plan) + 1) as advance:
            for _, steps in _chunks(plan.steps()):
                advance(steps)
        return plan.report

    def store(session: Session) -> tuple[ImportPlan, set[bytes]]:
        plan = ImportPlan(session.board, contents, allow_stale=allow_stale, dedup=dedup)
        with progress("Importing", len(plan) + 1) as advance:
            for changes, steps in _chunks(plan.steps()):
                session.emit(changes)
                advance(steps)
        return plan, suffixed_uids(session.board)

    tracker, outside = workspace.tracker, workspace.surroundings
    is_long = len(contents.issues) > QUEUED_ISSUES
    progress = outside.progress if is_long else no_progress
    if dry_run:
        report = tracker.read(rehearse)
    elif has_overflowed(contents.issues) or (is_long and tracker.access.is_confirming):
        plan, known = tracker.write_bulk(store)
        report = plan.report
        with aftermath("looking for shared ids", outside.warn):
            if shared := tracker.read(lambda board: plan.note_namesakes(board, known)):
                outside.warn(import_gaps.namesake_warning(shared))
    else:
        report = tracker.write(store)[0].report  # Quicker, and over in about a second.
    report.source, report.dry_run = source, dry_run
    for warning in (*contents.dropped, *import_gaps.warnings(report)):
        outside.warn(warning)
    return report


def _chunks(steps: Iterable[list[Change]]) -> Iterator[tuple[list[Change], int]]:
    """As many changes at a time as are worth holding in memory, with the steps that they make."""
    chunk: list[Change] = []
    count = size = 0
    for step in steps:
        chunk += step
        count += 1
        for change in step:
            size += sum(map(len, change.text.values())) if change.text else 0
        if max(count, len(chunk)) >= _CHUNK_CHANGES or size >= _CHUNK_CHARACTERS:
            yield chunk, count
            chunk, count, size = [], 0, 0
    yield chunk, count


class _Metered:
    """A stream that tells how much of it has been read."""

    def __init__(self, file: IO[bytes], advance: Callable[[int], None]) -> None:
        self._file, self._advance = file, advance

    def read(self, size: int) -> bytes:
        data = self._file.read(size)
        self._advance(len(data))
        return data
