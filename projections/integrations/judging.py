"""What the bookbag has for the actor, in the words of `prime`."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from beadlog.eventstore.errors import Failure
from beadlog.projections.bookbag import records
from beadlog.projections.bookbag.events import JUDGES
from beadlog.projections.bookbag.model import DECISION, NEEDS, Bag, Round
from beadlog.projections.bookbag.queries import bags_of
from beadlog.projections.bookbag.state import DISPUTED, EVERY_RECORD, BookbagState
from beadlog.projections.streams import BOOKBAG
from beadlog.projections.tracker.vocabulary import is_same_actor

if TYPE_CHECKING:
    from beadlog.eventstore.folding import View
    from beadlog.projections.bookbag.project import Witness
    from beadlog.projections.tracker.fold.model import Bead
    from beadlog.projections.workspace import Workspace

_MOST_NAMED, _MOST_CHECKED = 3, 12
_QUEUES: dict[str, str] = {judge: judge for judge in JUDGES}
_QUEUES["principal"] = DECISION


class Judging(NamedTuple):
    verdicts: dict[bytes, str]
    """How each held bead that was submitted stands, by its uid."""
    queues: list[str]
    disputed: list[str]


def judging(workspace: Workspace, held: list[Bead]) -> Judging:
    """A broken bookbag or roster must not hide the rest of an agent's work."""

    def query(view: View[BookbagState], mine: list[str], witness: Witness | None) -> Judging:
        state = view.projection
        bags = {bead.uid: bags_of(state, bead.uid, bead.id) for bead in held}
        verdicts = {
            uid: "; ".join(_standing(*each) for each in _rounds(view, witness, bags[uid]))
            for uid in bags
        }
        if witness is not None and mine:
            queues = _checked_queues(view, witness, mine)
        else:
            queues = [_queue(name, _first(state, name)) for name in mine]
        told = {uid: text for uid, text in verdicts.items() if text}
        return Judging(told, list(filter(None, queues)), _first(state, DISPUTED))

    try:
        mine = _queues_of(workspace)
        witness = workspace.witness() if workspace.has_roster else None
        return workspace.access_to(BOOKBAG).read(lambda view: query(view, mine, witness))
    except Failure as failure:
        return Judging({}, [f"Judgments cannot be shown: {failure.message[:200]}"], [])


def _queues_of(workspace: Workspace) -> list[str]:
    """Those of the actor's roles. With no roster anybody may judge, unless named for one role."""
    actor = workspace.identity.actor
    if (roster := workspace.read_roster()) is None:
        return [_QUEUES[actor]] if actor in _QUEUES else list(NEEDS)
    keys = (m for m in roster.members.values() if is_same_actor(m["name"], actor))
    roles = {role for member in keys if not member["is_revoked"] for role in member["roles"]}
    return [queue for role, queue in _QUEUES.items() if role in roles]


def _rounds(
    view: View[BookbagState], witness: Witness | None, bags: list[Bag]
) -> list[tuple[Bag, Round]]:
    """With a roster, only what counts is in them."""
    if witness is None:
        return [(bag, bag.current) for bag in bags if bag.current]
    from beadlog.projections.bookbag.acceptance import standing_round

    return [(each.bag, standing_round(each)) for each in witness.counted_all(view, bags)]


def _checked_queues(view: View[BookbagState], witness: Witness, mine: list[str]) -> list[str]:
    """The stored queues believe anyone, and to check every record would take too long."""
    state = view.projection
    oldest = (bag for q in (*NEEDS, EVERY_RECORD) for bag in islice(state.queue(q), _MOST_CHECKED))
    rounds = _rounds(view, witness, list({bag.latest.event: bag for bag in oldest}.values()))
    rounds.sort(key=lambda pair: pair[1].submission.order)
    is_partial = any(islice(state.queue(EVERY_RECORD), len(rounds), len(rounds) + 1))
    return [
        _queue(name, [bag.bead for bag, round in rounds if name in round.needs])
        or (f"`bd bookbag list --needs {name}` says if work waits for you." if is_partial else "")
        for name in mine
    ]


def _standing(bag: Bag, round: Round) -> str:
    words = ", ".join(f"{judge} {round.word(judge) or 'awaited'}" for judge in JUDGES)
    reasons = [round.decision.reason] if round.decision else []
    for finding in records.findings_in(records.record(bag.key, round), "findings"):
        reasons.append(
            str(finding.get("description", "") if isinstance(finding, dict) else finding)
        )
    return " / ".join(filter(None, (f"{round.outcome}, {words}", *reasons)))


def _queue(name: str, ids: list[str]) -> str:
    named = ", ".join(ids[:_MOST_NAMED]) + (" and more" if len(ids) > _MOST_NAMED else "")
    whom = "a decision" if name == DECISION else f"the {name}"
    return f"Waiting for {whom}: {named} (`bd bookbag list --needs {name}`)." if ids else ""


def _first(state: BookbagState, queue: str) -> list[str]:
    return [bag.bead for bag in islice(state.queue(queue), _MOST_NAMED + 1)]
