"""Runs `.beads/hooks/on_create`, `on_verdict` and their like after a write."""

import os
import sys

from msgspec import json, msgpack

from beadlog.eventstore.aftermath import aftermath
from beadlog.eventstore.event import Event, Redacted
from beadlog.eventstore.store import Written
from beadlog.eventstore.writer import known_writer
from beadlog.projections.bookbag.events import VOCABULARY, Decided, Judged, Submitted
from beadlog.projections.streams import BOOKBAG, LOCAL, TRACKER
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.tracker.vocabulary import CLOSED
from beadlog.projections.values import jsontext
from beadlog.projections.workspace import Workspace

_JUDGING = {Submitted.TYPE: "submit", Judged.TYPE: "verdict", Decided.TYPE: "decision"}
KINDS = ("create", "update", "close", *_JUDGING.values())
TIME_LIMIT_S = 10.0
# Windows starts no script by its first line. Git for Windows brings a shell.
_SHELL = ("sh",) if sys.platform == "win32" else ()


def run_event_hooks(workspace: Workspace, written: Written) -> None:
    """A listener for `workspace.listeners`. The write is done, so no failure here is raised."""
    folder = os.path.join(workspace.location.files_dir, "hooks")
    paths = {kind: os.path.join(folder, f"on_{kind}") for kind in KINDS}
    scripts = {kind: path for kind, path in paths.items() if os.access(path, os.X_OK)}
    with aftermath("running the hooks", workspace.surroundings.warn):
        if not scripts or workspace.config.is_on("no-hooks"):
            return
        # Catching up with a server or a remote stores other clones' events, which are no occasion.
        writer = known_writer(workspace.tracker_store.log_folder)
        ours = {
            s: [e for e in events if e.header.writer == writer] for s, events in written.items()
        }
        changes, judged = [*ours.get(TRACKER, ()), *ours.get(LOCAL, ())], ours.get(BOOKBAG, [])
        issues = workspace.tracker.read(lambda board: _occasions(board, changes)) if changes else []
        for kind, issue in issues:
            if kind in scripts:
                _run(workspace, scripts[kind], kind, issue["id"], json.encode(issue))
        for kind, id, namespace in _judgments(judged):
            if kind in scripts:
                record = jsontext.dump(workspace.bookbag.show(id, repo=namespace))
                _run(workspace, scripts[kind], kind, id, record.encode())


def _judgments(written: list[Event]) -> list[tuple[str, str, str]]:
    """Each occasion, with the record's id and namespace. An import is none."""
    facts = (VOCABULARY.read(event) for event in written if event.header.type in _JUDGING)
    bodies = (fact.body for fact in facts if fact and not fact.body.fingerprint)
    return [(_JUDGING[body.TYPE], body.bead, body.namespace) for body in bodies]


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


def _run(workspace: Workspace, script: str, kind: str, id: str, record: bytes) -> None:
    import signal
    import subprocess

    try:
        process = subprocess.Popen(
            [*_SHELL, script, id, kind],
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
        process.communicate(record, timeout=TIME_LIMIT_S)
    except subprocess.TimeoutExpired:
        if sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()
        workspace.surroundings.warn(f"{script} was stopped after {TIME_LIMIT_S:g} seconds")
