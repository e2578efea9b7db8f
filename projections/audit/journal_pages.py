"""The change journal in pages, for a process that many readers ask again and again.

A row needs the state after its event. One cursor stays at the newest rows, and a few others serve
whoever is far behind, so that one reader does not make another's replay start again.
"""

from collections import deque
from typing import NamedTuple

from beadlog.eventstore.timeline import Timeline
from beadlog.projections.audit import journal
from beadlog.projections.audit.journal import Row
from beadlog.projections.history import timeline_of
from beadlog.projections.streams import TRACKER
from beadlog.projections.workspace import Workspace

RECENT_ROWS = 2000
REPLAYS_BEHIND = 4


class JournalPage(NamedTuple):
    head: int
    """The newest seq."""
    rows: list[Row]


class _Replay:
    def __init__(self, workspace: Workspace, since: int) -> None:
        self._cursor = journal.Cursor(workspace, since)
        self._recent: deque[Row] = deque(maxlen=RECENT_ROWS)

    def is_near(self, since: int) -> bool:
        return -len(self._recent) <= since - self._cursor.seq <= RECENT_ROWS

    def rows(self, timeline: Timeline, since: int, until: int) -> list[Row]:
        cursor = self._cursor
        found = [row for row in self._recent if since < row["seq"] <= until]
        cursor.move_to(timeline)
        if until > cursor.seq:
            rows = cursor.page(until - cursor.seq)
            self._recent += rows
            found += (row for row in rows if row["seq"] > since)
        return found


class JournalPages:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._timeline: Timeline | None = None
        self._start()

    def page(self, since: int, limit: int) -> JournalPage:
        """At most `limit` of the rows that `journal.journal` gives after `since`."""
        earlier = self._timeline or timeline_of(self._workspace, TRACKER)
        if not (timeline := earlier.renewed()).continues(earlier):
            self._start()  # What is in memory may hold erased text.
        self._timeline, head = timeline, journal.rows_in(timeline, timeline.whole)
        if since >= (until := min(since + limit, head)):
            return JournalPage(head, [])
        return JournalPage(head, self._replay_for(since, head).rows(timeline, since, until))

    def _start(self) -> None:
        self._newest: _Replay | None = None
        self._behind: deque[_Replay] = deque(maxlen=REPLAYS_BEHIND)
        """The one that was used longest ago comes first, and makes way first."""

    def _replay_for(self, since: int, head: int) -> _Replay:
        if self._newest and self._newest.is_near(since):
            return self._newest
        if replay := next((each for each in self._behind if each.is_near(since)), None):
            self._behind.remove(replay)
        else:
            replay = _Replay(self._workspace, since)
        if since < head - RECENT_ROWS:
            self._behind.append(replay)
        else:
            self._newest = replay
        return replay
