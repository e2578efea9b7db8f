"""Frees the space of a stream that is never synced, by copying the events still wanted.

The copy goes to new segments, which do not follow on from the old ones and so count as a torn
tail until the head names them. That one write is the switch: a crash leaves one log or the other.
"""

from collections.abc import Callable

from beadlog.eventstore.errors import StorageFailure
from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import P, View
from beadlog.eventstore.segments import OWN, RECEIVED, Position
from beadlog.eventstore.store import Store
from beadlog.eventstore.stream import Head, Stream

Wish = Callable[[View[P], Event], bool]


def compact(store: Store[P], stream: str, is_wanted: Wish[P]) -> int:
    """Keep each subject's events from the first that is wanted, and say how many others went.

    Kept events keep their hashes, so the chain has gaps afterwards. Only the subjects that lose
    events are folded again, which spares the other streams of the store a rebuild.
    """
    files = store.streams[stream]

    def rewrite(view: View[P]) -> int:
        head = store.follower.heads[stream]
        events = list(files.logs[OWN].read(head[OWN].rewound(), head[OWN]))
        dropped = _unwanted(view, events, is_wanted)
        try:
            if dropped:
                kept = [event for event in events if event.hash not in dropped]
                _refold(view, stream, kept, dropped)
                head = store.follower.heads[stream] = _switch(files, head, kept)
                view.register(stream, kept, set())
                store.follower.blocks[stream].clear()
                store.follower.blocks[stream].note(kept)
                store.save_checkpoint()
            files.drop_superseded(head)
        except OSError as error:
            raise StorageFailure("compact the log", error) from None
        return len(dropped)

    return store.exclusively(rewrite)


def _unwanted(view: View[P], events: list[Event], is_wanted: Wish[P]) -> dict[bytes, Event]:
    begun: set[bytes] = set()
    dropped = {}
    for event in events:
        if event.header.subject in begun or is_wanted(view, event):
            begun.add(event.header.subject)
        else:
            dropped[event.hash] = event
    return dropped


def _refold(view: View[P], stream: str, kept: list[Event], dropped: dict[bytes, Event]) -> None:
    touched = dict.fromkeys(event.header.subject for event in dropped.values())
    view.forget(stream, touched)
    view.fold(stream, (event for event in kept if event.header.subject in touched))
    view.projection.settle()


def _switch(files: Stream, head: Head, kept: list[Event]) -> Head:
    end = Position(head[OWN].segment + 1, head[OWN].segment + 1)
    fresh = (files.logs[OWN].append(end, kept) if kept else end, head[RECEIVED])
    files.acknowledge(fresh)
    return fresh
