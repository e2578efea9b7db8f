"""Which requests are allowed, and the events that they ask for."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Change
from beadlog.projections.bookbag import events, values
from beadlog.projections.bookbag.events import FAIL, JUDGES, PASS
from beadlog.projections.bookbag.model import PASS_MARK, Bag, Round, Said
from beadlog.projections.bookbag.names import Key
from beadlog.projections.bookbag.records import Record
from beadlog.projections.streams import BOOKBAG

_SHORTEST_HASH = 6
IsOurs = Callable[[Said], bool]
"""Whether something was said with the writer's own key. If not, to say it again is news."""


class NotSupported(Refusal):
    def __init__(self, key: Key, missing: list[str], hint: str = "") -> None:
        super().__init__(
            f"cannot accept {key}: {'; '.join(missing)}",
            hint=hint
            or "wait for the judges, reject it, or have a person use --override --reason TEXT",
            code="not_supported",
        )
        self.missing = missing


def shortfalls(round: Round) -> list[str]:
    """Why the verdicts do not support an acceptance. Empty if they do."""
    missing = []
    for judge in JUDGES:
        if not (word := round.word(judge)):
            missing.append(f"{judge} has not judged")
        elif word == FAIL:
            missing.append(f"{judge} says FAIL")
        verdicts = round.verdicts_of(judge)
        if low := [v.score for v in verdicts if v.verdict and v.is_low and v.score is not None]:
            missing.append(f"{judge}'s score of {min(low):g} is under {PASS_MARK}")
        if any(verdict.has_critical for verdict in verdicts):
            missing.append(f"{judge} has a CRITICAL finding")
    return missing + [f"{name} has a CRITICAL finding" for name in round.vetoes]


def change(body: events.Entry, text: dict[str, str] | None = None) -> Change:
    return Change(BOOKBAG, Key(body.namespace, body.bead).subject, body, text)


def submit(
    key: Key,
    student: str,
    fields: Record,
    *,
    stands_apart: bool = False,
    commit: Mapping[str, str] | None = None,
) -> list[Change]:
    """`commit` is in the body, where nothing can overwrite it, and also in the record."""
    names = dict(commit or {})
    body = events.Submitted(*key.names, student=student, uid=key.uid, stands_apart=stands_apart)
    return [change(replace(body, **names), values.stored(fields | names))]


def annotate(key: Key, submission: bytes, fields: Record, fingerprint: bytes = b"") -> list[Change]:
    lists = [name for name in fields if name == "findings" or name.endswith("_findings")]
    critical = tuple(name for name in lists if values.has_critical(fields, name))
    harmless = tuple(name for name in lists if name not in critical)
    body = events.Annotated(
        *key.names, fingerprint, submission=submission, critical=critical, harmless=harmless
    )
    return [change(body, values.stored(fields))] if fields else []


def judge(
    bag: Bag,
    actor: str,
    submission: bytes,
    name: events.Judge,
    verdict: str,
    score: float | None,
    fields: Record,
    is_ours: IsOurs = lambda said: True,
) -> list[Change]:
    """`fields` are the judge's own keys. Saying the same again adds nothing."""
    if verdict not in (PASS, FAIL):
        raise Refusal(f"invalid verdict {verdict!r}", hint="use PASS or FAIL, in capitals")
    text = values.stored(fields)
    if bag.current and bag.is_current(submission):
        standing = bag.current.verdicts_of(name)
        words = [(v.actor, v.verdict, v.score, v.fields) for v in standing]
        if words == [(actor, verdict, score, text.get("fields", ""))] and is_ours(standing[0]):
            return []
    body = events.Judged(
        *bag.key.names,
        submission=submission,
        judge=name,
        verdict="PASS" if verdict == PASS else "FAIL",
        score=score,
        has_critical=values.has_critical(fields, f"{name}_findings"),
    )
    return [change(body, text)]


def decide(
    bag: Bag,
    round: Round,
    *,
    is_accepted: bool,
    reason: str = "",
    override: bool = False,
    is_ours: IsOurs = lambda said: True,
) -> list[Change]:
    if override and not reason.strip():
        raise Refusal("an override needs a reason", hint="say why with --reason TEXT")
    missing = shortfalls(round) if is_accepted else []
    if missing and not override:
        raise NotSupported(bag.key, missing)
    if len(round.decisions) == 1 and (standing := round.decision) is not None:
        is_same = standing.is_accepted == is_accepted and reason in ("", standing.reason)
        if (
            is_same
            and is_ours(standing)
            and all(dispute.kind == "verdict" for dispute in bag.disputes)
        ):
            return []
    body = events.Decided(
        *bag.key.names,
        submission=round.submission.event,
        verdicts=tuple(verdict.event for verdict in round.verdicts),
        is_accepted=is_accepted,
        is_override=bool(missing),
    )
    return [change(body, {"reason": reason} if reason else None)]


def settle(bag: Bag) -> list[Change]:
    return [change(events.Settled(*bag.key.names, uid=bag.uid))] if bag.disputes else []


def named_submission(bag: Bag, spelling: str | None) -> bytes:
    """The submission that a hash or its start names; without one, the current."""
    if spelling is None:
        return bag.submissions[-1]
    known = {event: event for event in bag.submissions}
    known |= {copy: same[0] for same in bag.copies.values() if same[0] in known for copy in same}
    matches = {first for copy, first in known.items() if copy.hex().startswith(spelling.lower())}
    if len(spelling) < _SHORTEST_HASH or len(matches) != 1:
        raise Refusal(
            f"{spelling[:64]!r} is not the hash of a submission of {bag.key}",
            hint=f"give at least {_SHORTEST_HASH} characters of one from `bd bookbag history`",
        )
    return matches.pop()


def holding(bags: Sequence[Bag], spelling: str | None) -> Bag:
    """Of one bead's records, the one with the named submission; by default the last."""
    for bag in reversed(bags) if spelling else ():
        with suppress(Refusal):
            named_submission(bag, spelling)
            return bag
    return bags[-1]


def require_current(bags: Sequence[Bag], spelling: str | None) -> None:
    bag = bags[-1]
    if holding(bags, spelling) is not bag or not bag.is_current(named_submission(bag, spelling)):
        raise Refusal(
            f"submission {spelling} of {bag.key} was superseded by "
            f"{bag.submissions[-1].hex()[:12]}",
            hint="look at the new one with `bd bookbag show`",
            code="superseded",
        )
