"""What the tracker's events fold into. These are kept only in the checkpoint."""

from msgspec import Struct

from beadlog.eventstore.projection import State
from beadlog.projections.streams import LOCAL, TRACKER
from beadlog.projections.tracker.events import Edge, Fields
from beadlog.projections.tracker.vocabulary import CLOSED, PARENT_CHILD, PINNED

REDACTED = "[redacted]"


class Comment(Struct, frozen=True, omit_defaults=True, gc=False):
    key: bytes
    """What edits name. An imported `id` is unique only in the store that it came from."""
    id: str
    author: str
    created_at: int
    text: str
    extra: str = ""
    is_deleted: bool = False


class Claim(Struct, frozen=True, array_like=True, gc=False):
    event: bytes
    assignee: str
    time: int
    is_confirmed: bool
    renewed_at: int | None = None
    expires_at: int | None = None


class Side(Struct, frozen=True, array_like=True, gc=False):
    event: bytes
    actor: str
    time: int
    value: str
    """As JSON text."""


class Conflict(Struct, frozen=True, array_like=True, gc=False):
    """Concurrent writes that gave one slot different values, in fold order."""

    slot: str
    sides: tuple[Side, ...]


class Bead(Fields, kw_only=True):
    uid: bytes
    id: str = ""
    """Empty while only edits are known, as for the local edges of a synced bead."""
    title: str = ""
    description: str = ""
    design: str = ""
    acceptance_criteria: str = ""
    notes: str = ""
    spec_id: str = ""
    close_reason: str = ""
    external_ref: str = ""
    payload: str = ""
    metadata: str = ""
    bonded_from: str = ""
    extra: str = ""
    labels: tuple[str, ...] = ()
    edges: tuple[Edge, ...] = ()
    comments: tuple[Comment, ...] = ()
    claims: tuple[Claim, ...] = ()
    """Those not ended, the holder's first."""
    conflicts: tuple[Conflict, ...] = ()
    is_deleted: bool = False
    is_local: bool = False
    former_ids: tuple[str, ...] = ()
    home: bytes = b""
    """The writer that created or imported it, which alone counts its children 1, 2, 3."""
    imported_at: int | None = None
    """The `updated_at` of the newest import that was applied."""
    removed: tuple[tuple[str, int], ...] = ()
    """The slots of removed labels and edges, and when, so that an old export leaves them out."""
    moved_to: bytes = b""
    is_woken: bool = False
    """Set by the board on a bead whose deferral has run out, and which it shows as open."""
    heads: tuple[bytes, ...] = ()
    order: int = 0
    is_read_only: bool = False

    @property
    def stream(self) -> str:
        return LOCAL if self.is_local else TRACKER

    @property
    def is_live(self) -> bool:
        return self.status != CLOSED and self.status != PINNED

    @property
    def parent_uids(self) -> list[bytes]:
        return [edge.target for edge in self.edges if edge.type == PARENT_CHILD]


class Setting(State, kw_only=True):
    key: str = ""
    value: str | None = None
    is_chosen: bool = False
    conflicts: tuple[Conflict, ...] = ()


class Lease(State, kw_only=True):
    holder: str = ""
    heartbeat_at: int = 0
    expires_at: int = 0
    node: str = ""
