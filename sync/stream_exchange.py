"""One stream's dealings with one mailbox: what to take from it, and what it lacks."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from msgspec import Struct

from beadlog.eventstore.erasure import erase_redacted
from beadlog.eventstore.errors import NewerFormat
from beadlog.eventstore.event import Event
from beadlog.eventstore.progress import Meter
from beadlog.eventstore.shelf import Shelf, joined
from beadlog.eventstore.stream import EMPTY_HEAD
from beadlog.projections.project.bookmarks import Bookmark
from beadlog.projections.workspace import Workspace
from beadlog.sync.batch import BadBatch, Batches, open_batch
from beadlog.sync.bookmarks import load_bookmark, save_bookmark
from beadlog.sync.intake import take_in
from beadlog.sync.mailbox import START, Listing, Mailbox, Parcel, read_pieces
from beadlog.sync.unsent import find_unsent

_FAULTS_SHOWN = 10


class Traffic(Struct):
    """What an exchange did in one stream."""

    received: Sequence[Event] = []
    """Many are read from a temporary file, each time that they are gone through."""
    sent: int = 0
    set_aside: dict[str, str] = {}
    """The batches that this exchange was the first to refuse or to leave waiting, with why."""
    waiting: int = 0
    """How many batches are still not adopted."""


def events_in(mailbox: Mailbox, stream: str, name: str) -> Iterator[Event]:
    """A batch's events as they are read. It is known to be sound only once they have ended."""
    found, events = open_batch(read_pieces(mailbox, stream, name))
    if found != stream:
        raise BadBatch(f"it belongs to the {found} stream")
    return events


class Correspondence:
    """The bookmark is saved after what it records is durable, so a kill merely repeats work."""

    def __init__(
        self, workspace: Workspace, mailbox: Mailbox, stream: str, traffic: Traffic
    ) -> None:
        self._workspace = workspace
        self._mailbox = mailbox
        self._stream = stream
        self._store = workspace.store_of(stream)
        self._traffic = traffic
        self._head = EMPTY_HEAD
        self._unsent: Sequence[Event] = []
        self._progress = workspace.surroundings.progress
        self.bookmark = load_bookmark(workspace, mailbox.key, stream)

    def receive(self, listing: Listing, *, adopt: bool = True) -> None:
        """Take in what was listed, or only note it, and work out what the mailbox lacks."""
        known_faults = self.bookmark.set_aside
        if listing.is_from_start:
            if self.bookmark.cursor != START:
                self._warn("history was purged, rewritten or lost, and is read anew")
            self.bookmark = Bookmark()
        mark = self.bookmark
        noted_earlier = set(mark.waiting) - set(mark.set_aside)
        batches = self._read(listing)
        if adopt:
            intake = take_in(self._store, self._stream, batches)
            self._traffic.received = joined([self._traffic.received, intake.adopted])
            mark.set_aside |= intake.refused | intake.waiting
            mark.waiting += intake.waiting
        else:
            mark.set_aside |= {n: known_faults[n] for n in batches if n in known_faults}
            mark.waiting += batches
        if noted_earlier.intersection(mark.set_aside):
            # A push counted on this batch's events being there. Start again, trusting none.
            self.bookmark = Bookmark()
            self.receive(self._mailbox.fetch({self._stream: START})[self._stream], adopt=adopt)
            return
        sound = (events for name, events in batches.items() if name not in mark.set_aside)
        self._find_unsent(chain.from_iterable(sound))
        self._tell_of_faults(known_faults)
        self._save()

    def parcel(self) -> Parcel | None:
        """What the mailbox lacked at the last `receive`, if anything."""
        if not self._unsent:
            return None
        return Parcel(self.bookmark.cursor, Batches(self._stream, self._unsent, self._progress))

    def unsent_now(self) -> Sequence[Event]:
        """What the mailbox lacks, with what was written here since the last `receive`."""
        self._find_unsent([])
        return self._unsent

    def delivered(self, cursor: bytes) -> None:
        mark = self.bookmark
        mark.cursor, mark.sent, mark.also_there = cursor, self._head, set()
        self._traffic.sent += len(self._unsent)
        self._unsent = []
        self._save()

    def _read(self, listing: Listing) -> dict[str, Sequence[Event]]:
        """The batches that were waiting and the new ones, but for those that are set aside."""
        mark = self.bookmark
        names, retried = dict.fromkeys(mark.waiting + listing.names), set(mark.waiting)
        mark.set_aside = {n: why for n, why in mark.set_aside.items() if n not in retried}
        mark.cursor, mark.waiting = listing.cursor, []
        batches, shelf = {}, Shelf(self._workspace.beads_dir)
        with Meter(self._progress, "Reading") as meter:
            for name in names:
                try:
                    events = events_in(self._mailbox, self._stream, name)
                    batches[name] = shelf.keep(meter.counting(events))
                except BadBatch as bad:
                    mark.set_aside[name] = bad.message
                except NewerFormat as newer:
                    mark.set_aside[name] = f"{newer.message}; {newer.hint}"
                    mark.waiting.append(name)
        return batches

    def _find_unsent(self, seen: Iterable[Event]) -> None:
        # The head is read first, so that no text that a redaction before it covers can leave.
        self._head = self._store.durable_head(self._stream)
        erase_redacted(self._store)
        logs, shelf = self._store.streams[self._stream], Shelf(self._workspace.beads_dir)
        self._unsent = find_unsent(logs, self._head, self.bookmark, seen, shelf)

    def _tell_of_faults(self, known: dict[str, str]) -> None:
        mark = self.bookmark
        fresh = {name: why for name, why in mark.set_aside.items() if name not in known}
        self._traffic.set_aside |= fresh
        self._traffic.waiting = sum(name in mark.set_aside for name in mark.waiting)
        for name, why in islice(fresh.items(), _FAULTS_SHOWN):
            self._warn(f"batch {name[:12]} is set aside: {why}")
        if len(fresh) > _FAULTS_SHOWN or (self._traffic.waiting and not fresh):
            self._warn(f"has {len(mark.set_aside)} batch(es) set aside; see `bd sync status`")

    def _warn(self, message: str) -> None:
        self._workspace.surroundings.warn(f"on {self._mailbox.label}, the {self._stream} {message}")

    def _save(self) -> None:
        self.bookmark.synced_at = self._workspace.surroundings.clock()
        save_bookmark(self._workspace, self._mailbox.key, self._stream, self.bookmark)
