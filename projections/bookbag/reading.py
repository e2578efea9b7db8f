"""The half of `workspace.bookbag` that only reads."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from beadlog.projections.bookbag import queries, records, rules, values
from beadlog.projections.bookbag.directory import Directory, Finder, Place, under_id
from beadlog.projections.bookbag.events import JUDGES
from beadlog.projections.bookbag.model import PENDING
from beadlog.projections.bookbag.names import GLOBAL, key_of
from beadlog.projections.values.arguments import checked_limit

if TYPE_CHECKING:
    import builtins

    from beadlog.eventstore.folding import View
    from beadlog.projections.access import Access
    from beadlog.projections.bookbag.acceptance import Acceptance
    from beadlog.projections.bookbag.model import Bag, Round
    from beadlog.projections.bookbag.project import Project, Witness
    from beadlog.projections.bookbag.records import Record
    from beadlog.projections.bookbag.state import BookbagState

T = TypeVar("T")


class Reading:
    def __init__(
        self, access: Access[BookbagState], directory: Directory | None = None, *, project: Project
    ) -> None:
        self.access = access
        self._project = project
        self._directory = directory

    @property
    def finder(self) -> Finder:
        return Finder(self.access, self._directory)

    def show(self, id: str, *, repo: str | None = None, judge: str | None = None) -> Record:
        """For a `judge`, the record leaves out what the others have said."""
        from beadlog.projections.bookbag.acceptance import names_in

        judges = JUDGES if judge is None else (values.checked_judge(judge),)
        place = self.finder.found(id, repo)

        def query(view: View[BookbagState]) -> Record:
            bag, round = queries.find(view.projection, place.bags[-1].key)
            record = queries.described(bag.key, round, judges)
            return record | names_in(self._project, view, bag, judges)

        return shown(place, self.access.read(query))

    def artifact(self, id: str, *, repo: str | None = None) -> Record:
        """The current `submission` with its `output`, which nothing said later can have changed."""

        def query(bag: Bag, round: Round) -> Record:
            output = records.submission_fields(bag.key, round.submission).get("output", "")
            return {"submission": round.submission.event.hex(), "output": output}

        return self._about(id, repo, query)

    def check(
        self,
        id: str,
        *,
        repo: str | None = None,
        commit: str | None = None,
        base: str | None = None,
    ) -> Acceptance:
        """Whether the current submission is accepted by those who count, and what is missing.

        A `commit` must have the tree that was submitted, in a diff that starts within `base`.
        """
        from beadlog.projections.bookbag.acceptance import check

        return check(self.access, self._project, self.finder.place(id, repo), commit, base)

    def check_everywhere(self, id: str) -> Acceptance:
        """As `check`, in the namespace where the bead is furthest from acceptance."""
        checks = [self.check(id, repo=repo) for repo in self.namespaces(id) or [GLOBAL]]
        return min(checks, key=lambda each: (each["accepted"], each["outcome"] == PENDING))

    def namespaces(self, id: str) -> builtins.list[str]:
        """Those in which this id has a record."""
        return self.finder.namespaces(id)

    def shortfalls(self, id: str, *, repo: str | None = None) -> builtins.list[str]:
        """What `accept` would find missing."""
        key, witness = self.finder.found(id, repo).bags[-1].key, self._project.witness()
        counted = self.access.read(lambda v: witness.counted(v, queries.find(v.projection, key)[0]))
        return [*counted.doubts, *rules.shortfalls(counted.round)]

    def list(
        self,
        *,
        repo: str | None = None,
        needs: str | None = None,
        outcome: str | None = None,
        limit: int | None = None,
    ) -> builtins.list[Record]:
        """The records of one namespace or of all, the oldest submission first.

        A judge's queue leaves out what the others have said. With a roster, only what counts is in.
        """
        judges, kept, witness = queries.shown_to(needs), checked_limit(limit), self._witness()

        def matching(view: View[BookbagState]) -> Iterable[Bag]:
            if witness is None:
                return (bag for bag, _ in queries.listed(view.projection, repo, needs, outcome))
            from beadlog.projections.bookbag.acceptance import listed

            return listed(view, witness, repo, needs, outcome)

        def first(count: int | None) -> builtins.list[Bag]:
            return self.access.read(lambda view: [*islice(matching(view), count)])

        asked = kept
        while True:
            found = self.finder.standing(bags := first(asked))
            if asked is None or len(bags) < asked or len(found) >= (kept or 0):
                return [_row(bag, id, judges) for id, bag in found[:kept]]
            asked *= 2  # Some were superseded under another id.

    def history(self, id: str, *, repo: str | None = None) -> builtins.list[Record]:
        """Each round's record with its `events`, the earliest first."""
        from beadlog.projections.bookbag.rounds import history

        place, witness = self.finder.found(id, repo), self._project.witness()

        def query(view: View[BookbagState]) -> builtins.list[Record]:
            bags = [queries.find(view.projection, bag.key)[0] for bag in place.bags]
            told = [under_id(r, bag, place.key.bead) for bag in bags for r in history(view, bag)]
            proofs = {
                name: each for bag in bags for name, each in witness.proofs(view, bag).items()
            }
            for event in (event for round in told for event in round["events"]):
                event |= proofs[event["hash"]]
            return [
                round | {"round": number, "is_current": number == len(told)}
                for number, round in enumerate(told, 1)
            ]

        return self.access.read(query)

    def validate(self, id: str, *, repo: str | None = None) -> builtins.list[str]:
        """The problems that a reader of the record's file would report."""
        try:
            return self._about(id, repo, lambda b, r: records.problems(records.record(b.key, r)))
        except queries.NoRecord:
            return [records.NOT_FOUND]

    def validate_all(self, *, repo: str | None = None) -> builtins.list[str]:
        """The problems of every record, each after its record's name."""
        return self.access.read(
            lambda view: [
                f"{bag.key}: {problem}"
                for bag, round in queries.listed(view.projection, repo)
                for problem in records.problems(records.record(bag.key, round))
            ]
        )

    def wait(
        self,
        id: str,
        *,
        repo: str | None = None,
        for_decision: bool = False,
        timeout_s: float = 120,
        interval_s: float = 0.2,
        sync: Callable[[], object] | None = None,
    ) -> Record:
        """The record, once both judges have spoken or it is decided. A missing one is awaited.

        With a roster it holds only what counts. `sync`, such as `project.sync`, brings the news.
        """
        from beadlog.projections.bookbag.acceptance import standing_round
        from beadlog.projections.bookbag.waiting import awaited, wait_for

        def look() -> Record | str:
            place, witness = self.finder.place(id, repo), self._project.witness()
            if not place.bags:
                return "nothing was submitted, so cto_verdict and coo_verdict are missing"
            key = place.bags[-1].key
            counted = self.access.read(
                lambda view: witness.counted(view, queries.find(view.projection, key)[0])
            )
            round = standing_round(counted)
            why = awaited(round, for_decision=for_decision)
            return why or shown(place, queries.described(key, round))

        return wait_for(key_of(id, repo), look, timeout_s, interval_s, sync)

    def conflicts(self) -> builtins.list[dict[str, Any]]:
        """What merges decided about judgments, as `bd conflicts` lists it."""
        bags = self.access.read(lambda view: queries.disputed(view.projection))
        return [
            queries.conflict(bag, dispute) | {"id": id}
            for bag, id in zip(bags, self.finder.present_ids(bags), strict=True)
            for dispute in bag.disputes
        ]

    def _witness(self) -> Witness | None:
        """None if there is no roster, so that nothing of it is even imported."""
        return self._project.witness() if self._project.has_roster else None

    def _about(self, id: str, repo: str | None, query: Callable[[Bag, Round], T]) -> T:
        return self._read(self.finder.found(id, repo), query)

    def _read(self, place: Place, query: Callable[[Bag, Round], T]) -> T:
        key = place.bags[-1].key
        return self.access.read(lambda view: query(*queries.find(view.projection, key)))


def shown(place: Place, record: Record) -> Record:
    return under_id(record, place.bags[-1], place.key.bead)


def _row(bag: Bag, present_id: str, judges: tuple[str, ...]) -> Record:
    assert bag.current is not None
    known = {"bead": bag.bead, "repo": bag.namespace, "outcome": bag.current.outcome}
    return under_id(queries.described(bag.key, bag.current, judges) | known, bag, present_id)
