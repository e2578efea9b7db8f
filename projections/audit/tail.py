"""Watches logs for new events. It takes no lock and writes nothing."""

import time
from collections.abc import Callable, Iterator, Sequence

from beadlog.eventstore.causality import past_hashes
from beadlog.eventstore.errors import Damage
from beadlog.eventstore.event import Event
from beadlog.eventstore.redactions import without_redacted_text
from beadlog.eventstore.stream import EMPTY_HEAD, rewound
from beadlog.eventstore.timeline import Timeline
from beadlog.projections.streams import LOCAL
from beadlog.projections.workspace import Workspace

POLL_S = 0.1


class Tail:
    """Iterating gives all that is there, by stream, and then each lot of news as it comes."""

    def __init__(
        self,
        workspace: Workspace,
        streams: Sequence[str],
        wait: Callable[[], None] = lambda: time.sleep(POLL_S),
    ) -> None:
        self._files = {name: workspace.store_of(name).streams[name] for name in streams}
        self._heads = dict.fromkeys(streams, EMPTY_HEAD)
        self._given: set[bytes] = set()
        self._skipped_tips: dict[str, set[bytes]] = {}
        self.streams, self.workspace, self.wait = list(streams), workspace, wait

    def __iter__(self) -> Iterator[dict[str, list[Event]]]:
        yield self.poll()
        while True:
            self.wait()
            if news := self.poll():
                yield news

    @property
    def can_skip(self) -> bool:
        """A purge leaves gaps in the local chain, so no tips can stand for its events."""
        return LOCAL not in self.streams and set(self._heads.values()) == {EMPTY_HEAD}

    def skip(self, timeline: Timeline) -> None:
        """Give none of these events."""
        self._heads[timeline.stream] = timeline.head
        self._skipped_tips[timeline.stream] = timeline.tips

    def poll(self) -> dict[str, list[Event]]:
        return {name: events for name in self._files if (events := self._news(name))}

    def _news(self, name: str) -> list[Event]:
        files, start = self._files[name], self._heads[name]
        end = files.acknowledged() or EMPTY_HEAD
        is_rewritten = rewound(start) != rewound(end)
        # What was skipped may end in a transaction that its dead writer never acknowledged.
        if not is_rewritten and all(b.count <= a.count for a, b in zip(start, end, strict=True)):
            return []
        try:
            events = list(files.read(rewound(end) if is_rewritten else start, end))
        except Damage:
            if files.acknowledged() == end:
                raise
            return []  # A purge or a repair moved the files; the next poll has the new head.
        self._heads[name] = end
        if is_rewritten and (tips := self._skipped_tips.pop(name, None)):
            self._given |= past_hashes(tips, {event.hash: event for event in events}.get)
        events = [event for event in events if event.hash not in self._given]
        self._given.update(event.hash for event in events)
        return without_redacted_text(events)
