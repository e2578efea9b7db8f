"""Findings about names and roles that the roster does not support."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from beadlog.eventstore.causality import past
from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import View
from beadlog.projections.audit.bead_replay import present_id
from beadlog.projections.audit.findings import Finding, finding
from beadlog.projections.bookbag import events as judgments
from beadlog.projections.streams import TRACKER
from beadlog.projections.tracker.board import Board, Locality
from beadlog.projections.trust.proofs import UNSIGNED, Proof, role_needed

if TYPE_CHECKING:
    from beadlog.projections.trust.roster import Roster


def roster_findings(
    stream: str,
    view: View[Any],
    logged: Sequence[Event],
    proofs: Mapping[bytes, Proof],
    roster: Roster,
) -> Iterator[Finding]:
    """One for each transaction, of those events that have a proof in `proofs`."""
    by_hash = {event.hash: event for event in logged}
    excused = past(roster.since, by_hash.get) if stream == TRACKER else {}
    told = set()
    for event_hash, proof in proofs.items():
        event = by_hash[event_hash]
        if proof == UNSIGNED and event_hash in excused:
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
