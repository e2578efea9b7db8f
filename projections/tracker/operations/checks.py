"""The checks that every way of closing or creating an issue passes.

A guard refuses, unless the caller names it as `advisory`: then it warns. That is only for the ways
that were released as exempt from it. docs/issues.md has the table.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any

from beadlog.eventstore.errors import Failure, Refusal
from beadlog.projections.tracker.vocabulary import CLOSED

if TYPE_CHECKING:
    from beadlog.projections.tracker.fold.model import Bead
    from beadlog.projections.tracker.rules.guards import Objection
    from beadlog.projections.tracker.session import Session

VALIDATION = frozenset({"validation"})


def close(
    session: Session,
    bead: Bead,
    reason: str,
    *,
    session_id: str = "",
    force: bool = False,
    advisory: Collection[str] = VALIDATION,
    checks_gate: bool = True,
) -> bool:
    """Close a bead, and the molecules that this finishes. False if it was closed already."""
    from beadlog.projections.tracker.rules import guards, lifecycle, values

    guards.refuse_template(bead)
    values.check_text("reason", reason)
    check_reason(session, reason, advisory)
    if bead.status == CLOSED:
        return False
    is_forced = check_closing(
        session, bead, force=force, advisory=advisory, checks_gate=checks_gate
    )
    session.emit(lifecycle.close(bead, reason, session_id, is_forced=is_forced))
    session.emit(lifecycle.close_finished_roots(session.board, bead))
    return True


def check_closing(
    session: Session,
    bead: Bead,
    *,
    force: bool,
    advisory: Collection[str],
    checks_gate: bool = True,
) -> bool:
    """Returns whether a guard was passed over, which the event records."""
    from beadlog.projections.tracker.rules import acceptance, guards

    objections = guards.against_closing(session.board, session.actor, bead)
    objections += acceptance.against_unaccepted(session.board, bead)
    if force:
        return bool(objections)
    if checks_gate and bead.await_type not in ("", acceptance.BOOKBAG_GATE):
        objections = _against_gate(session, bead) + objections
    for objection in objections:
        if objection.guard not in advisory:
            raise objection.refusal
        session.warnings.append(f"closing {bead.id} although {objection.fact}")
    return bool(objections)


def check_reason(session: Session, reason: str, advisory: Collection[str]) -> None:
    setting = session.board.locality.config
    if setting("validation.on-close"):
        from beadlog.projections.tracker.rules.validation import check_close_reason

        _validate(session, lambda: check_close_reason(setting, reason), advisory)


def check_new(
    session: Session,
    fields: Mapping[str, Any],
    advisory: Collection[str] = VALIDATION,
    *,
    is_strict: bool = False,
) -> None:
    setting = session.board.locality.config
    if is_strict or setting("create.require-description") or setting("validation.on-create"):
        from beadlog.projections.tracker.rules.validation import check_new_issue

        given = {name: value for name, value in fields.items() if value is not None}
        _validate(session, lambda: check_new_issue(setting, given, is_strict=is_strict), advisory)


def _validate(session: Session, check: Callable[[], list[str]], advisory: Collection[str]) -> None:
    try:
        session.warnings += check()
    except Refusal as refusal:
        if "validation" not in advisory:
            raise
        session.warnings.append(refusal.message)


def _against_gate(session: Session, gate: Bead) -> list[Objection]:
    from beadlog.projections.tracker.rules.guards import against_opening

    try:
        why_unmet = session.board.locality.why_unmet(session.board, gate)
    except Failure as failure:
        session.warnings.append(f"could not check gate {gate.id}: {failure.message}")
        return []
    return [against_opening(gate, why_unmet)] if why_unmet else []
