"""What the bookbag's events fold into. These are kept only in the checkpoint."""

from msgspec import Struct

from beadlog.eventstore.projection import State
from beadlog.projections.bookbag.events import FAIL, JUDGES, PASS, Judge
from beadlog.projections.bookbag.names import Key

PASS_MARK = 50
PENDING, ACCEPTED, REJECTED = "pending", "accepted", "rejected"
OUTCOMES = (PENDING, ACCEPTED, REJECTED)
DECISION = "decision"
NEEDS = (*JUDGES, DECISION)


class Said(Struct, kw_only=True, omit_defaults=True, gc=False):
    """One event's contribution to a record."""

    event: bytes
    actor: str
    time: int
    fingerprint: bytes = b""
    fields: str | None = ""
    """A JSON object, or None once it is redacted."""


class Submission(Said, kw_only=True):
    student: str
    order: int
    writer: bytes = b""
    uid: bytes = b""


class Verdict(Said, kw_only=True):
    judge: Judge
    verdict: str
    score: float | None = None
    has_critical: bool = False

    @property
    def is_low(self) -> bool:
        return self.score is not None and self.score < PASS_MARK

    @property
    def is_objection(self) -> bool:
        return self.verdict != PASS or self.is_low or self.has_critical


class Decision(Said, kw_only=True):
    is_accepted: bool
    is_override: bool = False
    reason: str = ""
    has_lapsed: bool = False
    """An acceptance that was made without knowing of an objection or of another submission."""


class Round(Struct, kw_only=True, omit_defaults=True, gc=False):
    submission: Submission
    verdicts: tuple[Verdict, ...] = ()
    """Those that their judge has not replaced: several of one judge, if they were concurrent."""
    notes: tuple[Said, ...] = ()
    vetoes: tuple[str, ...] = ()
    """The lists of findings, other than the judges' own, that hold a CRITICAL one."""
    decisions: tuple[Decision, ...] = ()

    def verdicts_of(self, judge: str) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.judge == judge]

    def verdict(self, judge: str) -> Verdict | None:
        """The judge's word: of concurrent ones the harshest, and among equals the latest."""
        latest_first = reversed(self.verdicts_of(judge))
        return max(latest_first, key=lambda v: (v.verdict == FAIL, v.is_objection), default=None)

    def word(self, judge: str) -> str:
        return verdict.verdict if (verdict := self.verdict(judge)) else ""

    @property
    def decision(self) -> Decision | None:
        """Of concurrent decisions, a rejection counts."""
        standing = (each for each in reversed(self.decisions) if not each.has_lapsed)
        return min(standing, key=lambda each: each.is_accepted, default=None)

    @property
    def outcome(self) -> str:
        decision = self.decision
        return PENDING if decision is None else ACCEPTED if decision.is_accepted else REJECTED

    @property
    def needs(self) -> list[str]:
        """Whose queue it is in."""
        if self.decision is not None:
            return []
        return [judge for judge in JUDGES if not self.word(judge)] or [DECISION]

    @property
    def is_students_turn(self) -> bool:
        """Whether it is decided, or both judges have spoken and one objects."""
        is_faulted = any(verdict.is_objection for verdict in self.verdicts)
        return not self.needs or (self.needs == [DECISION] and is_faulted)

    @property
    def changed_at(self) -> int:
        return max(said.time for said in (self.submission, *self.verdicts, *self.decisions))


class Side(Struct, frozen=True, array_like=True, gc=False):
    event: bytes
    fingerprint: bytes
    actor: str
    time: int
    value: str


class Dispute(Struct, frozen=True, array_like=True, gc=False):
    """Concurrent events of which a merge rule chose the outcome."""

    kind: str
    judge: str
    sides: tuple[Side, ...]


class Bag(State, kw_only=True):
    """The record of one key. Earlier rounds are folded again from the log when asked for."""

    namespace: str = ""
    bead: str = ""
    current: Round | None = None
    submissions: tuple[bytes, ...] = ()
    """One for each round, the current one last."""
    copies: dict[bytes, tuple[bytes, ...]] = {}  # noqa: RUF012 (msgspec copies the default)
    """The imported events that have each fingerprint. The first stands for all."""
    disputes: tuple[Dispute, ...] = ()
    uid: bytes = b""
    namesakes: tuple["Bag", ...] = ()
    """The records of other beads that were submitted under the same id."""

    @property
    def key(self) -> Key:
        return Key(self.namespace, self.bead, self.uid)

    @property
    def records(self) -> list["Bag"]:
        return [self, *self.namesakes]

    @property
    def latest(self) -> Submission:
        assert self.current is not None, "only a record with a submission is in a queue"
        return self.current.submission

    def hashes(self, said: Said | Side) -> tuple[bytes, ...]:
        return self.copies.get(said.fingerprint) or (said.event,)

    def is_current(self, submission: bytes) -> bool:
        return self.current is not None and submission in self.hashes(self.current.submission)
