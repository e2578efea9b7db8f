"""One bead that agents hold in turn while they merge: `workflows.merge_slot`.

Holding it is an ordinary claim, and every clone gives it the same uid, so two clones that take
it while apart agree on one holder once they sync. Its metadata only mirrors that, for bd's clients.
"""

from typing import NotRequired, TypedDict

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Change
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.rules import creation, editing, guards, leases
from beadlog.projections.tracker.service import Tracker
from beadlog.projections.tracker.session import Session
from beadlog.projections.tracker.vocabulary import CLOSED, IN_PROGRESS, MERGE_SLOT_LABEL
from beadlog.projections.values import jsontext
from beadlog.projections.workflows.names import check_name
from beadlog.projections.workflows.stamping import shared_uid

_FIELDS = {
    "title": "Merge Slot",
    "description": "Held by one agent at a time, so that merges do not race.",
    "priority": 0,
}


class SlotState(TypedDict):
    id: str
    available: bool
    holder: NotRequired[str | None]
    waiters: NotRequired[list[str]]
    error: NotRequired[str]


class Acquisition(TypedDict):
    id: str
    acquired: bool
    holder: str
    waiting: NotRequired[bool]
    position: NotRequired[int]


class MergeSlot:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker

    def create(self) -> tuple[str, str]:
        """Make the slot unless it is there. Gives its id and status."""

        def decide(session: Session) -> tuple[str, str]:
            board, issue_id = session.board, slot_id(session.board)
            if _find(board) is None:
                uid = _slot_uid(board)
                session.emit(
                    creation.create(
                        board,
                        session.author,
                        uid,
                        _FIELDS,
                        issue_id=issue_id,
                        labels=[MERGE_SLOT_LABEL],
                    )
                )
            slot = _slot(session.board)
            return slot.id, slot.status

        return self._tracker.write(decide)

    def check(self) -> SlotState:
        def query(board: Board) -> SlotState:
            if (slot := _find(board)) is None:
                return {"id": slot_id(board), "available": False, "error": "not found"}
            return {
                "id": slot.id,
                "available": slot.status != IN_PROGRESS,
                "holder": _holder(slot) or None,
                "waiters": _waiters(slot),
            }

        return self._tracker.read(query)

    def acquire(self, holder: str = "", *, wait: bool = False) -> Acquisition:
        """Take the slot if it is free. `wait` joins its queue otherwise; nothing blocks."""
        return self._tracker.write(lambda s: acquire(s, holder or s.actor, wait=wait))

    def release(self, holder: str = "") -> str:
        """Free the slot, and give its id. With `holder`, only if that is who has it."""

        def decide(session: Session) -> str:
            slot = _slot(session.board)
            if slot.status == IN_PROGRESS:
                if holder and holder != _holder(slot):
                    hint = "without --holder, anyone may release it"
                    raise Refusal(f"slot held by {_holder(slot)}, not {holder}", hint=hint)
                # Or the other machines would find it held until this one next syncs.
                leases.needs_remote(session.board, slot)
                session.emit([editing.change(slot, events.Released())])
                session.emit(editing.set_metadata(slot, {}, ["holder"]))
            return slot.id

        return self._tracker.write(decide)


def slot_id(board: Board) -> str:
    return f"{board.prefix}-merge-slot"


def acquire(session: Session, holder: str, *, wait: bool = False) -> Acquisition:
    check_name("holder", holder)
    guards.require_confirmation(session.board)
    slot, is_confirmed = _slot(session.board), session.board.locality.is_confirming
    waiters = _waiters(slot)
    if slot.status != IN_PROGRESS:
        if slot.status == CLOSED:
            session.emit([editing.change(slot, events.Reopened())])
        session.emit([editing.change(slot, events.Claimed(holder, is_confirmed))])
        session.emit(editing.set_metadata(slot, {"holder": jsontext.dump(holder)}))
        if holder in waiters:
            session.emit(_queue(slot, [waiter for waiter in waiters if waiter != holder]))
        return {"id": slot.id, "acquired": True, "holder": holder}
    refused: Acquisition = {"id": slot.id, "acquired": False, "holder": _holder(slot)}
    if wait:
        waiters = list(dict.fromkeys((*waiters, holder)))
        session.emit(_queue(slot, waiters))
        refused["waiting"], refused["position"] = True, waiters.index(holder) + 1
    return refused


def _slot_uid(board: Board) -> bytes:
    return shared_uid(board, b"merge slot")


def _find(board: Board) -> Bead | None:
    """By id for one imported from bd; by uid for one made under another prefix."""
    return board.by_id(slot_id(board)) or board.get(_slot_uid(board))


def _slot(board: Board) -> Bead:
    if (slot := _find(board)) is None:
        raise Refusal(f"merge slot not found: {slot_id(board)}", hint="run `bd merge-slot create`")
    return slot


def _metadata(slot: Bead, key: str) -> object:
    return jsontext.load(jsontext.members(slot.metadata).get(key, "null"))


def _holder(slot: Bead) -> str:
    if slot.status != IN_PROGRESS:
        return ""
    return slot.assignee or str(_metadata(slot, "holder") or "")


def _waiters(slot: Bead) -> list[str]:
    waiters = _metadata(slot, "waiters")
    return [str(waiter) for waiter in waiters] if isinstance(waiters, list) else []


def _queue(slot: Bead, waiters: list[str]) -> list[Change]:
    return editing.set_metadata(slot, {"waiters": jsontext.dump(waiters)})
