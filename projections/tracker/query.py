"""What a parsed query means: a `Filter` for `list`."""

import operator
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.filters import Filter, Test
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import filter_checks
from beadlog.projections.tracker.queries.syntax import Junction, Node, Term, parse_query, terms_of
from beadlog.projections.tracker.service import Tracker
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.tracker.vocabulary import CLOSED, PINNED, canonical_type, checked_priority
from beadlog.projections.values import jsontext
from beadlog.projections.values.durations import is_offset
from beadlog.projections.values.time_phrases import moment_of
from beadlog.projections.values.times import (
    from_datetime,
    in_local_zone,
    to_datetime,
    whole_seconds,
)

TimeReader = Callable[[str, datetime], datetime]
"""Gives the moment that some text means, counted from a local time."""

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_TIMES = ("created", "updated", "started", "closed")
_SYNONYMS = {f"{name}_at": name for name in _TIMES}
_SYNONYMS |= {"issue_type": "type", "labels": "label", "desc": "description", "spec_id": "spec"}
_FIELDS = (
    "status",
    "priority",
    "type",
    "assignee",
    "owner",
    "label",
    "title",
    "description",
    "notes",
    *_TIMES,
    "id",
    "spec",
    "pinned",
    "ephemeral",
    "template",
    "parent",
    "mol_type",
    "metadata.KEY",
)
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def _any_time(text: str, now: datetime) -> datetime:
    # Python reads more of ISO 8601 than the flags take, such as 20260301.
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return moment_of(text, now)


def run_query(
    tracker: Tracker,
    text: str,
    *,
    include_closed: bool = False,
    sort: str | None = None,
    reverse: bool = False,
    limit: int | None = None,
    read_time: TimeReader = _any_time,
) -> list[Issue]:
    """The rows that match. Closed issues are hidden unless it tests `status` or `closed`."""
    node = parse_query(text)

    def query(board: Board) -> list[Issue]:
        wanted = _filter(board, node, include_closed, read_time)
        return tracker.list(wanted, sort=sort, reverse=reverse, limit=limit)

    return tracker.read(query)


def _filter(board: Board, node: Node, include_closed: bool, read_time: TimeReader) -> Filter:
    where = _Compiler(board, read_time).test(node)
    tested = {_field(term) for term in terms_of(node)}
    # What every match must equal lets an index find the candidates.
    required = node.operands if isinstance(node, Junction) and node.word == "AND" else (node,)
    equal = {_field(t): t.value for t in required if isinstance(t, Term) and t.operator == "="}
    statuses = [equal["status"].lower()] if "status" in equal else []
    include_closed |= bool(tested & {"status", "closed"})
    if not include_closed and "pinned" in tested:
        statuses = sorted({*filter_checks.statuses_in_use(board), "open"} - {CLOSED})
    return Filter(
        where=where,
        statuses=statuses,
        labels=[equal["label"]] if equal.get("label", "none").lower() not in ("none", "") else (),
        issue_type=equal.get("type"),
        include_closed=include_closed,
        include_templates=bool(tested & {"template", "id"}),
        include_gates=bool(tested & {"type", "id"}),
        include_infra=bool(tested & {"type", "id"}),
        include_ephemeral=bool(tested & {"ephemeral", "id"}),
    )


def _field(term: Term) -> str:
    name = term.field.lower()
    return _SYNONYMS.get(name, name)


