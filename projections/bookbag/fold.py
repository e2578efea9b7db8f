"""What each event does to a record. No checks: some clone's rules let it through."""

from collections.abc import Iterable, Sequence
from typing import Any, assert_never

from msgspec.structs import replace

from beadlog.eventstore.event import Lost, Redacted
from beadlog.eventstore.projection import Fact, Saw
from beadlog.projections.bookbag import events
from beadlog.projections.bookbag.model import (
    ACCEPTED,
    REJECTED,
    Bag,
    Decision,
    Dispute,
    Round,
    Said,
    Side,
    Submission,
    Verdict,
)

REDACTED = "[redacted]"


def fold(bag: Bag | None, facts: Sequence[Fact], saw: Saw | None = None) -> Bag:
    """A new state. Without `saw`, each event saw all before it."""
    folding = _Folding(replace(bag) if bag else Bag(), saw)
    for fact in facts:
        if type(fact.body) not in (Redacted, Lost):
            folding.apply(fact)
    return folding.bag


def said_in(fact: Fact) -> Said:
    body = fact.body
    common: dict[str, Any] = {
        "event": fact.hash,
        "actor": fact.header.actor,
        "time": fact.header.time,
        "fingerprint": body.fingerprint,
        "fields": None if fact.text is None else fact.text.get("fields", ""),
    }
    if type(body) is events.Submitted:
        common |= {"writer": fact.header.writer, "uid": body.uid}
        return Submission(student=body.student, order=fact.header.order, **common)
    if type(body) is events.Judged:
        common |= {"score": body.score, "has_critical": body.has_critical}
        return Verdict(judge=body.judge, verdict=body.verdict, **common)
    if type(body) is events.Decided:
        common["reason"] = REDACTED if fact.text is None else fact.text.get("reason", "")
        return Decision(is_accepted=body.is_accepted, is_override=body.is_override, **common)
    if type(body) in (events.Annotated, events.Settled):
        return Said(**common)
    assert_never(body)


