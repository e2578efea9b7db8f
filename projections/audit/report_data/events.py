"""The events as `bd log --json` has them and in its order, without the links of their headers."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from heapq import merge
from itertools import repeat
from typing import Any

from beadlog.eventstore.causality import fold_order
from beadlog.eventstore.errors import BadEvents
from beadlog.eventstore.event import HASH_BYTES, Event, erased
from beadlog.eventstore.ordering import causal_order
from beadlog.eventstore.verify import Verification
from beadlog.projections.audit.bead_replay import versions_of
from beadlog.projections.audit.entries import Entry
from beadlog.projections.audit.judgments import bookbag_entry
from beadlog.projections.audit.known_blockers import SETS_NO_STATUS
from beadlog.projections.audit.log import tracker_entry
from beadlog.projections.streams import BOOKBAG, TRACKER
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board
from beadlog.projections.trust.proofs import Prover

_LATEST = (1 << 63) - 1
_LEFT_OUT = ("subject", "previous", "seen", "basis", "ends_transaction", "body")
_PRIVATE = {events.MEMORY: "a memory", events.KEY_VALUE: "a stored value"}


class Ordered:
    """One stream's checked events, causes first. Only their hashes and times are held."""

    def __init__(self, stream: str, check: Verification[Any]) -> None:
        self.stream, self.view = stream, check.view
        self.claims: dict[bytes, set[bytes]] = defaultdict(set)
        """By subject, the hashes of its claims."""
        self._hashes, times = bytearray(), array("q")

        def noted() -> Iterator[Event]:
            for event in check.events[stream]:
                self._hashes += event.hash
                times.append(min(event.header.time, _LATEST))
                if event.header.type == events.Claimed.TYPE:
                    self.claims[event.header.subject].add(event.hash)
                yield event

        try:
            self._order, self.is_whole = causal_order(noted()), True
        except BadEvents:  # Damage cut a transaction.
            self._order = sorted(range(len(times)), key=lambda n: fold_order(self._event(n)))
            self.is_whole = False
        self.times = array("q", map(times.__getitem__, self._order))

    def __iter__(self) -> Iterator[Event]:
        return map(self._event, self._order)

    def _event(self, number: int) -> Event:
        event_hash = bytes(self._hashes[number * HASH_BYTES : (number + 1) * HASH_BYTES])
        event = self.view.event(self.stream, event_hash)
        assert event is not None
        return event


def event_rows(
    ordered: Mapping[str, Ordered],
    board: Board,
    homes: Mapping[bytes, int],
    provers: Mapping[str, Prover],
) -> Iterator[Entry]:
    """`homes` has the place of each bead by uid, and of each judgment's bead by event hash."""
    losses = dict(_lost_claims(board, ordered[TRACKER].claims))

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
        entry = bookbag_entry(ordered[BOOKBAG].view, event)
        return _trimmed(entry | {"bead": homes.get(event.hash)})

    runs = (zip(repeat(stream), ordered[stream]) for stream in (TRACKER, BOOKBAG))
    for stream, event in merge(*runs, key=lambda each: each[1].header.time):
        shown = erased(event) if ordered[stream].view.is_redacted(stream, event) else event
        row = of_tracker(shown) if stream == TRACKER else of_bookbag(shown)
        yield row | provers[stream].proof(event).fields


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


def _deciding(history: list[Event]) -> Iterator[Event]:
    return (event for event in history if event.header.type not in SETS_NO_STATUS)


def _lost_claims(board: Board, claiming: Mapping[bytes, set[bytes]]) -> Iterator[tuple[bytes, str]]:
    """The claims that a merge set aside, each with what it lost to."""
    for uid, claims in claiming.items():
        if len(claims) > 1 and (bead := board.state.record(uid)):
            for event, after in versions_of(board, bead, _deciding):
                for rival in after.claims[1:]:
                    if rival.assignee != (holder := after.claims[0].assignee):
                        yield rival.event, f"{holder}'s claim"
                if event.hash in claims and not after.is_live:
                    yield event.hash, "a close on another clone"
