"""The checks that events from elsewhere pass before any of them is adopted."""

from array import array
from collections.abc import Callable, Iterator, Sequence

from beadlog.eventstore.errors import BadEvents, MissingCauses
from beadlog.eventstore.event import (
    Event,
    Header,
    Lost,
    Redacted,
    content_fault,
    declared_lost,
    erased,
    signature_fault,
)
from beadlog.eventstore.folding import P, View, chunks
from beadlog.eventstore.follower import Progress, no_progress
from beadlog.eventstore.ordering import causal_order
from beadlog.eventstore.progress import reported
from beadlog.eventstore.redactions import Redactions

# Far past any calendar date, yet leaving room in 64 bits for every later edit to follow.
TIME_LIMIT_US = 1 << 61


def link_fault(
    event: Event,
    find: Callable[[bytes], Header | None],
    is_lost: Callable[[bytes], bool] = lambda event_hash: False,
) -> str | None:
    """How an event contradicts the earlier ones it names. Raises `KeyError` if one is missing."""

    def need(event_hash: bytes) -> Header | None:
        if (found := find(event_hash)) is None and not is_lost(event_hash):
            raise KeyError(event_hash)
        return found

    header = event.header
    previous = need(header.previous) if header.previous else None
    if previous and previous.writer != header.writer:
        return "its previous event is another writer's"
    for seen in header.seen:
        need(seen)
    least = -TIME_LIMIT_US
    basis = [need(event_hash) for event_hash in header.basis]
    for earlier in filter(None, basis):
        if earlier.subject != header.subject:
            return "its basis is of another subject"
        least = max(least, earlier.order + 1)
    most = max(least, TIME_LIMIT_US if all(basis) else 2 * TIME_LIMIT_US)
    if not least <= header.order <= most:
        return "its order does not follow its basis"
    if abs(header.time) > TIME_LIMIT_US:
        return "its time is no time"
    return None


class Admission:
    """Gives the offered events that the view lacks, causes first, or raises `BadEvents`.

    None may be stored until the last has passed.
    """

    def __init__(
        self, view: View[P], stream: str, offered: Sequence[Event], progress: Progress = no_progress
    ) -> None:
        self._view, self._stream, self._offered, self._progress = view, stream, offered, progress
        self.writers: set[bytes] = set()
        self._passed: dict[bytes, Header] = {}
        """Those that the view does not have yet."""
        positions = array("q")
        excuses: list[Event] = []

        def fresh() -> Iterator[Event]:
            for position, event in enumerate(reported(progress, "Checking", offered, len(offered))):
                if fault := content_fault(event) or signature_fault(stream, event):
                    raise BadEvents(f"{_name(event.hash)} was altered: {fault}")
                if not view.has(stream, event.hash):
                    positions.append(position)
                    self.writers.add(event.header.writer)
                    if event.header.type in (Redacted.TYPE, Lost.TYPE):
                        excuses.append(event)
                    yield event

        self._order = array("q", map(positions.__getitem__, causal_order(fresh())))
        self._redacted = Redactions(excuses)
        self._lost = {lost for event in excuses for lost in declared_lost(event)}

    def __iter__(self) -> Iterator[Event]:
        last = b""
        for position in reported(self._progress, "Merging", self._order, len(self._order)):
            given = self._offered[position]
            event = Event(given.hash, given.header, given.parts)
            self._check_links(event, last)
            if event in self._redacted or self._view.is_redacted(self._stream, event):
                event = erased(event)
            elif event.is_erased and not self._is_lost(event.hash):
                problem = "lacks its text, and no redaction here allows that"
                raise MissingCauses(f"{_name(event.hash)} {problem}")
            last, self._passed[event.hash] = event.hash, event.header
            yield event

    def in_chunks(self) -> Iterator[list[Event]]:
        """Each must be in the view before the next is asked for."""
        for chunk in chunks(self):
            yield chunk
            self._passed.clear()

    def _check_links(self, event: Event, last: bytes) -> None:
        try:
            fault = link_fault(event, self._find, self._is_lost)
        except KeyError as missing:
            problem = f"rests on {_name(missing.args[0])}, which is not here"
            raise MissingCauses(f"{_name(event.hash)} {problem}") from None
        # A second ending for a stored transaction would leave the log with no order to sync it in.
        previous = event.header.previous
        stored = self._find(previous) if previous not in (b"", last) else None
        if not fault and stored and not stored.ends_transaction:
            fault = "it continues a finished transaction"
        if fault:
            raise BadEvents(f"{_name(event.hash)} is malformed: {fault}")

    def _find(self, event_hash: bytes) -> Header | None:
        if event_hash in self._passed:
            return self._passed[event_hash]
        event = self._view.event(self._stream, event_hash)
        return event.header if event else None

    def _is_lost(self, event_hash: bytes) -> bool:
        return event_hash in self._lost or self._view.lost[self._stream].get(event_hash) is not None


def _name(event_hash: bytes) -> str:
    return f"event {event_hash.hex()[:12]}"
