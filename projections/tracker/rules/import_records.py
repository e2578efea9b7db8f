"""Records from another store, as an import takes them."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct, field

from beadlog.projections.tracker.events import Fields
from beadlog.projections.values.dropped import Dropped


class IncomingEdge(Struct, array_like=True, gc=False):
    depends_on_id: str = ""
    type: str = "blocks"
    issue_id: str = ""
    created_at: int | None = None
    created_by: str = ""
    metadata: str = ""
    thread_id: str = ""
    extra: str = ""


class IncomingComment(Struct, array_like=True, gc=False):
    id: str = ""
    author: str = ""
    text: str = ""
    created_at: int | None = None
    extra: str = ""


class IncomingLease(Struct, gc=False):
    heartbeat_at: int
    expires_at: int
    node: str


class Incoming(Struct, array_like=True, gc=False):
    """One issue. Its times are whole seconds, counted in microseconds."""

    id: str
    fields: Fields
    texts: dict[str, str]
    created_at: int | None = None
    updated_at: int | None = None
    """None if the record has none, which `fields` cannot say."""
    uid: bytes = b""
    labels: tuple[str, ...] = ()
    edges: tuple[IncomingEdge, ...] = ()
    comments: tuple[IncomingComment, ...] = ()
    lease: IncomingLease | None = None
    comment_count: int = 0
    """What the record says, which may be more than it holds."""

    @property
    def is_local(self) -> bool:
        return self.fields.ephemeral or self.fields.no_history


class Contents(Struct):
    """All that a file holds."""

    issues: Sequence[Incoming] = ()
    """They may be read from a disk, so whoever goes through them should not keep them."""
    memories: dict[str, str] = {}
    settings: dict[str, str] = {}
    """Shared config and key-value pairs, which only the original program can give."""
    settings_left: list[str] = []
    tombstones: int = 0
    deleted_at: dict[str, int | None] = {}
    """By id, the time of the last tombstone. None if it has none, and is the last word."""
    buried: int = 0
    """Records that were left out because a later tombstone has their id."""
    other_records: Counter[str] = field(default_factory=Counter)
    unknown_keys: Counter[str] = field(default_factory=Counter)
    dropped: Dropped = field(default_factory=Dropped)
    """What the reader did not take, and no field of the report counts."""
