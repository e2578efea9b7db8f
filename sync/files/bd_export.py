"""Writes bd's JSONL: on request, and after every write if `export.auto` is on."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Iterable
from typing import IO, TYPE_CHECKING, NamedTuple

from beadlog.eventstore.aftermath import aftermath
from beadlog.eventstore.errors import Refusal, StorageFailure
from beadlog.projections.project import layout
from beadlog.projections.values.arguments import listed

if TYPE_CHECKING:
    from beadlog.projections.tracker.board import Board
    from beadlog.projections.tracker.service import Tracker
    from beadlog.projections.workspace import Workspace


_OWN_FILES = ("metadata.json", "config.yaml", layout.MOVED_OVER)


class ExportReport(NamedTuple):
    issues: int
    memories: int


def export_file(
    workspace: Workspace,
    path: str | os.PathLike[str] | IO[bytes],
    *,
    everything: bool = False,
    include_infra: bool = False,
    include_memories: bool | None = None,
    scrub: bool = False,
    exclude_owners: Iterable[str] = (),
    tracker: Tracker | None = None,
) -> ExportReport:
    """Export to a file, whole or not at all, or to an open binary stream.

    `everything` adds templates, wisps, infrastructure issues and memories. What any of
    `exclude_owners` created is left out. `tracker` may be that of a point in history.
    """
    from beadlog.projections.tracker.queries import export

    has_memories = everything if include_memories is None else include_memories
    creators = frozenset(filter(None, listed(exclude_owners)))
    selection = export.Selection(everything, include_infra, has_memories, scrub, creators)

    def fill(draft: IO[bytes]) -> ExportReport:
        def query(board: Board) -> ExportReport:
            draft.seek(0)  # A query may be run again.
            draft.truncate()
            issues = sum(1 for _ in map(draft.write, export.issue_lines(board, selection)))
            draft.writelines(memories := export.memory_lines(board, selection))
            return ExportReport(issues, len(memories))

        return (tracker or workspace.tracker).read(query)

    if not isinstance(path, str | os.PathLike):
        return _through_spool(fill, path)
    try:
        if os.path.isdir(path):  # Windows would call it a matter of permissions.
            raise IsADirectoryError(errno.EISDIR, "Is a directory")
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as device:
                return _through_spool(fill, device)
        return _replace(workspace, os.path.realpath(path), fill)
    except BrokenPipeError:
        raise
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError) as error:
        problem = f"cannot write {os.fspath(path)}: {error.strerror}"
        raise Refusal(problem, hint="name a file in a folder that exists") from None
    except OSError as error:
        error.filename = None
        raise StorageFailure(f"write {os.fspath(path)}", error) from None


def auto_export(workspace: Workspace) -> None:
    """Bring `export.path` up to date if `export.auto` is on. A failure is only a warning."""
    with aftermath("export.auto", workspace.surroundings.warn):
        if workspace.config.is_on("export.auto") and not workspace.read_only:
            from beadlog.sync.files.auto_export import refresh

            refresh(workspace)


def is_inside(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(os.path.join(os.path.realpath(folder), ""))


def _through_spool(fill: Callable[[IO[bytes]], ExportReport], sink: IO[bytes]) -> ExportReport:
    """So that a slow reader of a pipe holds no snapshot open."""
    import shutil
    import tempfile

    with tempfile.SpooledTemporaryFile(64 << 20) as spool:
        report = fill(spool)
        spool.seek(0)
        shutil.copyfileobj(spool, sink)
    return report


def _replace(
    workspace: Workspace, path: str, fill: Callable[[IO[bytes]], ExportReport]
) -> ExportReport:
    if is_inside(path, os.path.join(workspace.beads_dir, layout.LOG)):
        raise Refusal(f"cannot export into the log's folder: {path}", hint="choose another file")
    disk, (folder, name) = workspace.surroundings.disk, os.path.split(path)
    if name in _OWN_FILES and folder == os.path.realpath(workspace.location.files_dir):
        raise Refusal(f"cannot export over the workspace's {name}", hint="choose another file")
    mode = os.stat(path).st_mode & 0o777 | 0o200 if os.path.exists(path) else None
    with disk.replacing(path, mode=mode) as file:
        return fill(file)
