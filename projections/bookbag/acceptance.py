"""Whether a record's current submission is accepted, and if not, what is missing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, TypedDict

from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.projections.bookbag import queries, rules
from beadlog.projections.bookbag.artifacts import differences_from
from beadlog.projections.bookbag.events import JUDGES
from beadlog.projections.bookbag.model import ACCEPTED, PENDING, REJECTED, Bag, Round, Said
from beadlog.projections.bookbag.records import Record
from beadlog.projections.streams import BOOKBAG

if TYPE_CHECKING:
    from beadlog.eventstore.folding import View
    from beadlog.projections.access import Access
    from beadlog.projections.bookbag.directory import Place
    from beadlog.projections.bookbag.events import Submitted
    from beadlog.projections.bookbag.project import Counted, Project, Witness
    from beadlog.projections.bookbag.state import BookbagState


class Acceptance(TypedDict):
    bead: str
    repo: str
    accepted: bool
    outcome: str
    """accepted, rejected or pending, by what counts."""
    missing: list[str]
    """Empty if it is accepted."""
    notes: list[str]
    """What was not counted, or could not be checked."""
    submission: str
    commit: str
    tree: str
    is_override: bool
    has_roster: bool


def check(
    access: Access[BookbagState],
    project: Project,
    place: Place,
    revision: str | None = None,
    base: str | None = None,
) -> Acceptance:
    if base is not None and revision is None:
        raise Refusal("a base needs a commit to check", hint="add --commit REV")
    witness, has_roster = project.witness(), project.has_roster
    result = Acceptance(
        bead=place.key.bead,
        repo=place.key.namespace,
        accepted=False,
        outcome=PENDING,
        missing=["nothing was submitted"],
        notes=[],
        submission="",
        commit="",
        tree="",
        is_override=False,
        has_roster=has_roster,
    )
    if not place.bags:
        return result

    def query(view: View[BookbagState]) -> tuple[Counted, Submitted]:
        bag = queries.find(view.projection, place.bags[-1].key)[0]
        event = view.event(BOOKBAG, bag.latest.event)
        assert event is not None
        return witness.counted(view, bag), view.facts([event])[0].body

    counted, work = access.read(query)
    outcome, missing = outcome_of(counted)
    differences: list[str] = []
    unchecked: list[str] = []
    if revision is not None:
        differences, unchecked = differences_from(
            project.commits(), counted.round, work, revision, base
        )
    decision = counted.round.decision
    return result | {
        "accepted": outcome == ACCEPTED and not differences,
        "outcome": outcome,
        "missing": missing + differences,
        "notes": [*counted.notes, *unchecked, *_changes_of_id(place)],
        "submission": counted.round.submission.event.hex(),
        "commit": work.commit,
        "tree": work.tree,
        "is_override": decision is not None and decision.is_override,
    }


def _changes_of_id(place: Place) -> Iterator[str]:
    """Anyone can rename, so an id alone does not say which work was accepted."""
    if (former := place.bags[-1].bead) != place.key.bead:
        yield f"it was submitted as {former}"
    if place.is_shared:
        yield f"another issue was submitted as {place.key.bead}, and this answer is not about it"


def listed(
    view: View[BookbagState],
    witness: Witness,
    namespace: str | None,
    needs: str | None,
    outcome: str | None,
) -> Iterator[Bag]:
    """Records with only what counts. The stored queues are no help, since they believe anyone."""
    queries.check_filters(needs, outcome)
    bags = (bag for bag, _ in queries.listed(view.projection, namespace))
    for counted in witness.counted_all(view, bags):
        round = standing_round(counted)
        if needs in (None, *round.needs) and outcome in (None, round.outcome):
            yield replace(counted.bag, current=round)


def standing_round(counted: Counted) -> Round:
    """Without an acceptance that does not count."""
    round = counted.round
    return round if outcome_of(counted)[0] == round.outcome else replace(round, decisions=())


def outcome_of(counted: Counted) -> tuple[str, list[str]]:
    """The outcome, and what stands between it and an acceptance."""
    round, decision = counted.round, counted.round.decision
    missing = [*counted.doubts, *rules.shortfalls(round)]
    if decision is None:
        has_lapsed = any(each.has_lapsed for each in round.decisions)
        why = "its acceptance was overtaken" if has_lapsed else "the principal has not decided"
        return PENDING, [*missing, why]
    if not decision.is_accepted:
        reason = f": {decision.reason}" if decision.reason else ""
        return REJECTED, [*missing, f"{decision.actor} rejected it{reason}"]
    # The principal's clone may have counted verdicts that this roster does not.
    if counted.doubts or (counted.has_roster and missing and not decision.is_override):
        return PENDING, missing
    return ACCEPTED, []


def names_in(
    project: Project, view: View[BookbagState], bag: Bag, judges: tuple[str, ...]
) -> Record:
    """Whose names are proved, and what counts. Nothing, if there is no roster and no key."""
    assert bag.current is not None
    parts: dict[str, Said | None] = {"submission": bag.latest}
    parts |= {judge: bag.current.verdict(judge) for judge in judges}
    if judges == JUDGES:
        parts["decision"] = bag.current.decision
    said = {part: each.event for part, each in parts.items() if each}
    logged = (view.event(BOOKBAG, each) for each in said.values())
    if not project.has_roster and not any(e and e.header.key for e in logged):
        return {}

    witness = project.witness()
    proofs = witness.proofs(view, bag)
    names: Record = {"proofs": {part: proofs[each.hex()] for part, each in said.items()}}
    if project.has_roster and judges == JUDGES:
        names["trusted_outcome"] = outcome_of(witness.counted(view, bag))[0]
    return names