class _Compiler:
    def __init__(self, board: Board, read_time: TimeReader) -> None:
        self._board, self._read_time = board, read_time

    def test(self, node: Node) -> Test:
        if isinstance(node, Term):
            return self._term(node)
        tests = [self.test(operand) for operand in node.operands]
        if node.word == "NOT":
            return lambda bead: not tests[0](bead)
        combine = all if node.word == "AND" else any
        return lambda bead: combine(test(bead) for test in tests)

    def _term(self, term: Term) -> Test:
        field, compare = _field(term), _COMPARISONS[term.operator]
        if field == "priority":
            priority = checked_priority(term.value)
            return lambda bead: compare(bead.priority, priority)
        if field in _TIMES:
            return self._time(f"{field}_at", term)
        if field.startswith("metadata."):
            return _metadata(term)
        is_equal = self._equality(field, term)
        if term.operator not in ("=", "!="):
            raise Refusal(f"invalid query: {field} has no order", hint="use = or != with it")
        return is_equal if term.operator == "=" else lambda bead: not is_equal(bead)

    def _equality(self, field: str, term: Term) -> Test:
        value, folded, board = term.value, term.value.casefold(), self._board
        is_none = not value or (folded == "none" and not term.is_quoted)
        match field:
            case "status":
                filter_checks.check_filter(board, Filter(statuses=[folded]))
                return lambda bead: bead.status == folded
            case "type":
                filter_checks.check_filter(board, Filter(issue_type=value))
                issue_type = canonical_type(value)
                return lambda bead: bead.issue_type == issue_type
            case "assignee" | "owner" | "mol_type":
                return lambda bead: getattr(bead, field).casefold() == ("" if is_none else folded)
            case "label":
                return lambda bead: not bead.labels if is_none else value in bead.labels
            case "title" | "description" | "notes":
                if is_none and field != "title":
                    return lambda bead: not getattr(bead, field)
                return lambda bead: folded in getattr(bead, field).casefold()
            case "id" | "spec":
                name = "id" if field == "id" else "spec_id"
                if value.endswith("*"):
                    return lambda bead: getattr(bead, name).startswith(value[:-1])
                return lambda bead: getattr(bead, name) == value
            case "pinned" | "ephemeral" | "template":
                if folded not in _TRUTHS:
                    raise Refusal(f"invalid query: {field}={value[:40]}", hint="use true or false")
                return lambda bead: _is_marked(bead, field) == _TRUTHS[folded]
            case "parent":
                if is_none:
                    return lambda bead: not board.parents(bead)
                parent = board.find(value).uid
                return lambda bead: parent in bead.parent_uids
        raise Refusal(
            f"invalid query: unknown field {term.field[:40]!r}",
            hint=f"use one of: {', '.join(_FIELDS)}",
        )

    def _time(self, name: str, term: Term) -> Test:
        """`=` means on the same local day. An issue without that time matches only `!=`."""
        is_ago = is_offset(term.value) and term.value[0] not in "+-"
        text = "-" + term.value if is_ago else term.value
        now = to_datetime(self._board.now).astimezone().replace(tzinfo=None)
        try:
            moment = in_local_zone(self._read_time(text, now))
            midnight = datetime(moment.year, moment.month, moment.day)
            day = range(from_datetime(midnight), from_datetime(midnight + timedelta(days=1)))
        except (ValueError, OverflowError):
            raise Refusal(f"invalid time {text[:80]!r}", hint="give a nearer year") from None
        bound, compare = from_datetime(moment), _COMPARISONS[term.operator]

        def test(bead: Bead) -> bool:
            time = getattr(bead, name)
            if term.operator in ("=", "!="):
                return compare(time is not None and time in day, True)
            return time is not None and compare(whole_seconds(time), bound)

        return test


def _is_marked(bead: Bead, field: str) -> bool:
    if field == "pinned":
        return bead.pinned or bead.status == PINNED
    return bead.ephemeral if field == "ephemeral" else bead.is_template


def _metadata(term: Term) -> Test:
    """Compared as text; ordered as numbers if both sides are."""
    key, compare = term.field.partition(".")[2], _COMPARISONS[term.operator]

    def test(bead: Bead) -> bool:
        stored = jsontext.members(bead.metadata or "{}").get(key)
        if stored is None:
            return term.operator == "!="
        text = jsontext.load(stored) if stored[0] == '"' else stored
        if term.operator in ("=", "!="):
            return compare(text, term.value)
        try:
            return compare(float(text), float(term.value))
        except ValueError:
            return compare(text, term.value)

    return test
