"""Findings about names and roles that the roster does not support."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import View
from beadlog.projections.audit.bead_replay import present_id
from beadlog.projections.audit.findings import Finding, finding
from beadlog.projections.audit.seen import Knowledge
from beadlog.projections.bookbag import events as judgments
from beadlog.projections.streams import TRACKER
from beadlog.projections.tracker.board import Board, Locality
from beadlog.projections.trust.proofs import UNSIGNED, Proof, role_needed

if TYPE_CHECKING:
    from beadlog.projections.trust.roster import Roster


def roster_findings(
    stream: str,
    view: View[Any],
    proved: Iterable[tuple[Event, Proof]],
    knowledge: Knowledge,
    roster: Roster,
) -> Iterator[Finding]:
    """One for each transaction. `knowledge` is of the whole stream, which may go on for longer."""
    told = set()
    for event, proof in proved:
        if proof == UNSIGNED and stream == TRACKER and knowledge.covers(roster.since, event.hash):
            continue
        doubt = _doubt(stream, event, proof)
        occasion = (event.header.writer, event.header.time, event.header.actor, doubt)
        if doubt and occasion not in told:
            told.add(occasion)
            yield finding(doubt[0], stream, _id_of(stream, view, event), event, doubt[1])


def _doubt(stream: str, event: Event, proof: Proof) -> tuple[str, str] | None:
    if not proof.is_proved:
        return "unproved_name", f"is named on an event that is {proof.in_words}"
    fact = None if stream == TRACKER else judgments.VOCABULARY.read(event)
    if fact and (role := role_needed(fact.body)) and role not in proof.roles:
        return "unsupported_role", f"spoke as {role}, a role that the roster does not give them"
    return None


def _id_of(stream: str, view: View[Any], event: Event) -> str:
    if stream == TRACKER:
        return present_id(Board(view, 0, Locality()), event.header.subject)
    fact = judgments.VOCABULARY.read(event)
    return fact.body.bead if fact and isinstance(fact.body, judgments.Entry) else ""
