"""Finds records, and describes them and their conflicts."""

from collections.abc import Iterator
from typing import Any

from beadlog.eventstore.errors import Refusal
from beadlog.projections.bookbag import records
from beadlog.projections.bookbag.events import JUDGES
from beadlog.projections.bookbag.model import NEEDS, OUTCOMES, Bag, Dispute, Round
from beadlog.projections.bookbag.names import Key, folder_of
from beadlog.projections.bookbag.records import Record
from beadlog.projections.bookbag.state import DISPUTED, EVERY_RECORD, BookbagState, by_id, by_uid
from beadlog.projections.streams import BOOKBAG
from beadlog.projections.values.times import format_time

_SUMMARIES = {
    "verdict": "verdicts of one judge disagree; the harsher counts until that judge speaks again",
    "submission": "two submissions crossed; the later is current, and both are in the history",
    "acceptance": "an acceptance crossed an objection or a submission, and does not count",
    "decision": "an acceptance and a rejection crossed; the rejection counts",
}


class NoRecord(Refusal):
    def __init__(self, key: Key, elsewhere: list[str], *, is_shared: bool = False) -> None:
        hint = "`bd bookbag list` shows the records; `bd sync` fetches other clones' records"
        if is_shared:
            hint = "another issue was submitted under that id; `bd bookbag list` has its present id"
        elif elsewhere:
            hint = f"that id has a record under --repo {' and --repo '.join(elsewhere)}"
        super().__init__(f"no submission found for {key}", hint=hint, code="not_found")


def find(state: BookbagState, key: Key) -> tuple[Bag, Round]:
    bag = state.record(key)
    if bag is None or bag.current is None:
        raise NoRecord(key, namespaces(state, key.bead)[:5])
    return bag, bag.current


def namespaces(state: BookbagState, bead: str) -> list[str]:
    return [bag.namespace for bag in state.queue(by_id(bead))] if bead.isprintable() else []


def bags_of(state: BookbagState, uid: bytes, id: str) -> list[Bag]:
    """A bead's records: those that know its uid, and those that know only its id."""
    return [*state.queue(by_uid(uid)), *(bag for bag in state.queue(by_id(id)) if not bag.uid)]


def described(key: Key, round: Round, judges: tuple[str, ...] = JUDGES) -> Record:
    """The record, with the two things that its file cannot say."""
    values = records.record(key, round, judges) | {"submission": round.submission.event.hex()}
    return values | {"outcome": round.outcome} if judges == JUDGES else values


def shown_to(role: str | None) -> tuple[str, ...]:
    """The judges whose verdicts a role's queue shows."""
    return (role,) if role in JUDGES else JUDGES


def check_filters(needs: str | None, outcome: str | None) -> None:
    for name, given, known in (("queue", needs, NEEDS), ("outcome", outcome, OUTCOMES)):
        if given is not None and given not in known:
            raise Refusal(f"invalid {name} {given!r}", hint=f"use one of {', '.join(known)}")


def listed(
    state: BookbagState,
    namespace: str | None = None,
    needs: str | None = None,
    outcome: str | None = None,
) -> Iterator[tuple[Bag, Round]]:
    check_filters(needs, outcome)
    folder = folder_of(namespace) if namespace else None
    for bag in state.queue(needs or outcome or EVERY_RECORD, folder):
        if bag.current is not None and outcome in (None, bag.current.outcome):
            yield bag, bag.current


def disputed(state: BookbagState) -> list[Bag]:
    return list(state.queue(DISPUTED))


def conflict(bag: Bag, dispute: Dispute) -> dict[str, Any]:
    return {
        "id": bag.bead,
        "kind": dispute.kind,
        "stream": BOOKBAG,
        "repo": bag.namespace,
        **({"field": f"{dispute.judge}_verdict"} if dispute.judge else {}),
        "summary": _SUMMARIES[dispute.kind],
        "sides": [
            {
                "event": side.event.hex(),
                "actor": side.actor,
                "time": format_time(side.time),
                "value": side.value,
            }
            for side in dispute.sides
        ],
    }
