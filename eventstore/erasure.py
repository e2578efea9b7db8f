"""Takes redacted text out of the files. This is the only rewrite that a synced log ever gets."""

import os

from beadlog.eventstore.disk import read_file
from beadlog.eventstore.errors import StorageFailure
from beadlog.eventstore.event import HASH_BYTES, Event, erased
from beadlog.eventstore.folding import P, View
from beadlog.eventstore.frames import encode_frame
from beadlog.eventstore.store import Store
from beadlog.eventstore.stream import Stream


def unerased(view: View[P], stream: str) -> list[Event]:
    """Redacted events that still have their text here."""
    events = []
    for key, _ in view.redactions[stream].scan():
        event = view.event(stream, key[:HASH_BYTES])
        if event and event.header.subject == key[HASH_BYTES:] and any(event.parts.text):
            events.append(event)
    return events


def erase_redacted(store: Store[P]) -> int:
    """Erase what redactions allow, and say how many texts went. A rerun finishes a cut one."""

    def erase(view: View[P]) -> int:
        pending = {name: unerased(view, name) for name in store.streams}
        count = sum(map(len, pending.values()))
        if count:
            # The checkpoint goes first: the text left in a log is what tells a rerun to go on.
            store.discard_checkpoint()
            try:
                for name, events in pending.items():
                    _overwrite(store.streams[name], events)
            except OSError as error:
                raise StorageFailure("erase redacted text", error) from None
            # A reader takes no lock, and may have begun a new one from the logs as they were.
            store.discard_checkpoint()
        return count

    if not store.read(lambda view: any(unerased(view, name) for name in store.streams)):
        return 0
    return store.exclusively(erase)


def _overwrite(stream: Stream, events: list[Event]) -> None:
    if events and os.path.isdir(stream.torn_folder):
        # A torn tail may hold any part of an earlier try at the same write.
        for name in os.listdir(stream.torn_folder):
            stream.disk.remove(os.path.join(stream.torn_folder, name))
    by_file: dict[str, list[Event]] = {}
    for event in events:
        by_file.setdefault(stream.where(event)[0], []).append(event)
    for path, redacted in by_file.items():
        content = bytearray(read_file(path) or b"")
        for event in redacted:
            frame, offset = encode_frame(erased(event)), stream.where(event)[1]
            content[offset : offset + len(frame)] = frame
        stream.disk.replace(path, bytes(content))
