"""The bookbag's events as the auditor sees them."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import merge
from itertools import takewhile
from typing import assert_never

from beadlog.eventstore.causality import ancestry
from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import View
from beadlog.eventstore.projection import Fact
from beadlog.projections.audit import entries
from beadlog.projections.audit.findings import Finding, finding
from beadlog.projections.bookbag import events
from beadlog.projections.bookbag.events import VOCABULARY
from beadlog.projections.bookbag.model import Bag
from beadlog.projections.bookbag.names import GLOBAL
from beadlog.projections.bookbag.namesakes import fold_apart, record_of
from beadlog.projections.bookbag.rules import shortfalls
from beadlog.projections.bookbag.service import Bookbag
from beadlog.projections.bookbag.state import BookbagState
from beadlog.projections.streams import BOOKBAG
from beadlog.projections.tracker.vocabulary import is_same_actor
from beadlog.projections.trust.proofs import role_needed


def events_of_bead(bookbag: Bookbag, reference: str) -> list[Event]:
    """Of its records in every namespace."""
    bags = bookbag.finder.everywhere(reference)

    def query(view: View[BookbagState]) -> list[Event]:
        histories = (history_of(view, bag) for bag in bags)
        return list(merge(*histories, key=lambda event: event.header.time))

    return bookbag.access.read(query)


def history_of(view: View[BookbagState], bag: Bag) -> list[Event]:
    history = view.history(BOOKBAG, bag.key.subject)
    return [e for e in history if (home := _record_with(view, e)) and home.key == bag.key]


def bookbag_entries(bookbag: Bookbag, logged: Sequence[Event]) -> list[entries.Entry]:
    """Each under the id that its bead has now."""
    found = bookbag.access.read(
        lambda view: [(bookbag_entry(view, e), _record_with(view, e)) for e in logged]
    )
    bags = {bag.key: bag for _, bag in found if bag and bag.current}
    ids = dict(zip(bags, bookbag.finder.present_ids([*bags.values()]), strict=True))
    for entry, bag in found:
        if bag and bag.current:
            entry["id"] = ids[bag.key]
    return [entry for entry, _ in found]


def _record_with(view: View[BookbagState], event: Event) -> Bag | None:
    bag = view.projection.bags.get(event.header.subject)
    return record_of(bag, VOCABULARY.read(event)) if bag and bag.namesakes else bag


def bookbag_entry(view: View[BookbagState], event: Event) -> entries.Entry:
    bag, fact = view.projection.bags.get(event.header.subject), VOCABULARY.read(event)
    entry = entries.entry(BOOKBAG, bag.bead if bag else "", event, fact, bookbag_summary)
    if bag and bag.bead and bag.namespace != GLOBAL:
        entry["repo"] = bag.namespace
        entry["summary"] += f" (in {bag.namespace})"
    return entry


def bookbag_findings(view: View[BookbagState], logged: Iterable[Event]) -> Iterator[Finding]:
    """`view` is a replay of `logged`, which is the whole bookbag stream."""
    for subject in dict.fromkeys(event.header.subject for event in logged):
        history = view.history(BOOKBAG, subject)
        facts, by_hash = view.facts(history), {event.hash: event for event in history}
        for fact in facts:
            for kind, what in (*_doubts(fact, facts, history), *_clashes(fact, facts, history)):
                if fact.body.fingerprint:
                    what += " (as imported)"
                yield finding(kind, BOOKBAG, fact.body.bead, by_hash[fact.hash], what)


def _doubts(fact: Fact, facts: Sequence[Fact], history: list[Event]) -> Iterator[tuple[str, str]]:
    body = fact.body
    if type(body) is events.Judged and not body.fingerprint:
        work = next((each for each in facts if each.hash == body.submission), None)
        if work and type(work.body) is events.Submitted:
            # Whoever imports a record is not its student.
            names = [work.body.student, *([] if work.body.fingerprint else [work.header.actor])]
            if any(is_same_actor(fact.header.actor, name) for name in names):
                yield "self_judged", f"judged their own submission, as {body.judge}"
    elif type(body) is events.Decided and body.is_accepted:
        saw = ancestry(history)
        seen = [each for each in facts if each is not fact and saw(fact.hash, each.hash)]
        bag = record_of(fold_apart(None, seen, saw), fact)
        missing = ["it is not the current submission"]
        if bag.current and bag.is_current(body.submission):
            missing = shortfalls(bag.current)
        although = f" although {'; '.join(missing)}" if missing else ""
        if body.is_override:
            yield "override", f"accepted it by override{although}{entries.because(fact)}"
        elif missing:
            yield "unsupported_acceptance", f"accepted it{although}"


def _clashes(fact: Fact, facts: Sequence[Fact], history: list[Event]) -> Iterator[tuple[str, str]]:
    """With the roles that were taken earlier in its round."""
    body, actor = fact.body, fact.header.actor
    if not (role := role_needed(body)):
        return
    # Whoever imports a record is not its student or its judge.
    earlier = [
        each
        for each in takewhile(lambda each: each is not fact, facts)
        if getattr(each.body, "submission", each.hash) == body.submission
        and not each.body.fingerprint
    ]
    own = (each for each in earlier if is_same_actor(each.header.actor, actor))
    roles = {"student" if type(e.body) is events.Submitted else role_needed(e.body) for e in own}
    roles -= {"", role} if role == events.PRINCIPAL else {"", role, "student"}  # See self_judged.
    if roles and not body.fingerprint:
        yield "two_roles", f"spoke as {role}, and was also its {' and its '.join(sorted(roles))}"
    verdicts = [each for each in earlier if role_needed(each.body) == role != events.PRINCIPAL]
    if any(not is_same_actor(each.header.actor, actor) for each in verdicts):
        saw = ancestry(history)
        seen = [each for each in verdicts if saw(fact.hash, each.hash)]
        for each in seen:
            stood = not any(other is not each and saw(other.hash, each.hash) for other in seen)
            if stood and not is_same_actor(each.header.actor, actor):
                was, now = each.body.verdict, body.verdict or "nothing"
                yield (
                    "replaced_verdict",
                    f"replaced {each.header.actor}'s {was} as {role} with {now}",
                )


def bookbag_summary(fact: Fact) -> str:
    match body := fact.body:
        case events.Submitted():
            return f"submitted by {body.student or 'an unnamed student'}"
        case events.Judged():
            score = "" if body.score is None else f", score {body.score:g}"
            critical = ", with a CRITICAL finding" if body.has_critical else ""
            verdict = body.verdict or "nothing"
            return f"{body.judge} says {verdict} of {body.submission.hex()[:12]}{score}{critical}"
        case events.Annotated():
            return "annotated, with a CRITICAL finding" if body.critical else "annotated"
        case events.Decided():
            outcome = "accepted" if body.is_accepted else "rejected"
            how = " by override" if body.is_override else ""
            return outcome + how + entries.because(fact)
        case events.Settled():
            return "settled its conflicts"
    assert_never(body)
