"""Another clone on this machine, as a mailbox to read. Its logs need no push to be seen."""

import os
from collections.abc import Mapping
from contextlib import suppress

from msgspec import msgpack

from beadlog.eventstore.disk import Disk
from beadlog.eventstore.errors import Damage, Failure
from beadlog.eventstore.event import digest
from beadlog.eventstore.stream import EMPTY_HEAD, Head, Stream, rewound
from beadlog.projections import layout
from beadlog.projections.workspace import Workspace
from beadlog.sync.batch import BadBatch, encode_batches
from beadlog.sync.mailbox import START, Listing, Parcel


class Neighbour:
    def __init__(self, log_folder: str, label: str) -> None:
        self.label = label
        self.key = "_" + digest(os.fsencode(log_folder)).hex()[:16]
        self._log_folder = log_folder
        self._batches: dict[str, bytes] = {}

    def fetch(self, cursors: Mapping[str, bytes]) -> dict[str, Listing]:
        return {stream: self._list(stream, cursor) for stream, cursor in cursors.items()}

    def read(self, stream: str, name: str) -> bytes:
        if name not in self._batches:
            raise BadBatch("the other clone's log is read again at each sync")
        return self._batches.pop(name)

    def append(self, parcels: Mapping[str, Parcel]) -> dict[str, bytes]:
        raise Failure(f"only {self.label} itself writes to its logs")

    spill = append

    def close(self) -> None:
        self._batches.clear()

    def _list(self, stream: str, cursor: bytes) -> Listing:
        logs = Stream(os.path.join(self._log_folder, stream), Disk())
        head = logs.acknowledged() or EMPTY_HEAD
        events = None
        with suppress(Damage):
            events = list(logs.read(msgpack.decode(cursor, type=Head), head)) if cursor else None
        batches = encode_batches(
            stream, logs.read(rewound(head), head) if events is None else events
        )
        named = {digest(batch).hex(): batch for batch in batches}
        self._batches |= named
        return Listing(
            list(named), START if head == EMPTY_HEAD else msgpack.encode(head), events is None
        )


def neighbour_at(
    workspace: Workspace, our_root: str, their_root: str, label: str
) -> Neighbour | None:
    """The clone at a path, if it keeps a workspace in the same place as ours."""
    their_root = their_root.rstrip("/").removesuffix("/.git")
    within = os.path.relpath(workspace.beads_dir, our_root)
    beads_dir = os.path.realpath(os.path.join(their_root, within))
    log_folder = os.path.join(beads_dir, layout.LOG)
    is_clone = os.path.exists(os.path.join(their_root, ".git")) and os.path.isdir(log_folder)
    if not is_clone or within.startswith("..") or beads_dir == workspace.beads_dir:
        return None
    return Neighbour(log_folder, label)
