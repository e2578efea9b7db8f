"""The tracker's events. Stored forever: add fields with defaults, never rename or retype one.

Free text is not in these structs. It travels as the event's text, where it can be erased; each
docstring names the keys.
"""

from functools import lru_cache
from typing import Annotated, Literal

from msgspec import Meta, Struct

from beadlog.eventstore.event import Body, digest
from beadlog.eventstore.projection import Vocabulary

UID_BYTES = 16
LOCAL_EDGES = b"edges:"
LEASE = b"lease:"
CONFIG, KEY_VALUE, MEMORY = b"config:", b"kv:", b"memory:"

PLAIN_TEXTS = frozenset(
    {"title", "description", "design", "acceptance_criteria", "notes"}
    | {"spec_id", "close_reason", "external_ref", "payload"}
)
JSON_TEXTS = frozenset({"metadata", "bonded_from", "extra"})
"""`extra` is an object of the imported keys that we do not know."""
TEXTS = PLAIN_TEXTS | JSON_TEXTS
MEMORY_STEM, KEY_VALUE_STEM = "kv.memory.", "kv."


@lru_cache
def setting_subject(key: str) -> bytes:
    kinds = ((MEMORY_STEM, MEMORY), (KEY_VALUE_STEM, KEY_VALUE))
    kind = next((kind for stem, kind in kinds if key.startswith(stem)), CONFIG)
    return kind + digest(key.encode(errors="replace"))[:UID_BYTES]


def absent_uid(issue_id: str) -> bytes:
    """What an edge names when its target is known only by id. No bead has this uid."""
    return digest(b"absent\0" + issue_id.encode(errors="replace"))[:UID_BYTES]


class Fields(Struct, omit_defaults=True, gc=False):
    """The fields of a bead that are not free text. Times are microseconds since 1970."""

    status: str = "open"
    priority: Literal[0, 1, 2, 3, 4] = 2
    issue_type: str = "task"
    assignee: str = ""
    owner: str = ""
    estimated_minutes: int | None = None
    created_at: int = 0
    created_by: str = ""
    updated_at: int = 0
    started_at: int | None = None
    closed_at: int | None = None
    closed_by_session: str = ""
    due_at: int | None = None
    defer_until: int | None = None
    source_system: str = ""
    compaction_level: int = 0
    compacted_at: int | None = None
    compacted_at_commit: str = ""
    original_size: int = 0
    sender: str = ""
    ephemeral: bool = False
    no_history: bool = False
    wisp_type: str = ""
    pinned: bool = False
    is_template: bool = False
    await_type: str = ""
    await_id: str = ""
    timeout: int = 0
    waiters: tuple[str, ...] = ()
    source_formula: str = ""
    source_location: str = ""
    mol_type: str = ""
    work_type: str = ""
    event_kind: str = ""
    actor: str = ""
    target: str = ""


FIELD_NAMES = frozenset(Fields.__struct_fields__)


class Edge(Struct, frozen=True, omit_defaults=True, gc=False):
    """A dependency, kept with the bead that depends. There is one for each (target, type)."""

    target: Annotated[bytes, Meta(min_length=UID_BYTES, max_length=UID_BYTES)]
    type: str
    target_id: str
    """The id that the target had then, which is shown if no bead has that uid."""
    created_at: int = 0
    created_by: str = ""
    metadata: str = ""
    thread_id: str = ""
    extra: str = ""


class Created(Body, frozen=True):
    """A snapshot, which lies beneath all edits and so has no basis. Text: any of `TEXTS`."""

    TYPE = "bead.created"

    id: str
    fields: Fields
    labels: tuple[str, ...] = ()
    edges: tuple[Edge, ...] = ()
    is_imported: bool = False


class Updated(Body, frozen=True):
    """Sets the named fields, to their defaults if no value is given. Text: the named `TEXTS`."""

    TYPE = "bead.updated"

    names: tuple[str, ...]
    values: Fields
    is_forced: bool = False
    is_imported: bool = False
    mentions: tuple[tuple[str, str], ...] = ()
    """Ids, each with what replaces it in the texts `mentioned_in`, whatever those are by then."""
    mentioned_in: tuple[str, ...] = ()


