"""bd's change journal, read from the tracker's logs in the order in which this clone got them."""

from collections.abc import Iterator
from typing import Any

from beadlog.eventstore.arrivals import arrivals, latest_arrivals
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import View
from beadlog.eventstore.rewinding import Rewound
from beadlog.eventstore.timeline import Cut, Repaired, Timeline
from beadlog.projections.audit.bead_replay import issue_then, present_id
from beadlog.projections.audit.journal_fold import JournalFold
from beadlog.projections.audit.tail import Tail
from beadlog.projections.history import Past, extent_of
from beadlog.projections.streams import TRACKER
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board, Locality
from beadlog.projections.tracker.fold.apply import text_of
from beadlog.projections.tracker.fold.state import TrackerState
from beadlog.projections.tracker.vocabulary import PARENT_CHILD
from beadlog.projections.values.times import format_precisely
from beadlog.projections.workspace import Workspace

_OPERATIONS = {
    events.Created.TYPE: "create",
    events.Closed.TYPE: "close",
    events.Deleted.TYPE: "delete",
    events.Commented.TYPE: "comment",
}
ROWS_A_PAGE = 200
Row = dict[str, Any]


def newest_seq(source: Workspace | Past) -> int:
    return rows_in(*extent_of(source, TRACKER))


def journal(source: Workspace | Past, since: int = 0) -> Iterator[Row]:
    """One row for each event of a synced bead after the first `since`, with the issue after it."""
    return Cursor(source, since).rows()


def follow_journal(tail: Tail, since: int = 0) -> Iterator[Row]:
    """As `journal`, and then each new row as it comes, without end."""
    cursor = Cursor(tail.workspace, since)
    while True:
        yield from cursor.rows()
        tail.wait()
        cursor.move_to(cursor.timeline.renewed())


class Cursor:
    """A place in the journal, with the state there."""

    def __init__(self, source: Workspace | Past, since: int) -> None:
        if since < 0:
            raise Refusal(f"invalid --since {since}", hint="give the last seq that you saw, or 0")
        workspace = source.workspace if isinstance(source, Past) else source
        self.seq = since
        self.timeline, self._cut = extent_of(source, TRACKER)
        self._reached: list[int] | None = None
        """How many events of each log lie behind. Unknown until there is a row to give."""
        self._state = Rewound(workspace.tracker_store, self._behind, workspace.threads)
        self._fold = JournalFold()

    def move_to(self, timeline: Timeline) -> None:
        """Go on into a later timeline."""
        if not timeline.continues(self.timeline):
            self._reached, self._fold = None, JournalFold()
            self._state.forget()  # It may hold text that is erased now.
        self.timeline, self._cut = timeline, timeline.whole

    def rows(self) -> Iterator[Row]:
        while page := self.page(ROWS_A_PAGE):
            yield from page

    def page(self, most: int) -> list[Row]:
        """The next rows. There are fewer than `most` only at the end."""
        timeline = self.timeline
        if self._reached == timeline.sizes:
            return []
        self._reached = self._reached or _after_rows(timeline, self._cut, self.seq)
        if self._reached is None:
            return []
        reached, coming = list(self._reached), list[Event]()
        for log, place, event in arrivals(
            timeline, self._cut & Cut.between(reached, timeline.sizes)
        ):
            if is_of_a_bead(event):
                if len(coming) == most:
                    break
                coming.append(event)
            reached[log] = place + 1
        if not coming:
            return []

        def query(view: View[TrackerState]) -> list[Row]:
            numbered = enumerate(self._fold.in_turn(view, coming), self.seq + 1)
            return [_row(view, event, seq) for seq, event in numbered]

        try:
            rows = self._state.read(query)
        except BaseException:
            self._state.forget()  # It has some of the page's events.
            raise
        self._reached, self.seq = reached, self.seq + len(rows)
        return rows

    def _behind(self, present: Timeline) -> Cut:
        if present.stream != TRACKER:
            return Cut()
        if present.origin != self.timeline.origin:
            raise Repaired(TRACKER)
        assert self._reached is not None
        return self._cut & Cut.between((0, 0), self._reached)


def rows_in(timeline: Timeline, cut: Cut) -> int:
    total = sum(block.plain for log in timeline.blocks for block in log)
    return total - sum(map(is_of_a_bead, timeline.events(timeline.without(cut))))


def _after_rows(timeline: Timeline, cut: Cut, count: int) -> list[int] | None:
    """How many events of each log had arrived with so many rows. None if no row follows."""
    later = rows_in(timeline, cut) - count if count else cut.size
    if later <= 0:
        return None
    if later < count and cut == timeline.whole and not timeline.has_losses:
        reached, backwards = list(timeline.sizes), latest_arrivals(timeline)
        while later:
            log, event = next(backwards)
            reached[log] -= 1
            later -= is_of_a_bead(event)
        return reached
    reached, forwards = [0, 0], arrivals(timeline, cut)
    while count:
        log, place, event = next(forwards)
        reached[log] = place + 1
        count -= is_of_a_bead(event)
    return reached


def is_of_a_bead(event: Event) -> bool:
    return len(event.header.subject) == events.UID_BYTES


def _row(view: View[TrackerState], event: Event, seq: int) -> dict[str, Any]:
    header = event.header
    board = Board(view, header.time, Locality())
    bead = board.get(header.subject)
    issue: dict[str, Any] | None = dict(issue_then(board, bead)) if bead else None
    if bead and issue and board.is_blocked(bead):
        issue["is_blocked"] = True
    row = {
        "seq": seq,
        "ts": format_precisely(header.time),
        "op": _OPERATIONS.get(header.type, "update"),
        "issue_id": present_id(board, header.subject),
        "actor": header.actor,
        "issue": issue,
        "hash": event.hash.hex(),
    }

    def dep(op: str, kind: str, uid: bytes, then: str = "", metadata: str = "") -> dict[str, Any]:
        target = present_id(board, uid) or then
        return {"op": op, "dep": {"kind": kind, "target": target, "metadata": metadata or "{}"}}

    if (fact := events.VOCABULARY.read(event)) is None:
        return row
    match fact.body:
        case events.Linked(edge=edge) | events.Reparented(edge=events.Edge() as edge):
            row |= dep("dep_add", edge.type, edge.target, edge.target_id, edge.metadata)
        case events.Unlinked(target=target, type=kind):
            row |= dep("dep_remove", kind, target)
        case events.Reparented(left=(parent, *_)):
            row |= dep("dep_remove", PARENT_CHILD, parent)
        case events.Commented(id=id, author=author, created_at=time):
            when, text = format_precisely(time), text_of(fact, "text")
            row["comment"] = {"id": id, "author": author, "text": text, "created_at": when}
        case events.Updated(names=names) if "status" in names and bead and not bead.is_live:
            row["op"] = "close" if bead.closed_at is not None else "update"
    return row
