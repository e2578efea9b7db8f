"""Keeps the automatic export fresh, for viewers that read it and never run `bd`.

A small store is exported at once. A large one is exported by a process in the background, at most
once in `export.interval`, so that no write waits for it and the last write is not left out.
"""

import os
import sys
import time
from contextlib import suppress

from beadlog.eventstore.disk import read_file
from beadlog.eventstore.errors import Failure, Refusal
from beadlog.eventstore.lock import is_held, locked
from beadlog.projections.project import layout
from beadlog.projections.project.discovery import Location
from beadlog.projections.streams import TRACKER
from beadlog.projections.tracker.board import Board
from beadlog.projections.workspace import Workspace
from beadlog.sync.files.bd_export import export_file, is_inside

AT_ONCE_ISSUES = 2000
_WAITING, _WRITING, _STAMP = "export-waiting", "export-writing", "export-stamp"
_REDACTIONS = "export-redactions"


def export_path(workspace: Workspace) -> str:
    setting = workspace.config.get("export.path") or layout.EXPORT
    path = os.path.realpath(os.path.join(workspace.location.files_dir, setting))
    # config.yaml comes with a clone, so it must not be able to aim a write anywhere it likes.
    project = os.path.realpath(os.path.dirname(workspace.location.files_dir))
    is_ours = is_inside(path, project) or is_inside(path, workspace.location.files_dir)
    if not is_ours or ".git" in os.path.relpath(path, project).lower().split(os.sep):
        raise Refusal(
            f"export.path {setting} is not among the project's files",
            hint="set it to a path inside the project",
        )
    return path


def flush(workspace: Workspace) -> str:
    """Write `export.path` now, even if `export.auto` is off. Gives the path."""
    path = export_path(workspace)
    os.makedirs(_cached(workspace, ""), exist_ok=True)
    _write(workspace, path)
    return path


def refresh(workspace: Workspace) -> None:
    path = export_path(workspace)
    os.makedirs(_cached(workspace, ""), exist_ok=True)
    size, redactions = workspace.tracker.read(_size_and_redactions)
    # Redacted text must not stay in the file until the next interval.
    is_urgent = redactions != (read_file(_cached(workspace, _REDACTIONS)) or b"0")
    if size <= AT_ONCE_ISSUES or is_urgent:
        _write(workspace, path)
        if is_urgent:
            with open(_cached(workspace, _REDACTIONS), "wb") as file:
                file.write(redactions)
    elif not is_held(_cached(workspace, _WAITING)):
        import subprocess

        _refuse_to_lose(workspace, path)
        folders = (workspace.beads_dir, workspace.location.files_dir)
        command = [sys.executable, "-P", "-m", __name__, *folders, str(_wait_s(workspace))]
        quiet = subprocess.DEVNULL
        subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


def _size_and_redactions(board: Board) -> tuple[int, bytes]:
    return board.size(), b"%d" % sum(1 for _ in board.view.redactions[TRACKER].keys())  # noqa: SIM118


def _write(workspace: Workspace, path: str) -> None:
    # Under a lock, so that an older snapshot never replaces a newer one.
    with locked(_cached(workspace, _WRITING), workspace.surroundings.lock_timeout_s):
        _refuse_to_lose(workspace, path)
        export_file(workspace, path)
        with open(_cached(workspace, _STAMP), "wb") as file:
            file.write(_stamp(path))


def _refuse_to_lose(workspace: Workspace, path: str) -> None:
    """A file that git brought may be the only copy of issues that this clone has not imported."""
    if not os.path.exists(path) or read_file(_cached(workspace, _STAMP)) == _stamp(path):
        return
    from beadlog.projections.tracker.rules.import_match import match_all
    from beadlog.sync.files import bd_import

    try:
        records = bd_import.read_file(path).issues
    except Refusal as refusal:
        hint = "it was not replaced; fix and import it, or remove it"
        raise Refusal(refusal.message, hint=hint) from None
    matches = workspace.tracker.read(lambda board: match_all(board, records))
    if absent := sum(not match.is_stored for match in matches):
        raise Refusal(
            f"{path} has {absent} issue(s) that this clone lacks, so it was not replaced",
            hint="`bd sync` or `bd import` brings them in",
        )


def _wait_s(workspace: Workspace) -> float:
    """What is left of the interval since the last export."""
    from beadlog.projections.values.durations import parse_duration_ns

    setting = workspace.config.get("export.interval") or "60s"
    interval = parse_duration_ns(setting, "export.interval") / 1e9
    try:
        age = time.time() - os.stat(_cached(workspace, _STAMP)).st_mtime
    except OSError:
        return 0
    return min(interval, max(interval - age, 0))


def _cached(workspace: Workspace, name: str) -> str:
    return os.path.join(workspace.beads_dir, layout.CACHE, name)


def _stamp(path: str) -> bytes:
    status = os.stat(path)
    return b"%d %d %d" % (status.st_ino, status.st_size, status.st_mtime_ns)


def _export_later(beads_dir: str, files_dir: str, wait_s: float) -> None:
    location = Location(beads_dir, files_dir, tracked_dir=files_dir)
    with suppress(Failure, OSError), Workspace(location) as workspace:
        # Whoever finds this lock held can rely on a snapshot that is taken after its write.
        with locked(_cached(workspace, _WAITING), 1):
            time.sleep(wait_s)
        if workspace.config.is_on("export.auto"):
            _write(workspace, export_path(workspace))


if __name__ == "__main__":
    _export_later(sys.argv[1], sys.argv[2], float(sys.argv[3]))
