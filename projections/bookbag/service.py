"""The bookbag's operations: `workspace.bookbag`. Each call that writes is one transaction."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from msgspec.structs import replace

from beadlog.projections.bookbag import queries, rules, values
from beadlog.projections.bookbag.directory import Place
from beadlog.projections.bookbag.events import PRINCIPAL
from beadlog.projections.bookbag.names import Key, checked_key, key_of
from beadlog.projections.bookbag.reading import Reading, shown
from beadlog.projections.streams import BOOKBAG

if TYPE_CHECKING:
    from beadlog.eventstore.folding import View
    from beadlog.eventstore.transaction import Transaction
    from beadlog.projections.bookbag.model import Said
    from beadlog.projections.bookbag.records import Record
    from beadlog.projections.bookbag.state import BookbagState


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


class Bookbag(Reading):
    """A record is a dict as `<bead>.json` has it, with `submission` and `outcome` beside.

    `repo` is the namespace, the global one by default. The id need not be in the tracker; if the
    `directory` knows it, the record is that of the bead, under whichever id it was submitted.
    """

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

    def settle(self, id: str, *, repo: str | None = None) -> None:
        """Take a record's conflicts off the list. Their outcome stays: a FAIL is still a FAIL."""
        keys = [bag.key for bag in self.finder.found(id, repo).bags]

        def decide(transaction: Transaction[BookbagState]) -> None:
            for key in keys:
                transaction.emit(rules.settle(queries.find(transaction.view.projection, key)[0]))

        self.access.transact(decide)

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
            return shown(place, _described(transaction.view, key))

        return self.access.transact(decide)


def _is_ours(transaction: Transaction[BookbagState], said: Said) -> bool:
    key, event = transaction.key_for(BOOKBAG), transaction.view.event(BOOKBAG, said.event)
    return not key or (event is not None and event.must_be_signed and event.header.key == key)


def _described(view: View[BookbagState], key: Key) -> Record:
    bag, round = queries.find(view.projection, key)
    return queries.described(bag.key, round)


def _text_digest(view: View[BookbagState], event_hash: bytes) -> bytes:
    event = view.event(BOOKBAG, event_hash)
    return event.header.text_digest if event else b""
