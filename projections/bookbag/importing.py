"""Turns a record from a file into the events that the bookbag lacks.

A file has no history, so each of its parts (the submission, each verdict, the other keys, the
decision) is compared with all that its round has said. What was said before is not said again,
and so neither a repeat nor a stale copy undoes later work.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from math import isfinite
from typing import Any, Literal, NamedTuple

from msgspec import json
from msgspec.structs import replace

from beadlog.eventstore.event import Change, digest
from beadlog.eventstore.folding import View
from beadlog.eventstore.transaction import Transaction
from beadlog.projections.bookbag import events, queries, records, rules, values
from beadlog.projections.bookbag.events import FAIL, JUDGES, PASS, Judge
from beadlog.projections.bookbag.model import REJECTED, Decision, Round, Submission, Verdict
from beadlog.projections.bookbag.names import Key
from beadlog.projections.bookbag.records import DECISION_KEYS, Record
from beadlog.projections.bookbag.rounds import Told, rounds_of
from beadlog.projections.bookbag.state import BookbagState
from beadlog.projections.values.times import from_datetime, whole_seconds

_IDENTITY = ("output", "timestamp", "student")
_JUDGES_KEYS = tuple(f"{judge}_" for judge in JUDGES)
_FINGERPRINT_BYTES = 16


class Imported(NamedTuple):
    key: Key
    result: Literal["created", "updated", "unchanged", "older"]
    left_out: list[str]
    """Parts of the file that the bookbag had never seen, and did not take."""


def import_record(transaction: Transaction[BookbagState], key: Key, given: Record) -> Imported:
    # Ordered when it was submitted, so that an old file never overtakes newer work in a merge.
    time = submitted_at(given)
    time = None if time is None else min(time, transaction.now)

    def emit(changes: list[Change]) -> None:
        transaction.emit(replace(change, happened_at=time) for change in changes)

    return _Importer(transaction.view, key, given, emit).run()


def has_news(view: View[BookbagState], key: Key, given: Record) -> bool:
    """Whether importing a record would add an event."""

    def stop(changes: list[Change]) -> None:
        raise _FoundNews

    try:
        _Importer(view, key, given, stop).run()
    except _FoundNews:
        return True
    return False


def home_of(view: View[BookbagState], key: Key, own: Sequence[Key], given: Record) -> Key:
    """The record that has the file's round, even if its id has passed to another bead since.

    Else the one that counts among the `own` records of the bead that `key` names, or else `key`.
    """
    namesakes = bag.records if (bag := view.projection.bags.get(key.subject)) else []
    candidates = dict.fromkeys([*reversed(own), *(each.key for each in namesakes)])
    for candidate in candidates if len(candidates) > 1 or not own else ():
        is_of = _Importer(view, candidate, given, lambda changes: None).is_of
        if any(is_of(told.round.submission) for told in rounds_of(view, candidate)):
            return candidate
    return own[-1] if own else key


def submitted_at(given: Record) -> int | None:
    return _time(given.get("timestamp"))


class _FoundNews(Exception):
    pass


class _Importer:
    def __init__(
        self,
        view: View[BookbagState],
        key: Key,
        given: Record,
        emit: Callable[[list[Change]], None],
    ) -> None:
        self._view = view
        self._key = key
        self._given = given
        self._identity = [given.get(name) for name in _IDENTITY]
        self._write = emit
        self._has_written = False
        self._left_out: list[str] = []

    def run(self) -> Imported:
        rounds = rounds_of(self._view, self._key)
        told = next((each for each in reversed(rounds) if self.is_of(each.round.submission)), None)
        is_new = told is None
        if told is None:
            if rounds and self.is_older_than(rounds[-1].round.submission):
                return Imported(self._key, "older", [])
            told = self.submit()
        for judge in JUDGES:
            self.judge(told, judge, [each for each in rounds if each is not told])
        self.decide(told, is_new=is_new, is_edited=self.annotate(told))
        if not self._has_written:
            return Imported(self._key, "unchanged", self._left_out)
        return Imported(self._key, "updated" if rounds else "created", self._left_out)

    def is_of(self, submission: Submission) -> bool:
        if submission.fingerprint == self._fingerprint("submitted"):
            return True
        known = records.submission_fields(self._key, submission)
        if submission.fields is None:
            return bool(known["timestamp"] == self._given.get("timestamp"))
        return [known.get(name) for name in _IDENTITY] == self._identity

    def is_older_than(self, current: Submission) -> bool:
        time = submitted_at(self._given)
        if not current.fingerprint:
            return time is None or time < whole_seconds(current.time)
        known = submitted_at(records.submission_fields(self._key, current))
        return time is not None and known is not None and time < known

    def submit(self) -> Told:
        blank = records.blank_record(self._key)
        fields = {name: value for name, value in self._given.items() if name in blank}
        for name in ("findings", *(f"{judge}_verdict" for judge in JUDGES)):
            if fields.get(name):
                fields[name] = blank[name]
        if fields.get("accepted") is True:
            fields["accepted"] = False
        student = str(self._given.get("student") or "")
        body = events.Submitted(
            *self._key.names, self._fingerprint("submitted"), student=student, uid=self._key.uid
        )
        self._emit([rules.change(body, values.stored(fields))])
        round = queries.find(self._view.projection, self._key)[1]
        return Told(round, [round.submission])

    def judge(self, told: Told, judge: Judge, other_rounds: list[Told]) -> None:
        part = {name: v for name, v in self._given.items() if name.startswith(f"{judge}_")}
        word, fingerprint = part.get(f"{judge}_verdict"), self._fingerprint("judged", part)
        if not word and part.keys() <= {f"{judge}_verdict"}:
            return
        if any(v.fingerprint == fingerprint or _says(v, part) for v in _verdicts([told])):
            return
        time = _time(part.get(f"{judge}_reviewed_at"))
        if time is not None and any(_says(v, part) for v in _verdicts(other_rounds)):
            self._left_out.append(f"{judge}'s verdict was given on another submission")
        elif any(_is_newer(standing, time) for standing in told.round.verdicts_of(judge)):
            self._left_out.append(f"{judge}'s verdict is older than the one here")
        else:
            body = events.Judged(
                *self._key.names,
                fingerprint,
                submission=told.round.submission.event,
                judge=judge,
                verdict="PASS" if word == PASS else "FAIL" if word == FAIL else "",
                score=_score(part.get(f"{judge}_score")),
                has_critical=values.has_critical(part, f"{judge}_findings"),
            )
            self._emit([rules.change(body, values.stored(part))])

    def annotate(self, told: Told) -> bool:
        """Returns whether the file shows a person's edit that is new here."""
        elsewhere = {*_IDENTITY, "accepted", *(DECISION_KEYS if self._wanted() is not None else ())}
        if self._given.get("bead") != self._key.bead:
            elsewhere |= {"bead", "submitted_as"}  # It was exported after a rename.
        given = {
            name: value
            for name, value in self._given.items()
            if name not in elsewhere and not name.startswith(_JUDGES_KEYS)
        }
        if any(said.fields is None for said in told.everything):
            return False  # What was erased cannot be compared, and must not come back.
        own = [records.verdict_fields(v) for v in _verdicts([told]) if not v.fingerprint]
        if own and isinstance(given.get("findings"), list):
            added = [
                f for v in own for j in JUDGES for f in records.findings_in(v, f"{j}_findings")
            ]
            given["findings"] = [finding for finding in given["findings"] if finding not in added]
        layers = [records.submission_fields(self._key, told.round.submission)]
        layers += map(records.fields_of, told.round.notes)
        news = {n: v for n, v in given.items() if not any(n in k and k[n] == v for k in layers)}
        if is_edited := "updated_at" in news:
            present = {name: value for layer in layers for name, value in layer.items()}
            news = {n: v for n, v in given.items() if n not in present or present[n] != v}
        submission, fingerprint = told.round.submission.event, self._fingerprint("annotated", news)
        self._emit(rules.annotate(self._key, submission, news, fingerprint))
        return is_edited

    def decide(self, told: Told, *, is_new: bool, is_edited: bool) -> None:
        bag, round = queries.find(self._view.projection, self._key)
        if not bag.is_current(told.round.submission.event):
            return
        wanted = self._wanted()
        # `accepted: false` does not tell pending from rejected, so the verdicts have to.
        if wanted is None and is_new and all(map(round.word, JUDGES)) and rules.shortfalls(round):
            wanted = False
        if wanted is None or (round.decision and round.decision.is_accepted == wanted):
            return
        earlier = [said for said in told.everything if type(said) is Decision]
        if not is_edited and any(each.is_accepted == wanted for each in earlier):
            return
        if self._left_out or not self._has_seen(round):
            self._left_out.append("its decision was made without knowing what is here")
            return
        part = {n: self._given[n] for n in ("accepted", *DECISION_KEYS) if n in self._given}
        body = events.Decided(
            *self._key.names,
            self._fingerprint("decided", part, self._given.get("updated_at")),
            submission=round.submission.event,
            verdicts=tuple(verdict.event for verdict in round.verdicts),
            is_accepted=wanted,
            is_override=wanted and part.get("decision_override") is True,
        )
        self._emit([rules.change(body, values.stored(part))])

    def _wanted(self) -> bool | None:
        """The decision that the file states, if it states one."""
        if self._given.get("accepted") is True:
            return True
        is_rejected = REJECTED in (self._given.get("decision"), self._given.get("human_verdict"))
        return False if is_rejected else None

    def _has_seen(self, round: Round) -> bool:
        """Whether the file knows of the objections that stand, and of a decision made here."""
        for verdict in round.verdicts:
            said = self._given.get(f"{verdict.judge}_verdict") == verdict.verdict
            if verdict.verdict and verdict.is_objection and not said:
                return False
        if (decision := round.decision) is None or decision.fingerprint:
            return True
        return bool(
            records.decision_fields(decision)["decided_at"] == self._given.get("decided_at")
        )

    def _fingerprint(self, *part: Any) -> bytes:
        content = json.encode([self._identity, *part], order="sorted")
        return digest(self._key.subject + content)[:_FINGERPRINT_BYTES]

    def _emit(self, changes: list[Change]) -> None:
        if changes:
            self._write(changes)
            self._has_written = True


def _verdicts(rounds: Iterable[Told]) -> list[Verdict]:
    return [said for told in rounds for said in told.everything if type(said) is Verdict]


def _says(verdict: Verdict, part: Record) -> bool:
    known, stamp = records.verdict_fields(verdict), f"{verdict.judge}_reviewed_at"
    return known == part or (verdict.fields is None and known[stamp] == part.get(stamp))


def _is_newer(standing: Verdict, time: int | None) -> bool:
    known = _time(records.verdict_fields(standing).get(f"{standing.judge}_reviewed_at"))
    return not standing.fingerprint if time is None else known is not None and known > time


def _score(value: Any) -> float | None:
    """A numeric string counts, and a score that cannot be read is 0."""
    if value is None:
        return None
    with suppress(ValueError, OverflowError):
        score = float(value if isinstance(value, int | float | str) else json.encode(value))
        return score if isfinite(score) else 0.0
    return 0.0


def _time(value: Any) -> int | None:
    try:
        moment = datetime.fromisoformat(value)
        return from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (TypeError, ValueError, OverflowError):
        return None
