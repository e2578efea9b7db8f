"""Watches logs for new events. It takes no lock and writes nothing."""

import time
from collections.abc import Callable, Iterator, Sequence

from beadlog.eventstore.errors import Damage
from beadlog.eventstore.event import Event
from beadlog.eventstore.redactions import without_redacted_text
from beadlog.eventstore.stream import EMPTY_HEAD, rewound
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
        self.workspace, self.wait = workspace, wait

    def __iter__(self) -> Iterator[dict[str, list[Event]]]:
        yield self.poll()
        while True:
            self.wait()
            if news := self.poll():
                yield news

    def poll(self) -> dict[str, list[Event]]:
        return {name: events for name in self._files if (events := self._news(name))}

    def _news(self, name: str) -> list[Event]:
        files, start = self._files[name], self._heads[name]
        end = files.acknowledged() or EMPTY_HEAD
        if start == end:
            return []
        is_rewritten = rewound(start) != rewound(end)
        try:
            events = list(files.read(rewound(end) if is_rewritten else start, end))
        except Damage:
            if files.acknowledged() == end:
                raise
            return []  # A purge or a repair moved the files; the next poll has the new head.
        self._heads[name] = end
        events = [event for event in events if event.hash not in self._given]
        self._given.update(event.hash for event in events)
        return without_redacted_text(events)
