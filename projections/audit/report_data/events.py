"""The events as `bd log --json` has them and in its order, without the links of their headers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from heapq import merge

from beadlog.eventstore.causality import causes_first, fold_order
from beadlog.eventstore.errors import BadEvents
from beadlog.eventstore.event import Event
from beadlog.eventstore.redactions import without_redacted_text
from beadlog.projections.audit.bead_replay import steps_of
from beadlog.projections.audit.entries import Entry
from beadlog.projections.audit.judgments import bookbag_entry
from beadlog.projections.audit.log import tracker_entry
from beadlog.projections.audit.verification import Checks
from beadlog.projections.streams import BOOKBAG, TRACKER
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board

_LEFT_OUT = ("subject", "previous", "seen", "basis", "ends_transaction", "body")
_PRIVATE = {events.MEMORY: "a memory", events.KEY_VALUE: "a stored value"}


def event_rows(checks: Checks, board: Board, homes: dict[bytes, int]) -> list[Entry]:
    """`homes` has the place of each bead by uid, and of each judgment's bead by event hash."""
    losses = dict(_lost_claims(board, checks[TRACKER].events[TRACKER]))

    def of_tracker(event: Event) -> Entry:
        entry, subject = tracker_entry(board, TRACKER, event), event.header.subject
        if private := _private_kind(subject, entry):
            entry["summary"] = f"changed {private}, whose text is not in this report"
            entry.pop("text", None)
        more = {
            "bead": homes.get(subject),
            "lost": losses.get(event.hash),
            "origin": _origin(entry),
        }
        return _trimmed(entry | more)

    def of_bookbag(event: Event) -> Entry:
        entry = bookbag_entry(checks[BOOKBAG].view, event)
        return _trimmed(entry | {"bead": homes.get(event.hash)})

    runs = (
        [(event.header.time, row_of(event)) for event in _ordered(checks[stream].events[stream])]
        for stream, row_of in ((TRACKER, of_tracker), (BOOKBAG, of_bookbag))
    )
    return [row for _, row in merge(*runs, key=lambda timed: timed[0])]


def _ordered(given: Iterable[Event]) -> list[Event]:
    logged = without_redacted_text(given)
    try:
        return causes_first(logged)
    except BadEvents:  # Damage cut a transaction.
        return sorted(logged, key=fold_order)


def _private_kind(subject: bytes, entry: Entry) -> str | None:
    """A report is handed to outsiders, and these are where a team keeps its own notes."""
    if entry["type"] != events.SettingChanged.TYPE:
        return None
    if entry.get("text", {}).get("key", "").startswith("custom."):
        return "a custom setting"
    return _PRIVATE.get(subject[: -events.UID_BYTES])


def _trimmed(entry: Entry) -> Entry:
    return {k: value for k, value in entry.items() if k not in _LEFT_OUT and value is not None}


def _origin(entry: Entry) -> tuple[str, str] | None:
    """Who wrote an imported issue or comment, and when, by the file that it came from."""
    body = entry["body"] or {}
    if entry["type"] == events.Created.TYPE and body.get("is_imported"):
        fields = body.get("fields", {})
        return fields.get("created_by", ""), fields.get("created_at", "")
    if entry["type"] == events.Commented.TYPE and body.get("fingerprint"):
        return body.get("author", ""), body.get("created_at", "")
    return None


def _lost_claims(board: Board, logged: Iterable[Event]) -> Iterator[tuple[bytes, str]]:
    """The claims that a merge set aside, each with what it lost to."""
    claiming: dict[bytes, set[bytes]] = defaultdict(set)
    for event in logged:
        if event.header.type == events.Claimed.TYPE:
            claiming[event.header.subject].add(event.hash)
    for uid, claims in claiming.items():
        if len(claims) > 1 and (bead := board.state.record(uid)):
            for step in steps_of(board, bead):
                for rival in step.after.claims[1:]:
                    if rival.assignee != (holder := step.after.claims[0].assignee):
                        yield rival.event, f"{holder}'s claim"
                if step.event.hash in claims and not step.after.is_live:
                    yield step.event.hash, "a close on another clone"
