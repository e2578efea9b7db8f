"""The change journal in pages, for a process that many readers ask again and again.

A row needs the state after its event, and so a replay. One replay stays at the newest rows, and a
few others serve whoever is far behind, so that one reader does not make another's start again.
"""

from collections import deque
from itertools import islice
from typing import Any, NamedTuple

from beadlog.eventstore.event import Event, Redacted
from beadlog.projections.audit import journal
from beadlog.projections.audit.tail import Tail
from beadlog.projections.streams import TRACKER
from beadlog.projections.workspace import Workspace

RECENT_ROWS = 2000
REPLAYS_BEHIND = 4

Row = dict[str, Any]


class JournalPage(NamedTuple):
    head: int
    """The newest seq."""
    rows: list[Row]


class _Replay:
    def __init__(self, lots: list[list[Event]], since: int) -> None:
        self._rows = journal.rows_of(iter(lots), since)
        self._recent: deque[Row] = deque(maxlen=RECENT_ROWS)
        self._seq = since

    def is_near(self, since: int) -> bool:
        return self._seq - len(self._recent) <= since <= self._seq + RECENT_ROWS

    def rows(self, since: int, until: int) -> list[Row]:
        found = [row for row in self._recent if since < row["seq"] <= until]
        for row in islice(self._rows, max(0, until - self._seq)):
            self._recent.append(row)
            self._seq = row["seq"]
            if self._seq > since:
                found.append(row)
        return found


class JournalPages:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._start()

    def page(self, since: int, limit: int) -> JournalPage:
        """At most `limit` of the rows that `journal.journal` gives after `since`."""
        try:
            self._catch_up()
            until = min(since + limit, self._head)
            rows = self._replay_for(since).rows(since, until) if since < until else []
        except BaseException:
            self._start()  # A replay that was cut short gives no more rows.
            raise
        return JournalPage(self._head, rows)

    def _start(self) -> None:
        self._tail = Tail(self._workspace, [TRACKER])
        self._lots: list[list[Event]] = []
        self._head = 0
        self._newest: _Replay | None = None
        self._behind: deque[_Replay] = deque(maxlen=REPLAYS_BEHIND)
        """The one that was used longest ago comes first, and makes way first."""

    def _catch_up(self) -> None:
        news = self._tail.poll().get(TRACKER, [])
        if self._lots and any(event.header.type == Redacted.TYPE for event in news):
            self._start()  # What is in memory holds the erased text.
            news = self._tail.poll().get(TRACKER, [])
        if news:
            self._lots.append(news)
            self._head += sum(map(journal.is_of_a_bead, news))

    def _replay_for(self, since: int) -> _Replay:
        if self._newest and self._newest.is_near(since):
            return self._newest
        if replay := next((each for each in self._behind if each.is_near(since)), None):
            self._behind.remove(replay)
        else:
            replay = _Replay(self._lots, since)
        if since < self._head - RECENT_ROWS:
            self._behind.append(replay)
        else:
            self._newest = replay
        return replay
