"""What the exchange needs of a remote. Each call covers several streams, to save round trips."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from beadlog.eventstore.errors import Failure

START = b""
"""The cursor before the first batch. Any other cursor means something only to its mailbox."""


class RemoteFailure(Failure):
    """The remote could not be reached, or refused. An append may or may not have happened."""


class Listing(NamedTuple):
    names: list[str]
    """The batches, oldest first as far as the mailbox knows."""
    cursor: bytes
    is_from_start: bool
    """The cursor was `START` or no longer holds, so this is everything that the mailbox has."""


class Parcel(NamedTuple):
    cursor: bytes
    """How far the sender has read."""
    batches: Sequence[bytes]


class Mailbox(Protocol):
    """Keeps batches by stream, and never looks inside them.

    One that also has `read_pieces`, which is `read` a part at a time, is read in bounded memory.
    """

    @property
    def label(self) -> str:
        """Names it to a person, with no credentials."""

    @property
    def key(self) -> str:
        """Names it among this clone's bookmarks, in characters that are safe in a file name."""

    def fetch(self, cursors: Mapping[str, bytes]) -> dict[str, Listing]:
        """For each stream, what came since its cursor."""

    def read(self, stream: str, name: str) -> bytes:
        """A batch that was listed, now or earlier. Raises `BadBatch` if there is none."""

    def append(self, parcels: Mapping[str, Parcel]) -> dict[str, bytes]:
        """Add each parcel, whole, unless another was appended to its stream since its cursor.

        Returns the new cursors of the streams that took theirs. Of two appends from one cursor at
        most one succeeds. A spill in between need not stop it, and is listed by the next fetch.
        """

    def spill(self, parcels: Mapping[str, Parcel]) -> dict[str, bytes]:
        """Add each parcel whatever came in between. The new cursors skip no one else's batch."""

    def close(self) -> None:
        """Let go of processes and connections. Whoever opened the mailbox calls this."""


def read_pieces(mailbox: Mailbox, stream: str, name: str) -> Iterable[bytes]:
    read = getattr(mailbox, "read_pieces", None)
    return read(stream, name) if read else [mailbox.read(stream, name)]
