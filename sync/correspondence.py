"""One stream's dealings with one mailbox: what to take from it, and what it lacks."""

from itertools import chain

from msgspec import Struct

from beadlog.eventstore.erasure import erase_redacted
from beadlog.eventstore.errors import NewerFormat
from beadlog.eventstore.event import Event
from beadlog.eventstore.segments import OWN, RECEIVED, place_of
from beadlog.eventstore.stream import EMPTY_HEAD, Head, rewound
from beadlog.projections.workspace import Workspace
from beadlog.sync.batch import BadBatch, decode_batch, encode_batches
from beadlog.sync.bookmarks import Bookmark, load_bookmark, save_bookmark
from beadlog.sync.intake import is_blank, redacted_by, take_in
from beadlog.sync.mailbox import START, Listing, Mailbox, Parcel


class Traffic(Struct):
    """What an exchange did in one stream."""

    received: list[Event] = []
    sent: int = 0
    set_aside: dict[str, str] = {}
    """The batches that this exchange was the first to refuse or to leave waiting, with why."""
    waiting: int = 0
    """How many batches are still not adopted."""
    was_rewritten: bool = False
    """The mailbox no longer had what this clone last saw in it."""


def read_events(mailbox: Mailbox, stream: str, name: str) -> list[Event]:
    batch = decode_batch(mailbox.read(stream, name))
    if batch.stream != stream:
        raise BadBatch(f"it belongs to the {batch.stream} stream")
    return batch.events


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
        self._unsent: list[Event] = []
        self.bookmark = load_bookmark(workspace, mailbox.key, stream)

    def receive(self, listing: Listing, *, adopt: bool = True) -> None:
        """Take in what was listed, or only note it, and work out what the mailbox lacks."""
        known_faults = self.bookmark.set_aside
        if listing.is_from_start:
            self._traffic.was_rewritten |= self.bookmark.cursor != START
            self.bookmark = Bookmark()
        mark = self.bookmark
        noted_earlier = set(mark.waiting) - set(mark.set_aside)
        names = list(dict.fromkeys(mark.waiting + listing.names))
        mark.set_aside = {n: why for n, why in mark.set_aside.items() if n not in mark.waiting}
        mark.cursor, mark.waiting = listing.cursor, []
        batches = self._read(names)
        if adopt:
            intake = take_in(self._store, self._stream, batches)
            self._traffic.received += intake.adopted
            mark.set_aside |= intake.refused | intake.waiting
            mark.waiting += intake.waiting
            if noted_earlier.intersection(mark.set_aside):
                # A push counted on this batch's events being there. Start again, trusting none.
                self.bookmark = Bookmark()
                self.receive(self._mailbox.fetch({self._stream: START})[self._stream])
                return
        else:
            mark.set_aside |= {n: known_faults[n] for n in batches if n in known_faults}
            mark.waiting += batches
        sound = (events for name, events in batches.items() if name not in mark.set_aside)
        self._find_unsent(list(chain.from_iterable(sound)))
        self._traffic.set_aside |= {
            n: w for n, w in mark.set_aside.items() if n not in known_faults
        }
        self._traffic.waiting = sum(name in mark.set_aside for name in mark.waiting)
        self._save()

    def parcel(self) -> Parcel | None:
        """What the mailbox lacked at the last `receive`, if anything."""
        batches = encode_batches(self._stream, self._unsent)
        return Parcel(self.bookmark.cursor, batches) if batches else None

    def delivered(self, cursor: bytes) -> None:
        mark = self.bookmark
        mark.cursor, mark.sent, mark.also_there = cursor, self._head, set()
        self._traffic.sent += len(self._unsent)
        self._unsent = []
        self._save()

    def _read(self, names: list[str]) -> dict[str, list[Event]]:
        batches = {}
        for name in names:
            try:
                batches[name] = read_events(self._mailbox, self._stream, name)
            except BadBatch as bad:
                self.bookmark.set_aside[name] = bad.message
            except NewerFormat as newer:
                self.bookmark.set_aside[name] = f"{newer.message}; {newer.hint}"
                self.bookmark.waiting.append(name)
        return batches

    def _find_unsent(self, seen: list[Event]) -> None:
        mark = self.bookmark
        # The head is read first, so that no text that a redaction before it covers can leave.
        head = self._head = self._store.durable_head(self._stream)
        erase_redacted(self._store)
        redacted = redacted_by(seen)
        there = set(mark.also_there)
        blank: set[bytes] = set()
        for event in seen:
            (blank if is_blank(event, redacted) else there).add(event.hash)
        since = mark.sent or rewound(head)
        self._unsent = []
        known: tuple[set[bytes], set[bytes]] = (set(), set())
        for event in self._store.events(self._stream, since, head):
            if event.hash in there or (event.hash in blank and event.is_erased):
                known[place_of(event.location)[0]].add(event.hash)
            else:
                self._unsent.append(event)
        behind = {place_of(event.location)[0] for event in self._unsent}
        mark.held, mark.sent = head, _advanced(since, head, behind)
        mark.also_there = {event_hash for log in behind for event_hash in known[log]}

    def _save(self) -> None:
        self.bookmark.synced_at = self._workspace.surroundings.clock()
        save_bookmark(self._workspace, self._mailbox.key, self._stream, self.bookmark)


def _advanced(since: Head, head: Head, behind: set[int]) -> Head:
    """The head, but for the logs that hold an unsent event."""
    own, received = ((since if log in behind else head)[log] for log in (OWN, RECEIVED))
    return own, received
