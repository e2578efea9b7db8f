"""Work against judgments: what the bookbag said of each bead when it was closed.

Neither store knows of the other, so their events are compared by time.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypedDict

from beadlog.eventstore.causality import ancestry
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.folding import View
from beadlog.eventstore.projection import Fact, Saw
from beadlog.projections.audit.bead_replay import present_id
from beadlog.projections.bead_names import Lookup
from beadlog.projections.bookbag.acceptance import standing_round
from beadlog.projections.bookbag.fold import fold, said_in
from beadlog.projections.bookbag.model import ACCEPTED, PENDING, REJECTED, Bag, Round, Submission
from beadlog.projections.bookbag.project import Witness
from beadlog.projections.bookbag.state import EVERY_RECORD, BookbagState
from beadlog.projections.history import Past
from beadlog.projections.stores import Stores
from beadlog.projections.streams import BOOKBAG, TRACKER
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.vocabulary import CLOSED
from beadlog.projections.values.arguments import listed
from beadlog.projections.values.times import format_precisely

OVERRIDDEN, NEVER_SUBMITTED = "overridden", "never_submitted"
STANDINGS = (REJECTED, PENDING, OVERRIDDEN, NEVER_SUBMITTED, ACCEPTED)
"""The most worrying first."""


class Close(TypedDict):
    id: str
    title: str
    issue_type: str
    said: str
    """One of `STANDINGS`, as of the close."""
    says_now: str
    closed_at: str
    closed_by: str
    """Empty for an imported close, since an export does not tell."""
    close_reason: str
    is_forced: bool
    is_imported: bool
    event: str
    repo: str
    submission: str
    decided_by: str


class Standing(NamedTuple):
    word: str = NEVER_SUBMITTED
    repo: str = ""
    submission: str = ""
    decided_by: str = ""


def closes(source: Stores | Past, said: Sequence[str] = ()) -> list[Close]:
    """The closed beads, wisps apart, in the order of `STANDINGS` and then of time."""
    wanted = listed(said)
    for word in wanted:
        if word not in STANDINGS:
            raise Refusal(f"invalid standing {word!r}", hint=f"use {', '.join(STANDINGS)}")
    witness = source.witness()
    found = source.bookbag.access.read(
        lambda bookbag: source.tracker.read(
            lambda board: closes_in(board, Standings(board, bookbag, witness))
        )
    )
    if found and not source.bookbag.access.read(_has_records):
        source.surroundings.warn(
            "there is no bookbag at all: nothing was ever submitted, or the judgments were left out"
        )
    return [close for close in found if close["said"] in wanted or not wanted]


def _has_records(bookbag: View[BookbagState]) -> bool:
    return next(bookbag.projection.queue(EVERY_RECORD), None) is not None


def closes_in(board: Board, standings: "Standings") -> list[Close]:
    beads = map(board.get, board.state.beads.keys())
    found = [
        close
        for bead in beads
        if bead and bead.status == CLOSED and bead.stream == TRACKER
        if (close := last_close(board, bead, standings))
    ]
    return sorted(found, key=lambda c: (STANDINGS.index(c["said"]), c["closed_at"], c["id"]))


def is_close(fact: Fact) -> bool:
    match body := fact.body:
        case events.Created():
            return body.fields.status == CLOSED
        case events.Updated():
            return "status" in body.names and body.values.status == CLOSED
    return type(body) is events.Closed


class _Share(NamedTuple):
    """The rounds of one record that were about one bead."""

    bag: Bag
    facts: list[Fact]
    saw: Saw

    def known_with(self, facts: list[Fact]) -> list[Fact]:
        """These events, and all that their writers knew, whatever the clocks said."""
        given = {fact.hash for fact in facts}
        return [f for f in self.facts if f.hash in given or any(self.saw(g, f.hash) for g in given)]


class Standings:
    """What the bookbag says of beads, under whichever ids they were submitted.

    With a roster, only what counts is heard.
    """

    def __init__(self, board: Board, bookbag: View[BookbagState], witness: Witness) -> None:
        self._bookbag = bookbag
        self._witness = witness
        self._lookup = Lookup(board)
        self._records: defaultdict[bytes, list[tuple[bytes, bytes]]] = defaultdict(list)
        """By bead: the subject and the uid of each record that has a round about it."""
        self._last_asked: dict[bytes, list[_Share]] = {}
        for bag in bookbag.projection.queue(EVERY_RECORD):
            for uid in self._shares_in(bag):
                self._records[uid].append((bag.key.subject, bag.uid))

    def now(self, uid: bytes) -> Standing:
        return self._of(uid, lambda fact: True)

    def at(self, uid: bytes, time: int, *, is_imported: bool = False) -> Standing:
        """An imported close predates the log, so it is held against the dates that imports give."""
        return self._of(uid, lambda f: (f.header.order if is_imported else f.header.time) <= time)

    def _of(self, uid: bytes, counts: Callable[[Fact], bool]) -> Standing:
        if uid not in self._last_asked:
            bags = (self._bookbag.projection.record_in(*r) for r in self._records.get(uid, ()))
            self._last_asked = {uid: [self._shares_in(bag)[uid] for bag in bags if bag]}
        shares = self._last_asked[uid]
        return _standing([(s.bag, self._round(s, list(filter(counts, s.facts)))) for s in shares])

    def _shares_in(self, bag: Bag) -> dict[bytes, _Share]:
        history = self._bookbag.history(BOOKBAG, bag.key.subject)
        by_bead, saw = _by_bead(bag, self._bookbag.facts(history), self._lookup), ancestry(history)
        return {uid: _Share(bag, facts, saw) for uid, facts in by_bead.items()}

    def _round(self, share: _Share, facts: list[Fact]) -> Round | None:
        known = share.known_with(facts)
        bag = fold(None, known, share.saw)
        if bag.current is None:
            return None
        return standing_round(self._witness.counted(self._bookbag, bag, among=known))


def _by_bead(bag: Bag, facts: Sequence[Fact], lookup: Lookup) -> dict[bytes, list[Fact]]:
    """Round by round, since an older clone files two holders of one id in one record."""
    own = {*bag.submissions, *(c for same in bag.copies.values() for c in same)}
    beads: dict[bytes, bytes] = {}
    found = defaultdict(list)
    for fact in facts:
        said = said_in(fact) if fact.hash in own else None
        if type(said) is Submission and (bead := lookup.judged(bag.bead, said)):
            beads[fact.hash] = bead.uid
        if uid := beads.get(getattr(fact.body, "submission", fact.hash)):
            found[uid].append(fact)
    return found


def _standing(rounds: list[tuple[Bag, Round | None]]) -> Standing:
    """In each namespace the latest submission counts, and among namespaces the worst."""
    submitted = [(bag, round) for bag, round in rounds if round]
    submitted.sort(key=lambda pair: (pair[1].submission.order, pair[1].submission.event))
    latest = {bag.key.folder: _standing_of(bag, round) for bag, round in submitted}
    return min(latest.values(), key=lambda each: STANDINGS.index(each.word), default=Standing())


def _standing_of(bag: Bag, round: Round) -> Standing:
    decision = round.decision
    is_override = decision is not None and decision.is_accepted and decision.is_override
    return Standing(
        OVERRIDDEN if is_override else round.outcome,
        bag.namespace,
        round.submission.event.hex(),
        decision.actor if decision else "",
    )


def last_close(board: Board, bead: Bead, standings: Standings) -> Close | None:
    facts = list(filter(is_close, board.view.facts(board.view.history(TRACKER, bead.uid))))
    if not facts:
        return None
    # Of closes on two clones, the one that the merge kept.
    fact = next((each for each in facts if each.header.time == bead.closed_at), facts[-1])
    is_imported = getattr(fact.body, "is_imported", False)
    time = (bead.closed_at if is_imported else None) or fact.header.time
    then = standings.at(bead.uid, time, is_imported=is_imported)
    return Close(
        id=present_id(board, bead.uid),
        title=bead.title,
        issue_type=bead.issue_type,
        said=then.word,
        says_now=standings.now(bead.uid).word,
        closed_at=format_precisely(time),
        closed_by="" if is_imported else fact.header.actor,
        close_reason=bead.close_reason,
        is_forced=getattr(fact.body, "is_forced", False),
        is_imported=is_imported,
        event=fact.hash.hex(),
        repo=then.repo,
        submission=then.submission,
        decided_by=then.decided_by,
    )
