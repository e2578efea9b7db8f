"""The checks that events from elsewhere pass before any of them is adopted."""

from collections.abc import Callable, Iterable

from beadlog.eventstore.causality import causes_first
from beadlog.eventstore.errors import BadEvents, MissingCauses
from beadlog.eventstore.event import (
    Event,
    Header,
    content_fault,
    declared_lost,
    erased,
    signature_fault,
)
from beadlog.eventstore.folding import P, View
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


def admit(view: View[P], stream: str, offered: Iterable[Event]) -> list[Event]:
    """The offered events that the view lacks, causes first, or `BadEvents` naming a fault."""
    fresh: dict[bytes, Event] = {}
    for event in offered:
        if fault := content_fault(event) or signature_fault(stream, event):
            raise BadEvents(f"event {event.hash.hex()[:12]} was altered: {fault}")
        if not view.has(stream, event.hash) and not (event.hash in fresh and event.is_erased):
            fresh[event.hash] = Event(event.hash, event.header, event.parts)

    def find(event_hash: bytes) -> Header | None:
        event = fresh.get(event_hash) or view.event(stream, event_hash)
        return event.header if event else None

    redacted = Redactions(fresh.values())
    lost = {event_hash for event in fresh.values() for event_hash in declared_lost(event)}

    def is_lost(event_hash: bytes) -> bool:
        return event_hash in lost or view.lost[stream].get(event_hash) is not None

    admitted = []
    for event in causes_first(fresh.values()):
        name = f"event {event.hash.hex()[:12]}"
        try:
            if fault := link_fault(event, find, is_lost) or _reopens(event, fresh, find):
                raise BadEvents(f"{name} is malformed: {fault}")
        except KeyError as missing:
            cause = missing.args[0].hex()[:12]
            raise MissingCauses(f"{name} rests on event {cause}, which is not here") from None
        if event in redacted or view.is_redacted(stream, event):
            event = erased(event)
        elif event.is_erased and not is_lost(event.hash):
            raise MissingCauses(f"{name} lacks its text, and no redaction here allows that")
        admitted.append(event)
    return admitted


def _reopens(
    event: Event, fresh: dict[bytes, Event], find: Callable[[bytes], Header | None]
) -> str | None:
    """A second ending for a stored transaction would leave the log with no order to sync it in."""
    previous = event.header.previous
    stored = find(previous) if previous and previous not in fresh else None
    return "it continues a finished transaction" if stored and not stored.ends_transaction else None
