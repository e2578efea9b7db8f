"""Another clone on this machine, as a mailbox to read. Its logs need no push to be seen."""

import os
from collections.abc import Iterator, Mapping

from msgspec import msgpack

from beadlog.eventstore.disk import Disk
from beadlog.eventstore.errors import Damage, Failure
from beadlog.eventstore.event import digest
from beadlog.eventstore.shelf import Shelf
from beadlog.eventstore.stream import EMPTY_HEAD, Head, Stream, rewound
from beadlog.projections.project import layout
from beadlog.projections.project.discovery import find_checkout, plan_location
from beadlog.projections.workspace import Workspace
from beadlog.sync.batch import Batches
from beadlog.sync.mailbox import START, Listing, Parcel

Span = tuple[Head, Head]


class Neighbour:
    def __init__(self, log_folder: str, label: str, spare_folder: str | None = None) -> None:
        self.label = label
        self.key = "_" + digest(os.fsencode(log_folder)).hex()[:16]
        self._log_folder = log_folder
        self._cached: dict[tuple[str, Span], Batches] = {}
        self._spare_folder = spare_folder

    def fetch(self, cursors: Mapping[str, bytes]) -> dict[str, Listing]:
        return {stream: self._list(stream, cursor) for stream, cursor in cursors.items()}

    def read(self, stream: str, name: str) -> bytes:
        return b"".join(self.read_pieces(stream, name))

    def read_pieces(self, stream: str, name: str) -> Iterator[bytes]:
        index, _, span = name.partition("-")
        batches = self._batches(stream, msgpack.decode(bytes.fromhex(span), type=Span))
        return batches.pieces(int(index))

    def append(self, parcels: Mapping[str, Parcel]) -> dict[str, bytes]:
        raise Failure(f"only {self.label} itself writes to its logs")

    spill = append

    def close(self) -> None:
        self._cached.clear()

    def _list(self, stream: str, cursor: bytes) -> Listing:
        head = self._logs(stream).acknowledged() or EMPTY_HEAD
        span = (msgpack.decode(cursor, type=Head) if cursor else rewound(head), head)
        try:
            count = len(self._batches(stream, span))
        except Damage:
            if not cursor:
                raise
            return self._list(stream, START)  # Its logs were repaired or restored since.
        # A name says how to make its batch again, in case that has to wait for a later sync.
        names = [f"{index}-{msgpack.encode(span).hex()}" for index in range(count)]
        return Listing(names, START if head == EMPTY_HEAD else msgpack.encode(head), not cursor)

    def _batches(self, stream: str, span: Span) -> Batches:
        if (stream, span) not in self._cached:
            events = Shelf(self._spare_folder).keep(self._logs(stream).read(*span))
            self._cached[stream, span] = Batches(stream, events)
        return self._cached[stream, span]

    def _logs(self, stream: str) -> Stream:
        return Stream(os.path.join(self._log_folder, stream), Disk())


def neighbour_at(workspace: Workspace, path: str, label: str) -> Neighbour | None:
    """The checkout at a path, if it has a workspace in the same place as ours."""
    their_root = path.rstrip("/").removesuffix("/.git")
    if not os.path.exists(os.path.join(their_root, ".git")):
        return None
    # Their log may lie elsewhere: a worktree shares its main checkout's, or there is a redirect.
    named = {"BEADS_DIR": _place_in_checkout(workspace)}
    theirs = plan_location(their_root, named, None, workspace.surroundings.warn)
    if not theirs.has_log or theirs.beads_dir == workspace.beads_dir:
        return None
    return Neighbour(os.path.join(theirs.beads_dir, layout.LOG), label, workspace.beads_dir)


def _place_in_checkout(workspace: Workspace) -> str:
    folder = workspace.location.files_dir
    checkout = find_checkout(os.path.dirname(folder))
    return os.path.relpath(folder, checkout.root) if checkout else os.path.basename(folder)
