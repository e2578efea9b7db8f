"""Frees the space of a stream that is never synced, by copying the events still wanted."""

from collections.abc import Callable

from beadlog.eventstore.errors import StorageFailure
from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import P, View
from beadlog.eventstore.segments import OWN, RECEIVED, Position
from beadlog.eventstore.store import Store


def compact(store: Store[P], stream: str, is_wanted: Callable[[View[P], Event], bool]) -> int:
    """Drop the other events from the own log, and say how many went.

    Kept events keep their hashes, so the chain has gaps afterwards. Only their subjects are
    folded again, which spares the other streams of the store a rebuild.
    """
    files = store.streams[stream]
    log = files.logs[OWN]

    def rewrite(view: View[P]) -> int:
        head = store.follower.heads[stream]
        end = head[OWN]
        kept: list[Event] = []
        dropped: list[Event] = []
        for event in log.read(end.rewound(), end):
            (kept if is_wanted(view, event) else dropped).append(event)
        fresh = end
        if dropped:
            _refold(view, stream, kept, dropped)
            fresh = Position(end.segment + 1, end.segment + 1)
        try:
            if dropped:
                # Until the head names it, the new segment does not follow on and counts as torn.
                fresh = log.append(fresh, kept) if kept else fresh
                files.acknowledge((fresh, head[RECEIVED]))
            for segment in log.segments():
                if segment < fresh.first_segment:
                    files.disk.remove(log.path(segment))
        except OSError as error:
            raise StorageFailure("compact the log", error) from None
        if dropped:
            for event in kept:
                view.locations[stream].put(event.hash, event.location)
            store.follower.heads[stream] = (fresh, head[RECEIVED])
            store.save_checkpoint()
        return len(dropped)

    return store.exclusively(rewrite)


def _refold(view: View[P], stream: str, kept: list[Event], dropped: list[Event]) -> None:
    touched = {event.header.subject for event in dropped}
    for subject in touched:
        view.projection.save(stream, subject, None)
    view.fold(stream, (event for event in kept if event.header.subject in touched))
    view.projection.settle()
    for event in dropped:
        view.locations[stream].delete(event.hash)
    for tip in list(view.tips[stream].keys()):
        view.tips[stream].delete(tip)
    view.register(stream, kept, set())
