"""The conflicts of both streams as one list, and settling them."""

from collections.abc import Iterable
from typing import Any

from beadlog.eventstore.errors import Refusal
from beadlog.projections.bookbag.service import Bookbag
from beadlog.projections.streams import BOOKBAG
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.queries import conflicts, crossings
from beadlog.projections.tracker.rules.conflicts import resolve
from beadlog.projections.tracker.service import Tracker
from beadlog.projections.tracker.session import Outcomes, Session
from beadlog.projections.values.arguments import listed

Entry = dict[str, Any]


class Conflicts:
    def __init__(self, tracker: Tracker, bookbag: Bookbag) -> None:
        self._tracker = tracker
        self._bookbag = bookbag

    def find(
        self, ids: Iterable[str] = (), *, kind: str | None = None, field: str | None = None
    ) -> list[Entry]:
        """The conflicts that are about one of these ids, or else all of them."""
        everything = self._tracker.read(conflicts.list_conflicts) + self._bookbag.conflicts()
        known = {name for entry in everything for name in _names(entry)}
        wanted = {each if each in known else self._full_id(each) for each in listed(ids)}
        return [
            entry
            for entry in everything
            if (not wanted or wanted & _names(entry))
            and kind in (None, entry["kind"])
            and field in (None, entry.get("field"))
        ]

    def resolve(self, entries: Iterable[Entry], take: str | None = None) -> Outcomes[Entry]:
        """Settle conflicts that `find` gave, with events that every clone will act on.

        `take` is `ours`, `theirs` or the start of a side's hash; without it the outcome stays.
        """
        given = list(entries)
        outcomes: Outcomes[Entry] = Outcomes([], [])
        if tracked := [entry for entry in given if entry["stream"] != BOOKBAG]:
            outcomes = self._tracker.write(lambda session: self._settle(session, tracked, take))
        for entry in given:
            if entry["stream"] != BOOKBAG:
                continue
            if take is None:
                self._bookbag.settle(entry["id"], repo=entry["repo"])
                outcomes.done.append(entry)
            else:
                hint = "the judge or the principal speaks again; with no side, the outcome stays"
                refusal = Refusal(f"a judgment on {entry['id']} cannot be chosen here", hint=hint)
                outcomes.refused.append((entry["id"], refusal))
        return outcomes

    def _settle(self, session: Session, entries: list[Entry], take: str | None) -> Outcomes[Entry]:
        present = {_identity(found.entry): found for found in conflicts.find_all(session.board)}
        outcomes: Outcomes[Entry] = Outcomes([], [])
        for entry in entries:
            try:
                # Settling one conflict of a bead can settle another, as a claim does.
                if found := _still_open(session.board, present.get(_identity(entry))):
                    changes = resolve(session.board, session.actor, found, take)
                    session.transaction.part(lambda _: session.emit(changes))  # noqa: B023
                outcomes.done.append(entry)
            except Refusal as refusal:
                outcomes.refused.append((entry["id"], refusal))
        return outcomes

    def _full_id(self, reference: str) -> str:
        """An id with no conflict is still refused if neither stream knows it."""
        try:
            return self._tracker.read(lambda board: _known_id(board, reference))
        except Refusal:
            if self._bookbag.namespaces(reference):
                return reference
            raise


def _names(entry: Entry) -> set[str]:
    return {entry["id"], entry.get("original_id") or entry["id"], *entry.get("cycle", ())}


def _identity(entry: Entry) -> tuple[str, ...]:
    is_crossing = entry["kind"] in crossings.KINDS
    sides = [side["event"] for side in entry["sides"][: None if is_crossing else 1]]
    return (entry["id"], entry["kind"], entry.get("field", ""), *entry.get("cycle", sides))


def _known_id(board: Board, reference: str) -> str:
    is_past = board.formerly(reference) or board.setting(reference) is not None
    return reference if is_past else board.find(reference).id


def _still_open(
    board: Board, found: conflicts.OpenConflict | None
) -> conflicts.OpenConflict | None:
    if found is None or not found.slot or found.entry["kind"] in crossings.KINDS:
        return found
    return next(
        (f for f in conflicts.of_subject(board, found.subject) if f.slot == found.slot), None
    )
