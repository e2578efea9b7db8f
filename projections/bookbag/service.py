"""The bookbag's operations: `workspace.bookbag`. Each call that writes is one transaction."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack

from msgspec.structs import replace

from beadlog.projections.bookbag import queries, records, rules, values
from beadlog.projections.bookbag.directory import Directory, Finder, Place, under_id
from beadlog.projections.bookbag.events import JUDGES, PRINCIPAL
from beadlog.projections.bookbag.model import PENDING
from beadlog.projections.bookbag.names import GLOBAL, Key, checked_key, key_of
from beadlog.projections.streams import BOOKBAG
from beadlog.projections.values.arguments import checked_limit

if TYPE_CHECKING:
    import builtins

    from beadlog.eventstore.folding import View
    from beadlog.eventstore.transaction import Transaction
    from beadlog.projections.access import Access
    from beadlog.projections.bookbag.acceptance import Acceptance
    from beadlog.projections.bookbag.model import Bag, Round, Said
    from beadlog.projections.bookbag.project import Project, Witness
    from beadlog.projections.bookbag.records import Record
    from beadlog.projections.bookbag.state import BookbagState

T = TypeVar("T")


class StudentFields(TypedDict, total=False):
    student: str | None
    """The student's name or role; the actor, if it is not given."""
    task: str | None
    domain: str | None
    difficulty: str | None
    summary: str | None
    verification: str | None
    lens: str | None
    ac_met: Sequence[str]
    files_changed: Sequence[str]
    blockers: Sequence[str]


