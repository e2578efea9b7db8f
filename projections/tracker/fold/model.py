"""What the tracker's events fold into. These are kept only in the checkpoint."""

from msgspec import Struct

from beadlog.eventstore.projection import State
from beadlog.projections.streams import LOCAL, TRACKER
from beadlog.projections.tracker.events import Edge, Fields
from beadlog.projections.tracker.vocabulary import (
    CLOSED,
    IN_PROGRESS,
    PARENT_CHILD,
    PINNED,
    is_same_actor,
)

REDACTED = "[redacted]"
OUTRANKED = "outranked"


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


class Loss(Struct, frozen=True, array_like=True, gc=False):
    """A claim that somebody else ended or outranked."""

    assignee: str
    how: str
    """`OUTRANKED`, or what was done to the bead, such as `reclaimed` or `closed`."""
    by: str
    """Empty if that was done on a clone that had not seen the claim."""
    time: int
    event: bytes

    @property
    def told(self) -> str:
        if self.how == OUTRANKED:
            return f"your claim lost to an earlier one by {self.by} in a merge"
        if self.by:
            return f"you lost your claim: {self.by} {self.how} it"
        return f"you lost your claim: it was {self.how} on another clone"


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
    losses: tuple[Loss, ...] = ()
    """Claims that others ended, each until its loser next writes to the bead."""
    holder_wrote_at: int = 0
    """When its assignee last wrote to it while it was in progress, which renews a lease."""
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

    @property
    def lost_claims(self) -> list[Loss]:
        """The ended ones, and those that stand but do not hold the bead."""
        if self.is_deleted or self.status == CLOSED:
            how, by, idle = "deleted" if self.is_deleted else "closed", "", self.claims
        else:
            how, by, idle = OUTRANKED, self.assignee, self.claims[1:]
        found = [*(Loss(c.assignee, how, by, c.time, c.event) for c in idle), *self.losses]
        return [loss for loss in found if not self.is_held_by(loss.assignee)]

    def loss_of(self, actor: str) -> Loss | None:
        return next((x for x in self.lost_claims if is_same_actor(actor, x.assignee)), None)

    def is_held_by(self, actor: str) -> bool:
        is_under_way = self.status == IN_PROGRESS and not self.is_deleted
        return is_under_way and bool(self.assignee) and is_same_actor(actor, self.assignee)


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
