"""A note of each actor's write that was sent to a remote and has had no reply yet."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from msgspec import Struct, msgpack
from msgspec.structs import replace

from beadlog.eventstore.disk import read_file
from beadlog.eventstore.errors import StorageFailure
from beadlog.eventstore.event import Event, digest
from beadlog.projections.project import layout
from beadlog.projections.project.layout import UNCONFIRMED
from beadlog.projections.tracker.events import Claimed
from beadlog.projections.workspace import Workspace

_RETRY_AFTER_S = 60


class Doubt(Struct, frozen=True):
    stream: str
    last_event: bytes
    claimed: tuple[bytes, ...]
    """The uids of the beads that the write claimed."""
    claimants: tuple[str, ...] = ()
    """Who made each of these claims. A server sends the writes of several actors as one."""

    @classmethod
    def of(cls, stream: str, events: Sequence[Event]) -> Self:
        claims = [event.header for event in events if event.header.type == Claimed.TYPE]
        claimed, claimants = tuple(c.subject for c in claims), tuple(c.actor for c in claims)
        return cls(stream, events[-1].hash, claimed, claimants)

    def share_of(self, actor: str) -> Self:
        """With that actor's claims alone. An older release's note names no claimants."""
        others = {
            uid for uid, name in zip(self.claimed, self.claimants, strict=False) if name != actor
        }
        own = tuple(uid for uid in self.claimed if uid not in others)
        return replace(self, claimed=own, claimants=())


class DoubtFile:
    """Changed only by whoever has the turn with the mailbox. It holds no text."""

    def __init__(self, workspace: Workspace, actor: str | None = None) -> None:
        """By default that of whoever is acting at the time, which in a server changes."""
        self._actor = actor
        self._workspace = workspace
        self._folder = os.path.join(workspace.beads_dir, layout.LOG, UNCONFIRMED)

    def read(self) -> Doubt | None:
        if not os.path.isdir(self._folder):
            return None
        try:
            return msgpack.decode(read_file(self._path) or b"", type=Doubt)
        except ValueError:
            return None

    def write(self, doubt: Doubt) -> None:
        """Not fsynced, which every other writer would wait for.

        A power cut may lose the note but not the write, which the next catch-up brings.
        """
        try:
            os.makedirs(self._folder, exist_ok=True)
            with open(self._path, "wb") as file:
                file.write(msgpack.encode(doubt))
        except OSError as error:
            raise StorageFailure("note the write before sending it", error) from None

    def note_attempt(self) -> None:
        with suppress(OSError), open(self._path + ".tried", "wb"):
            pass

    def is_worth_a_try(self) -> bool:
        """While the remote is away, commands that need no network must not each wait for it."""
        try:
            return time.time() - os.path.getmtime(self._path + ".tried") > _RETRY_AFTER_S
        except OSError:
            return self.read() is not None

    def clear(self) -> None:
        for path in (self._path + ".tried", self._path):
            with suppress(FileNotFoundError):
                os.remove(path)
        with suppress(OSError):  # Other actors' notes may be in it.
            os.rmdir(self._folder)

    def clear_everyones(self) -> None:
        import shutil

        shutil.rmtree(self._folder, ignore_errors=True)

    @property
    def _path(self) -> str:
        actor = (self._actor or self._workspace.identity.actor).encode(errors="replace")
        return os.path.join(self._folder, digest(actor)[:8].hex())