class Claimed(Body, frozen=True):
    TYPE = "bead.claimed"

    assignee: str
    is_confirmed: bool = False
    """A remote accepted it by compare-and-swap, so it outranks claims made offline."""


class ClaimRenewed(Body, frozen=True):
    """A heartbeat for a confirmed claim, which other machines must see before they reclaim it."""

    TYPE = "claim.renewed"

    claim: bytes
    expires_at: int


class Released(Body, frozen=True):
    """Gives a bead back: open, unassigned and not started."""

    TYPE = "bead.released"

    is_forced: bool = False
    is_reclaimed: bool = False


class Closed(Body, frozen=True):
    """Text: `reason`."""

    TYPE = "bead.closed"

    session: str = ""
    is_forced: bool = False


class Reopened(Body, frozen=True):
    """Text: `reason`."""

    TYPE = "bead.reopened"


class Deleted(Body, frozen=True):
    TYPE = "bead.deleted"
    MUST_UNDERSTAND = True


class Renamed(Body, frozen=True):
    TYPE = "bead.renamed"

    id: str
    is_automatic: bool = False
    """It makes a collision's suffix last, and yields to any rename that someone chose."""


class Noted(Body, frozen=True):
    """Appends a line to the notes. Text: `text`."""

    TYPE = "bead.noted"


class Labelled(Body, frozen=True):
    TYPE = "bead.labelled"

    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    dimension: str = ""
    """Of a state: the label that is added is then the only one that starts with `dimension:`."""


class MetadataChanged(Body, frozen=True):
    """Text: the JSON value of each key that is set, under that key."""

    TYPE = "bead.metadata"

    set: tuple[str, ...] = ()
    unset: tuple[str, ...] = ()


class Linked(Body, frozen=True):
    TYPE = "bead.linked"

    edge: Edge


class Unlinked(Body, frozen=True):
    TYPE = "bead.unlinked"

    target: bytes
    type: str


class Reparented(Body, frozen=True):
    """Leaves the parents in `left`, and that of any concurrent move, for the new one, if any."""

    TYPE = "bead.reparented"

    edge: Edge | None = None
    left: tuple[bytes, ...] = ()


class Commented(Body, frozen=True):
    """Text: `text`, and `extra` for an imported comment's unknown keys."""

    TYPE = "comment.added"

    id: str
    author: str
    created_at: int
    fingerprint: bytes = b""
    """Of an imported comment: the same on every clone that imports it."""


class CommentEdited(Body, frozen=True):
    """Text: `text`."""

    TYPE = "comment.edited"

    key: bytes


class CommentDeleted(Body, frozen=True):
    TYPE = "comment.deleted"

    key: bytes


class ConflictsSettled(Body, frozen=True):
    """Someone has seen both sides of these conflicts and keeps the outcome."""

    TYPE = "conflicts.settled"

    slots: tuple[str, ...]


class SettingChanged(Body, frozen=True):
    """Shared config, kv and memories. Text: `key`, and `value` unless it is being unset."""

    TYPE = "setting.changed"

    is_default: bool = False
    """A guess, such as a folder's name: the earliest stands until someone makes a choice."""
    is_asked_for: bool = False
    """A default that someone typed, who must hear of it if another value stands."""


class LeaseRenewed(Body, frozen=True):
    TYPE = "lease.renewed"

    holder: str
    heartbeat_at: int
    expires_at: int
    node: str = ""


VOCABULARY = Vocabulary(
    (
        Created,
        Updated,
        Claimed,
        Released,
        Closed,
        Reopened,
        Deleted,
        Renamed,
        Noted,
        Labelled,
        MetadataChanged,
        Linked,
        Unlinked,
        Reparented,
        Commented,
        CommentEdited,
        CommentDeleted,
        ConflictsSettled,
        SettingChanged,
        LeaseRenewed,
        ClaimRenewed,
    )
)
