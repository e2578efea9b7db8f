"""What the bookbag has for the actor, in the words of `prime`."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from beadlog.eventstore.errors import Failure
from beadlog.projections.bookbag import records
from beadlog.projections.bookbag.events import JUDGES
from beadlog.projections.bookbag.model import DECISION, NEEDS, Bag
from beadlog.projections.bookbag.queries import bags_of
from beadlog.projections.bookbag.state import DISPUTED, BookbagState
from beadlog.projections.streams import BOOKBAG
from beadlog.projections.tracker.vocabulary import is_same_actor

if TYPE_CHECKING:
    from beadlog.projections.tracker.fold.model import Bead
    from beadlog.projections.workspace import Workspace

_MOST_NAMED = 3
_QUEUES: dict[str, str] = {judge: judge for judge in JUDGES}
_QUEUES["principal"] = DECISION


class Judging(NamedTuple):
    verdicts: dict[bytes, str]
    """How each held bead that was submitted stands, by its uid."""
    queues: list[str]
    disputed: list[str]


def judging(workspace: Workspace, held: list[Bead]) -> Judging:
    """A broken bookbag or roster must not hide the rest of an agent's work."""

    def query(state: BookbagState, mine: list[str]) -> Judging:
        standing = {b.uid: "; ".join(map(_standing, bags_of(state, b.uid, b.id))) for b in held}
        return Judging(
            {uid: told for uid, told in standing.items() if told},
            [line for name in mine if (line := _queue(state, name))],
            _first(state, DISPUTED),
        )

    try:
        mine = _queues_of(workspace)
        return workspace.access_to(BOOKBAG).read(lambda view: query(view.projection, mine))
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


def _standing(bag: Bag) -> str:
    if (round := bag.current) is None:
        return ""
    words = ", ".join(f"{judge} {round.word(judge) or 'awaited'}" for judge in JUDGES)
    reasons = [round.decision.reason] if round.decision else []
    for finding in records.findings_in(records.record(bag.key, round), "findings"):
        reasons.append(
            str(finding.get("description", "") if isinstance(finding, dict) else finding)
        )
    return " / ".join(filter(None, (f"{round.outcome}, {words}", *reasons)))


def _queue(state: BookbagState, name: str) -> str:
    ids = _first(state, name)
    named = ", ".join(ids[:_MOST_NAMED]) + (" and more" if len(ids) > _MOST_NAMED else "")
    whom = "a decision" if name == DECISION else f"the {name}"
    return f"Waiting for {whom}: {named} (`bd bookbag list --needs {name}`)." if ids else ""


def _first(state: BookbagState, queue: str) -> list[str]:
    return [bag.bead for bag in islice(state.queue(queue), _MOST_NAMED + 1)]
