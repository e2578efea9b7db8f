"""Which closes need the bookbag's acceptance. The bookbag itself is asked through `Locality`."""

from collections.abc import Callable
from typing import NamedTuple

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board, items_of
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.rules.guards import Objection
from beadlog.projections.values.switches import is_on

REQUIRED = "close.require-acceptance"
LABELS, TYPES = "close.acceptance-labels", "close.acceptance-types"
BOOKBAG_GATE = "bookbag"


class Requirement(NamedTuple):
    """With neither labels nor types, it holds for all work."""

    labels: frozenset[str]
    types: frozenset[str]

    def covers(self, bead: Bead) -> bool:
        if bead.is_local or bead.issue_type == "gate":
            return False
        is_named = bead.issue_type in self.types or not self.labels.isdisjoint(bead.labels)
        return is_named or not (self.labels or self.types)


def requirement(setting: Callable[[str], str | None]) -> Requirement | None:
    if not is_on(setting(REQUIRED)):
        return None
    return Requirement(frozenset(items_of(setting(LABELS))), frozenset(items_of(setting(TYPES))))


def against_unaccepted(board: Board, bead: Bead) -> list[Objection]:
    of_gate = _against_opening(board, bead) if bead.await_type == BOOKBAG_GATE else []
    return of_gate or _against_setting(board, bead)


def _against_opening(board: Board, gate: Bead) -> list[Objection]:
    from beadlog.projections.tracker.queries.awaited import awaited_id

    if not gate.await_id:
        return [_objection(gate, "ID", "it has no await_id yet")]
    try:
        awaited = awaited_id(board, gate)
    except Refusal as refusal:
        return [Objection("acceptance", refusal.message, refusal)]
    why = board.locality.why_unaccepted(awaited)
    return [_objection(gate, awaited, f"{awaited} is not accepted: {why}")] if why else []


def refuse_created_closed(board: Board, bead: Bead) -> None:
    if _is_required(board, bead):
        raise Refusal(
            f"cannot create closed work: {REQUIRED} is on, and it is not accepted",
            hint="create it open, and close it once it is accepted",
            code="not_accepted",
        )


def _is_required(board: Board, bead: Bead) -> bool:
    # A clone's own config can ask for more than the project does, but never for less.
    demands = (requirement(board.setting), requirement(board.locality.config))
    return any(each and each.covers(bead) for each in demands)


def _against_setting(board: Board, bead: Bead) -> list[Objection]:
    if not _is_required(board, bead):
        return []
    why = board.locality.why_unaccepted(bead.id)
    return [_objection(bead, bead.id, f"it is not accepted: {why}")] if why else []


def _objection(bead: Bead, awaited: str, fact: str) -> Objection:
    refusal = Refusal(
        f"cannot close {bead.id}: {fact}",
        hint=f"see `bd bookbag check {awaited}`; `bd close --force` overrides, and is recorded",
        code="not_accepted",
    )
    return Objection("acceptance", fact, refusal)
