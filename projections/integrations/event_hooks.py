"""Runs `.beads/hooks/on_create`, `on_update` and `on_close` after a write."""

import os
import sys

from msgspec import json, msgpack

from beadlog.eventstore.aftermath import aftermath
from beadlog.eventstore.event import Event, Redacted
from beadlog.eventstore.writer import known_writer
from beadlog.projections.streams import LOCAL, TRACKER
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.tracker.vocabulary import CLOSED
from beadlog.projections.workspace import Workspace

KINDS = ("create", "update", "close")
TIME_LIMIT_S = 10.0
# Windows starts no script by its first line. Git for Windows brings a shell.
_SHELL = ("sh",) if sys.platform == "win32" else ()


def run_event_hooks(workspace: Workspace, written: dict[str, list[Event]]) -> None:
    """A listener for `workspace.listeners`. The write is done, so no failure here is raised."""
    folder = os.path.join(workspace.location.files_dir, "hooks")
    paths = {kind: os.path.join(folder, f"on_{kind}") for kind in KINDS}
    scripts = {kind: path for kind, path in paths.items() if os.access(path, os.X_OK)}
    # Catching up with a server or a remote stores other clones' events, which are no occasion.
    writer = known_writer(workspace.tracker_store.log_folder)
    changes = [e for s in (TRACKER, LOCAL) for e in written.get(s, ()) if e.header.writer == writer]
    with aftermath("running the hooks", workspace.surroundings.warn):
        if scripts and changes and not workspace.config.is_on("no-hooks"):
            for kind, issue in workspace.tracker.read(lambda board: _occasions(board, changes)):
                if kind in scripts:
                    _run(workspace, scripts[kind], kind, issue)


def _occasions(board: Board, changes: list[Event]) -> list[tuple[str, Issue]]:
    """One for each issue, however many events a command wrote about it."""
    by_bead: dict[bytes, list[Event]] = {}
    for event in changes:
        uid = event.header.subject.removeprefix(events.LOCAL_EDGES)
        if len(uid) == events.UID_BYTES and event.header.type != Redacted.TYPE:
            by_bead.setdefault(uid, []).append(event)
    occasions = []
    for uid, happened in by_bead.items():
        if (bead := board.get(uid)) is None:
            continue
        is_new = any(event.header.type == events.Created.TYPE for event in happened)
        is_closing = bead.status == CLOSED and any(map(_sets_status, happened))
        kind = "create" if is_new else "close" if is_closing else "update"
        occasions.append((kind, records.issue(board, bead)))
    return occasions


def _sets_status(event: Event) -> bool:
    if event.header.type == events.Updated.TYPE:
        return "status" in msgpack.decode(event.parts.body, type=events.Updated).names
    return event.header.type == events.Closed.TYPE


def _run(workspace: Workspace, script: str, kind: str, issue: Issue) -> None:
    import signal
    import subprocess

    try:
        process = subprocess.Popen(
            [*_SHELL, script, issue["id"], kind],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=workspace.location.start,
            # A hook that edits the issue would otherwise call itself for ever.
            env={**workspace.environ, "BD_NO_HOOKS": "1"},
            start_new_session=True,
        )
    except OSError as error:
        needs = "sh on the PATH" if sys.platform == "win32" else "a first line such as #!/bin/sh"
        workspace.surroundings.warn(f"{script} did not run: {error.strerror}; it needs {needs}")
        return
    try:
        process.communicate(json.encode(issue), timeout=TIME_LIMIT_S)
    except subprocess.TimeoutExpired:
        if sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()
        workspace.surroundings.warn(f"{script} was stopped after {TIME_LIMIT_S:g} seconds")
