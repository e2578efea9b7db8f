"""One bead, event by event. Only that bead's events are read."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

from msgspec.structs import replace

from beadlog.eventstore.causality import ancestry
from beadlog.eventstore.event import Event
from beadlog.projections.tracker.board import Board, NotFound
from beadlog.projections.tracker.fold.growing.merge import GrowingMerge
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.shapes import Issue

_LEASE_KEYS = ("lease_expires_at", "heartbeat_at", "lease_granted_node")


class Replay:
    """Add the events of its `history` in turn. Its `draft` is then their fold, conflicts aside."""

    def __init__(self, board: Board, bead: Bead) -> None:
        self.history = board.view.history(bead.stream, bead.uid)
        self.facts = {fact.hash: fact for fact in board.view.facts(self.history)}
        """By hash, those that this version can read."""
        self._merge = GrowingMerge(bead.uid, ancestry(self.history), is_local=bead.is_local)
        self._heads: set[bytes] = set()
        self.draft = self._merge.draft

    def add(self, event: Event) -> None:
        self._heads.difference_update(event.header.basis)
        if fact := self.facts.get(event.hash):
            self._merge.add(fact, saw_all=not self._heads)
        self._heads.add(event.hash)


def find_ever(board: Board, reference: str) -> Bead:
    """The bead that has this id now, or else the last one that had it before."""
    if bead := board.by_id(reference):
        board.tell_of_lost_claim(bead)
        return bead
    for issue_id in (reference, f"{board.prefix}-{reference}"):
        if former := board.formerly(issue_id):
            return board.by_id(issue_id) or max(former, key=lambda each: each.order)
    return board.find(reference)


def find_if_any(board: Board, reference: str) -> Bead | None:
    try:
        return find_ever(board, reference)
    except NotFound:
        return None


def present_id(board: Board, uid: bytes) -> str:
    """Of a bead that may have been deleted; empty if there never was one."""
    bead = board.state.record(uid)
    return (board.state.indexes.aliases.get(uid) or bead.id) if bead else ""


def versions_of(
    board: Board, bead: Bead, pick: Callable[[list[Event]], Iterable[Event]] = iter
) -> Iterator[tuple[Event, Bead]]:
    """The bead after each event that `pick` chooses from its history, with no edges or comments."""
    replay = Replay(board, bead)
    picked = {event.hash for event in pick(replay.history)}
    for event in replay.history:
        replay.add(event)
        if event.hash in picked:
            draft = replay.draft()
            shown = {"labels": tuple(sorted(draft.labels)), "metadata": draft.metadata_text}
            yield event, replace(draft.bead, **shown, edges=(), removed=(), comments=())


def issue_then(board: Board, bead: Bead) -> Issue:
    """A lease is in no history."""
    issue = records.issue(board, bead)
    for key in _LEASE_KEYS:
        cast(dict[str, Any], issue).pop(key, None)
    return issue