class _Folding:
    def __init__(self, bag: Bag, saw: Saw | None) -> None:
        self.bag = bag
        self._saw = saw
        self._event = b""
        self._objections: list[Said] = []
        """What an acceptance of the current round must have seen. Only a merge can miss any."""
        self._submissions: list[Said] = []

    def apply(self, fact: Fact) -> None:
        bag, body, said = self.bag, fact.body, said_in(fact)
        self._event = fact.hash
        if body.fingerprint and self._is_copy(said):
            return
        if type(said) is Submission:
            bag.namespace, bag.bead = body.namespace, body.bead
            self._submitted(said)
        elif type(body) is events.Settled:
            self._settle()
        elif bag.current is None:
            return
        elif not bag.is_current(body.submission):
            if type(said) is Decision and said.is_accepted:
                self._overtaken(said, bag.current.submission, by_this=False)
        elif type(said) is Verdict:
            bag.current = self._judged(bag.current, said)
        elif type(said) is Decision:
            bag.current = self._decided(bag.current, said)
        elif type(body) is events.Annotated:
            bag.current = self._annotated(bag.current, said, body)
        else:
            assert_never(body)

    def _knew(self, earlier: Said | Side) -> bool:
        saw = self._saw
        return saw is None or any(saw(self._event, each) for each in self.bag.hashes(earlier))

    def _is_copy(self, said: Said) -> bool:
        bag = self.bag
        known = bag.copies.get(said.fingerprint, ())
        bag.copies = bag.copies | {said.fingerprint: (*known, said.event)}
        if known and said.fields is None and bag.current is not None:
            bag.current = _without_text(bag.current, said.fingerprint)
        return bool(known)

    def _submitted(self, submission: Submission) -> None:
        bag = self.bag
        self._settle()
        self._drop("verdict", "decision")
        if (former := bag.current) is not None:
            if not self._knew(former.submission):
                self._dispute("submission", (former.submission, submission))
            for decision in former.decisions:
                if decision.is_accepted and not decision.has_lapsed:
                    self._overtaken(decision, submission, by_this=True)
        bag.current = Round(submission=submission)
        bag.submissions = (*bag.submissions, submission.event)
        self._objections = []
        # An earlier import is likely to be an export of this very work, not a rival to it.
        if not submission.fingerprint:
            self._submissions.append(submission)

    def _judged(self, round: Round, verdict: Verdict) -> Round:
        kept = (v for v in round.verdicts if v.judge != verdict.judge or not self._knew(v))
        round = replace(round, verdicts=(*kept, verdict))
        rivals = round.verdicts_of(verdict.judge)
        self._drop("verdict", judge=verdict.judge)
        if len({(each.verdict, each.is_objection) for each in rivals}) > 1:
            self._dispute("verdict", rivals, verdict.judge)
        return self._objected(round, verdict) if verdict.is_objection else round

    def _annotated(self, round: Round, note: Said, body: events.Annotated) -> Round:
        vetoes = {*round.vetoes}.difference(body.harmless).union(body.critical)
        round = replace(round, notes=(*round.notes, note), vetoes=tuple(sorted(vetoes)))
        return self._objected(round, note) if body.critical else round

    def _objected(self, round: Round, objection: Said) -> Round:
        self._objections.append(objection)
        for decision in round.decisions:
            if decision.is_accepted and not decision.has_lapsed:
                self._overtaken(decision, objection, by_this=True)
        lapsed = (replace(each, has_lapsed=each.is_accepted) for each in round.decisions)
        return replace(round, decisions=tuple(lapsed))

    def _decided(self, round: Round, decision: Decision) -> Round:
        self._settle("submission", "acceptance")
        missed = (each for each in (*self._objections, *self._submissions) if not self._knew(each))
        if decision.is_accepted and (objection := next(missed, None)):
            decision.has_lapsed = True
            self._overtaken(decision, objection, by_this=False)
        decisions = (*(each for each in round.decisions if not self._knew(each)), decision)
        standing = [each for each in decisions if not each.has_lapsed]
        self._drop("decision")
        if len({each.is_accepted for each in standing}) > 1:
            self._dispute("decision", standing)
        return replace(round, decisions=decisions)

    def _overtaken(self, acceptance: Decision, other: Said, *, by_this: bool) -> None:
        """List an acceptance that no longer counts, if it was concurrent with the cause."""
        if not self._knew(acceptance if by_this else other):
            self._dispute("acceptance", (acceptance, other))

    def _dispute(self, kind: str, rivals: Iterable[Said], judge: str = "") -> None:
        sides = tuple(Side(r.event, r.fingerprint, r.actor, r.time, _gist(r)) for r in rivals)
        self.bag.disputes += (Dispute(kind, judge, sides),)

    def _drop(self, *kinds: str, judge: str = "") -> None:
        self.bag.disputes = tuple(
            d for d in self.bag.disputes if d.kind not in kinds or judge not in ("", d.judge)
        )

    def _settle(self, *kinds: str) -> None:
        """Drop the disputes, of these kinds or of all, whose every side this event saw."""
        self.bag.disputes = tuple(
            dispute
            for dispute in self.bag.disputes
            if (kinds and dispute.kind not in kinds) or not all(map(self._knew, dispute.sides))
        )


def _gist(said: Said) -> str:
    if type(said) is Verdict:
        score = "" if said.score is None else f" {said.score:g}"
        critical = " with a CRITICAL finding" if said.has_critical else ""
        return f"{said.judge} {said.verdict or 'withdrawn'}{score}{critical}"
    if type(said) is Decision:
        return ACCEPTED if said.is_accepted else REJECTED
    return "a new submission" if type(said) is Submission else "a CRITICAL finding"


def _without_text(round: Round, fingerprint: bytes) -> Round:
    """Redacting one copy of an import hides what all of its copies say."""

    def hidden(said: Any) -> Any:
        return replace(said, fields=None) if said.fingerprint == fingerprint else said

    return replace(
        round,
        submission=hidden(round.submission),
        verdicts=tuple(map(hidden, round.verdicts)),
        notes=tuple(map(hidden, round.notes)),
        decisions=tuple(map(hidden, round.decisions)),
    )