class Bookbag:
    """A record is a dict as `<bead>.json` has it, with `submission` and `outcome` beside.

    `repo` is the namespace, the global one by default. The id need not be in the tracker; if the
    `directory` knows it, the record is that of the bead, under whichever id it was submitted.
    """

    def __init__(
        self, access: Access[BookbagState], directory: Directory | None = None, *, project: Project
    ) -> None:
        self.access = access
        self._project = project
        self._directory = directory

    @property
    def finder(self) -> Finder:
        return Finder(self.access, self._directory)

    def submit(
        self,
        id: str,
        output: str | None = None,
        *,
        commit: str | None = None,
        base: str | None = None,
        repo: str | None = None,
        extra: Mapping[str, Any] | None = None,
        **fields: Unpack[StudentFields],
    ) -> Record:
        """Start a new round, which nobody has judged. The artifact is `output`, or a commit's diff.

        The diff starts where the commit left `base`, which by default is the main branch.
        """
        from beadlog.projections.bookbag.artifacts import artifact_of

        checked_key(key_of(id, repo))
        place, notes = self.finder.place(id, repo), values.checked_extra(extra)
        key = checked_key(place.key)
        # It must follow the bead's records under its former ids, whatever the clocks say.
        after = [bag.latest.order + 1 for bag in place.bags]
        output, names = artifact_of(self._project, output, commit, base)
        given, witness = (
            values.checked_student_fields({**fields, "output": output}),
            self._witness(),
        )
        student = given.pop("student", "")

        def decide(transaction: Transaction[BookbagState]) -> tuple[Record, bytes]:
            view = transaction.view
            if witness:
                witness.admit(transaction, "", None)
            name, time = student or transaction.actor, max([transaction.now, *after])
            changes = rules.submit(key, name, given, stands_apart=place.is_shared, commit=names)
            transaction.emit(replace(change, happened_at=time) for change in changes)
            staged = queries.find(view.projection, key)[1].submission.event
            transaction.emit(rules.annotate(key, staged, notes))
            return _described(view, key), _text_digest(view, staged)

        def committed_hash(view: View[BookbagState]) -> str:
            # The commit changes the hash, and another submission may have followed by now.
            newest_first = reversed(queries.find(view.projection, key)[0].submissions)
            return next(each for each in newest_first if _text_digest(view, each) == salted).hex()

        record, salted = self.access.transact(decide)
        return record | {"submission": self.access.read(committed_hash)}

    def verdict(
        self,
        id: str,
        judge: str,
        verdict: str,
        *,
        repo: str | None = None,
        submission: str | None = None,
        score: float | None = None,
        confidence: float | None = None,
        findings: Iterable[Mapping[str, Any] | str] = (),
        lens: str | None = None,
        extra: Mapping[str, Any] | None = None,
    ) -> Record:
        """Judge the current submission, or the one named; `is_current` says whether it counts.

        The result holds this judge's verdict only, so that it gives the other's away to nobody.
        """
        name = values.checked_judge(judge)
        score = values.checked_number("score", score, 100)
        given = [findings] if isinstance(findings, str | Mapping) else [*findings]
        parts = {
            "findings": values.checked_findings(given) or None,
            "confidence": values.checked_number("confidence", confidence, 1),
            "lens": lens,
        }
        own: Record = {f"{name}_{part}": v for part, v in parts.items() if v is not None}
        notes = values.checked_extra(extra, name)
        own |= {each: notes.pop(each) for each in [*notes] if each.startswith(f"{name}_")}
        place = self.finder.found(id, repo)
        key, witness = rules.holding(place.bags, submission).key, self._witness()

        def decide(transaction: Transaction[BookbagState]) -> Record:
            bag, _ = queries.find(transaction.view.projection, key)
            judged = rules.named_submission(bag, submission)
            if witness:
                witness.admit(transaction, name, bag if bag.is_current(judged) else None)
            is_ours = partial(_is_ours, transaction)
            said = rules.judge(bag, transaction.actor, judged, name, verdict, score, own, is_ours)
            transaction.emit([*said, *rules.annotate(bag.key, judged, notes)])
            return {
                "bead": place.key.bead,
                "repo": bag.namespace,
                "submission": judged.hex(),
                "is_current": key == place.bags[-1].key and bag.is_current(judged),
                "judge": name,
                "verdict": verdict,
                "score": score,
                "findings": parts["findings"] or [],
            }

        said, warn = self.access.transact(decide), self._project.surroundings.warn
        if not said["is_current"]:
            warn("that submission was superseded: the verdict is kept, but does not count")
        for text in values.without_severity(given):
            warn(f"the finding {text[:60]!r} names no severity, so it counts as MEDIUM")
        return said

    def accept(
        self,
        id: str,
        *,
        repo: str | None = None,
        submission: str | None = None,
        reason: str = "",
        override: bool = False,
        extra: Mapping[str, Any] | None = None,
    ) -> Record:
        """Accept if the verdicts support it, or else raise `NotSupported` with what is missing."""
        place = self.finder.found(id, repo)
        return self._decide(place, submission, extra, reason, is_accepted=True, override=override)

    def reject(
        self,
        id: str,
        *,
        repo: str | None = None,
        submission: str | None = None,
        reason: str = "",
        extra: Mapping[str, Any] | None = None,
    ) -> Record:
        """Reject, whatever the judges have said so far."""
        place = self.finder.found(id, repo)
        return self._decide(place, submission, extra, reason, is_accepted=False)

    def show(self, id: str, *, repo: str | None = None, judge: str | None = None) -> Record:
        """For a `judge`, the record leaves out what the others have said."""
        from beadlog.projections.bookbag.acceptance import names_in

        judges = JUDGES if judge is None else (values.checked_judge(judge),)
        place = self.finder.found(id, repo)

        def query(view: View[BookbagState]) -> Record:
            bag, round = queries.find(view.projection, place.bags[-1].key)
            record = queries.described(bag.key, round, judges)
            return record | names_in(self._project, view, bag, judges)

        return _shown(place, self.access.read(query))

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
            return why or _shown(place, queries.described(key, round))

        return wait_for(key_of(id, repo), look, timeout_s, interval_s, sync)

    def conflicts(self) -> builtins.list[dict[str, Any]]:
        """What merges decided about judgments, as `bd conflicts` lists it."""
        bags = self.access.read(lambda view: queries.disputed(view.projection))
        return [
            queries.conflict(bag, dispute) | {"id": id}
            for bag, id in zip(bags, self.finder.present_ids(bags), strict=True)
            for dispute in bag.disputes
        ]

    def settle(self, id: str, *, repo: str | None = None) -> None:
        """Take a record's conflicts off the list. Their outcome stays: a FAIL is still a FAIL."""
        keys = [bag.key for bag in self.finder.found(id, repo).bags]

        def decide(transaction: Transaction[BookbagState]) -> None:
            for key in keys:
                transaction.emit(rules.settle(queries.find(transaction.view.projection, key)[0]))

        self.access.transact(decide)

    def _witness(self) -> Witness | None:
        """None if there is no roster, so that nothing of it is even imported."""
        return self._project.witness() if self._project.has_roster else None

    def _about(self, id: str, repo: str | None, query: Callable[[Bag, Round], T]) -> T:
        return self._read(self.finder.found(id, repo), query)

    def _read(self, place: Place, query: Callable[[Bag, Round], T]) -> T:
        key = place.bags[-1].key
        return self.access.read(lambda view: query(*queries.find(view.projection, key)))

    def _decide(
        self,
        place: Place,
        submission: str | None,
        extra: Mapping[str, Any] | None,
        reason: str,
        *,
        is_accepted: bool,
        override: bool = False,
    ) -> Record:
        key, notes, witness = place.bags[-1].key, values.checked_extra(extra), self._witness()

        def decide(transaction: Transaction[BookbagState]) -> Record:
            view, state = transaction.view, transaction.view.projection
            bag, round = queries.find(state, key)
            rules.require_current([*place.bags[:-1], bag], submission)
            if witness:
                witness.admit(transaction, PRINCIPAL, bag if is_accepted else None)
            transaction.emit(rules.annotate(bag.key, round.submission.event, notes))
            bag, round = queries.find(state, key)
            if witness:
                counted = witness.counted(view, bag, staged=view.in_memory)
                bag, round = counted.bag, counted.round
                if is_accepted and counted.doubts:
                    hint = "the work must be submitted and judged again"
                    raise rules.NotSupported(bag.key, [*counted.doubts], hint)
            is_ours = partial(_is_ours, transaction)
            transaction.emit(
                rules.decide(
                    bag,
                    round,
                    is_accepted=is_accepted,
                    reason=reason,
                    override=override,
                    is_ours=is_ours,
                )
            )
            return _shown(place, _described(transaction.view, key))

        return self.access.transact(decide)


def _is_ours(transaction: Transaction[BookbagState], said: Said) -> bool:
    key, event = transaction.key_for(BOOKBAG), transaction.view.event(BOOKBAG, said.event)
    return not key or (event is not None and event.must_be_signed and event.header.key == key)


def _shown(place: Place, record: Record) -> Record:
    return under_id(record, place.bags[-1], place.key.bead)


def _row(bag: Bag, present_id: str, judges: tuple[str, ...]) -> Record:
    assert bag.current is not None
    known = {"bead": bag.bead, "repo": bag.namespace, "outcome": bag.current.outcome}
    return under_id(queries.described(bag.key, bag.current, judges) | known, bag, present_id)


def _described(view: View[BookbagState], key: Key) -> Record:
    bag, round = queries.find(view.projection, key)
    return queries.described(bag.key, round)


def _text_digest(view: View[BookbagState], event_hash: bytes) -> bytes:
    event = view.event(BOOKBAG, event_hash)
    return event.header.text_digest if event else b""
