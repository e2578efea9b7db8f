"""The tracker as the lines of a bd export. Importing them and exporting again gives the same."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple, cast

from msgspec import Raw, json

from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.filters import EVERYTHING
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import listing, records
from beadlog.projections.tracker.vocabulary import BLOCKS
from beadlog.projections.values import jsontext
from beadlog.projections.values.times import whole_seconds

_TEST_TITLE = r"(?i)(test|benchmark|sample|tmp|temp|debug|dummy)[-_\s]"
_encode = json.Encoder().encode


class Selection(NamedTuple):
    """What to export beyond ordinary issues, open and closed."""

    everything: bool = False
    infra: bool = False
    memories: bool = False
    scrub: bool = False
    """Leave out issues whose title begins like that of a trial: `test ...`, `tmp-...`."""
    excluded_creators: frozenset[str] = frozenset()


def issue_lines(board: Board, selection: Selection) -> Iterator[bytes]:
    """By priority, newest second first, then by id."""
    is_wanted = _test_of(board, selection)
    beads = filter(is_wanted, listing.listed(board, EVERYTHING))
    for _, peers in groupby(beads, lambda bead: (bead.priority, whole_seconds(bead.created_at))):
        # A whole import may have one second, so only the ids are held.
        for _, uid in sorted((bead.id, bead.uid) for bead in peers):
            yield _encode(_record(board, board[uid], is_wanted)) + b"\n"


def memory_lines(board: Board, selection: Selection) -> list[bytes]:
    wanted = board.memories() if selection.memories else {}
    return [_encode({"_type": "memory", "key": k, "value": v}) + b"\n" for k, v in wanted.items()]


def _test_of(board: Board, selection: Selection) -> Callable[[Bead], bool]:
    infra = board.infra_types()

    def is_wanted(bead: Bead) -> bool:
        if selection.scrub and re.match(_TEST_TITLE, bead.title):
            return False
        if bead.created_by in selection.excluded_creators:
            return False
        if selection.everything:
            return True
        return not bead.is_template and (
            selection.infra if bead.issue_type in infra else not bead.ephemeral
        )

    return is_wanted


def _record(board: Board, bead: Bead, is_wanted: Callable[[Bead], bool]) -> dict[str, Any]:
    record: dict[str, Any] = {"_type": "issue", **records.issue(board, bead)}
    if bead.metadata:
        record["metadata"] = _exact(bead.metadata)
    edges = [_with_extra(records.edge_record(bead, e, to), e.extra) for e, to in board.edges(bead)]
    if edges:
        # Sorted, because the stored order depends on which stream holds each edge.
        edges.sort(key=lambda edge: (edge["created_at"], edge["depends_on_id"], edge["type"]))
        record["dependencies"] = edges
    comments = records.ordered_comments(bead) if bead.comments else []
    if comments:
        record["comments"] = [
            _with_extra(records.comment_record(bead, each), each.extra) for each in comments
        ]
    # A dependent that is left out of the file is left out of the count.
    dependents = board.state.indexes.dependents(bead.uid, BLOCKS)
    record["dependency_count"] = sum(edge["type"] == BLOCKS for edge in edges)
    record["dependent_count"] = sum(is_wanted(board[uid]) for uid in dependents)
    record["comment_count"] = len(comments)
    record["uid"] = bead.uid.hex()
    return _with_extra(record, bead.extra)


def _exact(text: str) -> Any:
    value = jsontext.load(text)
    return value if value == text else Raw(text)


def _with_extra(known: object, extra: str) -> dict[str, Any]:
    record = cast("dict[str, Any]", known)
    for key, value in jsontext.members(extra).items() if extra else ():
        record.setdefault(key, Raw(value))
    return record
