"""What changed between two points in history."""

from datetime import datetime
from typing import Any

from beadlog.projections.audit.bead_changes import differences, slots_of
from beadlog.projections.audit.bead_replay import issue_then
from beadlog.projections.history import Past
from beadlog.projections.streams import TRACKER
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.workspace import Workspace


def diff(workspace: Workspace, start: datetime | str, end: datetime | str) -> list[dict[str, Any]]:
    """The synced issues that differ, by id, as bd gives them and with the `Changes` spelt out."""
    earlier, later = Past(workspace, start, warns=False), Past(workspace, end)
    old, new, timeline = earlier.cut(TRACKER), later.cut(TRACKER), later.timeline(TRACKER)
    in_one = (old & timeline.without(new), new & timeline.without(old))
    subjects = (event.header.subject for cut in in_one for event in timeline.events(cut))
    uids = {subject for subject in subjects if len(subject) == UID_BYTES}

    def compare(before: Board, after: Board) -> list[dict[str, Any]]:
        entries = filter(None, (_entry(before, after, uid) for uid in sorted(uids)))
        return sorted(entries, key=lambda entry: entry["IssueID"])

    return earlier.tracker.read(lambda before: later.tracker.read(lambda b: compare(before, b)))


def _entry(before: Board, after: Board, uid: bytes) -> dict[str, Any] | None:
    old, new = before.get(uid), after.get(uid)
    # Both sides name the targets of edges alike, so that a target's rename is no change here.
    changed = differences(slots_of(after, old), slots_of(after, new))
    if not changed or not (bead := new or old):
        return None
    entry = {
        "IssueID": bead.id,
        "DiffType": "modified" if old and new else "added" if new else "removed",
        "OldValue": issue_then(before, old) if old else None,
        "NewValue": issue_then(after, new) if new else None,
    }
    if old and new:
        changes = [{"field": slot, "old": a, "new": b} for slot, (a, b) in changed.items()]
        return entry | {"Changes": changes}
    return entry
