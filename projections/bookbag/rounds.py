"""Every round of one record, folded again from that record's events."""

from typing import Any, NamedTuple

from beadlog.eventstore.causality import ancestry
from beadlog.eventstore.folding import View
from beadlog.eventstore.projection import Fact
from beadlog.projections.bookbag import records
from beadlog.projections.bookbag.fold import fold, said_in
from beadlog.projections.bookbag.model import Bag, Decision, Round, Said, Submission, Verdict
from beadlog.projections.bookbag.names import Key
from beadlog.projections.bookbag.queries import described
from beadlog.projections.bookbag.records import Record
from beadlog.projections.bookbag.state import BookbagState
from beadlog.projections.streams import BOOKBAG
from beadlog.projections.values.times import format_time


class Told(NamedTuple):
    round: Round
    everything: list[Said]
    """All that was said in the round, in order, whether or not it still stands."""


def rounds_of(view: View[BookbagState], key: Key) -> list[Told]:
    """The earliest first."""
    bag = view.projection.record(key)
    if bag is None or bag.current is None:
        return []
    history = view.history(BOOKBAG, key.subject)
    original = {copy: same[0] for same in bag.copies.values() for copy in same}
    by_round: dict[bytes, list[Fact]] = {submission: [] for submission in bag.submissions}
    for fact in view.facts(history):
        named = getattr(fact.body, "submission", fact.hash)
        by_round.get(original.get(named, named), []).append(fact)
    saw, told = ancestry(history), []
    for submission, facts in by_round.items():
        round = bag.current if bag.is_current(submission) else fold(None, facts, saw).current
        if round is not None:
            hidden = {fact.body.fingerprint for fact in facts if fact.text is None} - {b""}
            said = [said_in(fact) for fact in facts if original.get(fact.hash) in (None, fact.hash)]
            for each in said:
                each.fields = None if each.fingerprint in hidden else each.fields
            told.append(Told(round, said))
    return told


def history(view: View[BookbagState], bag: Bag) -> list[Record]:
    return [
        described(bag.key, round)
        | {
            "round": number,
            "is_current": bag.is_current(round.submission.event),
            "events": [_entry(bag, round, said) for said in everything],
        }
        for number, (round, everything) in enumerate(rounds_of(view, bag.key), 1)
    ]


def _entry(bag: Bag, round: Round, said: Said) -> dict[str, Any]:
    stands = True
    fields: Record
    if type(said) is Submission:
        kind, fields = "submitted", {"student": said.student}
    elif type(said) is Verdict:
        own = records.verdict_fields(said).items()
        kind, fields = "judged", {name.partition("_")[2]: value for name, value in own}
        fields["judge"] = said.judge
        stands = any(verdict.event == said.event for verdict in round.verdicts)
    elif type(said) is Decision:
        kind, fields = "decided", records.decision_fields(said) | {"accepted": said.is_accepted}
        stands = round.decision is not None and round.decision.event == said.event
    else:
        kind, fields = "annotated", {"fields": records.fields_of(said)}
    copies = [event.hex() for event in bag.hashes(said)[1:]]
    return fields | {
        "hash": said.event.hex(),
        "type": kind,
        "actor": said.actor,
        "time": format_time(said.time),
        "stands": stands,
        "is_imported": bool(said.fingerprint),
        "is_redacted": said.fields is None,
        **({"copies": copies} if copies else {}),
    }
