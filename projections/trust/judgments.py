"""Which judgments count: the bookbag's own fold, over only what a roster supports."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

from msgspec.structs import replace

from beadlog.eventstore.causality import ancestry, past
from beadlog.eventstore.errors import Refusal
from beadlog.projections.bookbag import events
from beadlog.projections.bookbag.events import JUDGES, PRINCIPAL
from beadlog.projections.bookbag.fold import fold
from beadlog.projections.bookbag.project import Counted
from beadlog.projections.streams import BOOKBAG
from beadlog.projections.tracker.vocabulary import is_same_actor
from beadlog.projections.trust.proofs import UNSIGNED, Proof, Prover, proof_of_key, role_needed

if TYPE_CHECKING:
    from beadlog.eventstore.event import Event
    from beadlog.eventstore.folding import View
    from beadlog.eventstore.projection import Fact
    from beadlog.eventstore.transaction import Transaction
    from beadlog.projections.bookbag.model import Bag, Round, Submission
    from beadlog.projections.bookbag.state import BookbagState
    from beadlog.projections.trust.roster import Roster


class RosterWitness:
    """The bookbag's `Witness`."""

    def __init__(self, roster: Roster | None, prover: Prover | None = None) -> None:
        """A `prover` knows the whole stream, for views that hold only its past."""
        self._roster = roster
        self._prover = prover

    def proofs(self, view: View[BookbagState], bag: Bag) -> dict[str, dict[str, str]]:
        proofs = self._proofs(view, view.history(BOOKBAG, bag.key.subject))
        return {event_hash.hex(): proof.fields for event_hash, proof in proofs.items()}

    def counted(
        self,
        view: View[BookbagState],
        bag: Bag,
        staged: Container[bytes] = (),
        among: Sequence[Fact] | None = None,
    ) -> Counted:
        assert bag.current is not None
        if self._roster is None:
            return Counted(bag, bag.current)
        history = view.history(BOOKBAG, bag.key.subject)
        proofs, work = self._proofs(view, history), bag.latest
        kept, notes = [], []
        for fact in view.facts(history) if among is None else among:
            # Every submission stays, so that an unproved one cannot pass for the accepted one.
            if fact.hash in bag.submissions or fact.hash in staged:
                kept.append(fact)
            elif bag.is_current(getattr(fact.body, "submission", b"")):
                if why := _why_not(fact, proofs[fact.hash], work):
                    notes.append(f"{_gist(fact)} does not count: {why}")
                else:
                    kept.append(_within_role(fact, proofs[fact.hash], work))
        trusted = replace(fold(None, kept, ancestry(history)), uid=bag.uid)
        assert trusted.current is not None
        doubts = [*_doubts(work, proofs), *_shared_roles(trusted.current)]
        return Counted(trusted, trusted.current, doubts, notes, has_roster=True)

    def counted_all(self, view: View[BookbagState], bags: Iterable[Bag]) -> Iterator[Counted]:
        prover = self._prover or Prover(BOOKBAG, self._roster, partial(_events_in, view))
        witness = RosterWitness(self._roster, prover)
        return (witness.counted(view, bag) for bag in bags)

    def admit(self, transaction: Transaction[BookbagState], role: str, bag: Bag | None) -> None:
        if self._roster is None:
            return
        actor, key = transaction.actor, transaction.key_for(BOOKBAG)
        proof = proof_of_key(actor, key, self._roster) if key else UNSIGNED
        if proof.is_proved and self._roster.members[key]["is_revoked"]:
            proof = Proof("revoked")
        why = ""
        if not proof.is_proved:
            why = f"it would be {proof.in_words}"
        elif role and role not in proof.roles:
            why = "the roster does not give them that role"
        elif bag is not None:
            parts = _parts(self.counted(transaction.view, bag).round)
            others = (part for part, name in parts if part != role and is_same_actor(name, actor))
            why = next((f"they are its {part} already" for part in others), "")
        if why:
            raise Refusal(
                f"{actor} cannot {f'speak as {role}' if role else 'submit'}: {why}",
                hint=f"{self._roster.path} says who may; sign.key or BD_SIGN_KEY names their key",
                code="untrusted",
            )

    def _proofs(self, view: View[BookbagState], history: list[Event]) -> dict[bytes, Proof]:
        prover = self._prover or Prover(BOOKBAG, self._roster, partial(_events_in, view), history)
        return {event.hash: prover.proof(event) for event in history}


def _events_in(view: View[BookbagState]) -> Iterable[Event]:
    return past(view.tips[BOOKBAG].keys(), partial(view.event, BOOKBAG)).values()


def _why_not(fact: Fact, proof: Proof, work: Submission) -> str:
    role = role_needed(fact.body)
    if not proof.is_proved:
        return f"it is {proof.in_words}"
    if fact.body.fingerprint:
        return "it was imported from a file"
    if role and role not in proof.roles:
        return "the roster does not give them that role"
    return "they are the student" if role and _is_student(fact.header.actor, work) else ""


def _within_role(fact: Fact, proof: Proof, work: Submission) -> Fact:
    """Anyone on the roster may raise a CRITICAL finding, but a student cannot clear one."""
    may_clear = proof.roles and not _is_student(fact.header.actor, work)
    if type(fact.body) is events.Annotated and not may_clear:
        return replace(fact, body=replace(fact.body, harmless=()))
    return fact


def _is_student(actor: str, work: Submission) -> bool:
    return is_same_actor(actor, work.actor) or is_same_actor(actor, work.student)


def _doubts(work: Submission, proofs: dict[bytes, Proof]) -> Iterator[str]:
    if work.fingerprint:
        yield "the submission was imported from a file, so its student is not proved"
    elif not proofs[work.event].is_proved:
        yield f"the submission by {work.actor} is {proofs[work.event].in_words}"
    # To leave such an event out would let whoever can edit the log silence a FAIL.
    for event_hash, proof in proofs.items():
        if proof.standing == "damaged":
            yield f"event {event_hash.hex()[:12]} is {proof.in_words}"


def _parts(round: Round) -> list[tuple[str, str]]:
    """Each role in a round, with who has spoken in it."""
    work = round.submission
    parts = [("student", work.actor), ("student", work.student)]
    parts += ((judge, each.actor) for judge in JUDGES for each in round.verdicts_of(judge))
    return parts + [(PRINCIPAL, each.actor) for each in round.decisions if each.is_accepted]


def _shared_roles(round: Round) -> Iterator[str]:
    for (role, name), (other_role, other) in combinations(dict.fromkeys(_parts(round)), 2):
        if role != other_role and is_same_actor(name, other):
            yield f"{name} is both its {role} and its {other_role}"


def _gist(fact: Fact) -> str:
    body, what = fact.body, "a note"
    if type(body) is events.Judged:
        what = f"the {body.judge}'s {body.verdict or 'withdrawal'}"
    elif type(body) is events.Decided:
        what = "the acceptance" if body.is_accepted else "the rejection"
    return f"{what} by {fact.header.actor} ({fact.hash.hex()[:12]})"
