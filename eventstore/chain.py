"""Checks the content and the links of a stream's events, as they are folded into a replay.

It keeps only the loose ends: whatever else an event names, the replay can find again.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from beadlog.eventstore.admission import link_fault
from beadlog.eventstore.event import Event, Header, Lost, content_fault, declared_lost
from beadlog.eventstore.folding import View


class Chain:
    def __init__(self, view: View[Any], stream: str) -> None:
        self._view = view
        self._stream = stream
        self._altered: dict[bytes, str] = {}
        self._mislinked: dict[bytes, str] = {}
        self._early: list[bytes] = []
        """Events that named one which had not come yet."""
        self._erased: list[bytes] = []
        self._lost: dict[bytes, str] = {}
        self._ends: dict[bytes, bool] = {}
        """The events that nothing continues so far, and whether each ends its transaction."""
        self._strays: dict[bytes, list[bytes]] = {}
        """The writers of the events that went on from something other than such an end."""
        self._starts: Counter[bytes] = Counter()
        self._recent: dict[bytes, Header] = {}

    def add(self, events: Sequence[Event]) -> None:
        """Give each event once, after the view has registered it."""
        headers = {event.hash: event.header for event in events}
        self._recent |= headers
        for event in events:
            self._follow(event)
            if fault := content_fault(event):
                self._altered[event.hash] = fault
                continue
            try:
                if fault := link_fault(event, self._find):
                    self._mislinked[event.hash] = fault
            except KeyError:
                self._early.append(event.hash)
            if event.is_erased:
                self._erased.append(event.hash)
        self._recent = headers

    def faults(self, *, is_whole: bool) -> Iterator[tuple[Event, str]]:
        """Those of content and, in what should be a whole history, of the chain. One an event."""
        found = self._gaps() if is_whole else {}
        for event_hash, fault in (found | self._altered).items():
            yield self._event(event_hash), fault

    def forked_writers(self) -> set[bytes]:
        forked = {writer for writer, count in self._starts.items() if count > 1}
        for previous, writers in self._strays.items():
            forked.update(writers if self._view.has(self._stream, previous) else writers[1:])
        return forked

    def _follow(self, event: Event) -> None:
        header = event.header
        if not header.previous:
            self._starts[header.writer] += 1
        elif self._ends.pop(header.previous, None) is None:
            self._strays.setdefault(header.previous, []).append(header.writer)
        if followers := self._strays.get(event.hash):
            del followers[0]
        else:
            self._ends[event.hash] = header.ends_transaction
        if header.type == Lost.TYPE:
            self._lost |= dict.fromkeys(declared_lost(event), header.actor)

    def _gaps(self) -> dict[bytes, str]:
        found = dict(self._mislinked)
        for event in map(self._event, self._early):
            try:
                fault = link_fault(event, self._find)
            except KeyError as missing:
                fault = f"it rests on event {missing.args[0].hex()}, which is missing"
                if actor := self._lost.get(missing.args[0]):
                    fault += f" (recorded as lost by {actor})"
            if fault:
                found[event.hash] = fault
        for event in map(self._event, self._erased):
            if not self._view.is_redacted(self._stream, event):
                found[event.hash] = "its text is gone, and no redaction allows that"
        unfinished = (end for end, is_finished in self._ends.items() if not is_finished)
        return found | dict.fromkeys(unfinished, "the rest of its transaction is missing")

    def _find(self, event_hash: bytes) -> Header | None:
        if header := self._recent.get(event_hash):
            return header
        event = self._view.event(self._stream, event_hash)
        return event.header if event else None

    def _event(self, event_hash: bytes) -> Event:
        event = self._view.event(self._stream, event_hash)
        assert event is not None
        return event
