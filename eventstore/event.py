"""An event: a hashed header, a body, erasable text and a signature slot."""

from typing import ClassVar

from blake3 import blake3
from msgspec import Struct, msgpack

HASH_BYTES = 32
SALT_BYTES = 16
SIGNATURE_MAGIC = b"SSHSIG"


class Header(Struct, array_like=True, frozen=True, gc=False):
    """Stored forever, by position: new slots may only be added at the end."""

    previous: bytes
    type: str
    must_understand: bool
    subject: bytes
    basis: tuple[bytes, ...]
    seen: tuple[bytes, ...]
    order: int
    time: int
    writer: bytes
    actor: str
    ends_transaction: bool
    body_digest: bytes
    text_digest: bytes
    continues_transaction: bool = False
    """Tells a salvage where a transaction starts, when the event before is unreadable."""
    key: bytes = b""
    """The SSH public key that signs its transaction, if any."""


class HeaderWithProvenance(Header, frozen=True):
    """Few headers have this slot and no fold reads it, so the others do without."""

    provenance: str = ""
    """The writer's own label for where the transaction came from."""


class Parts(Struct, array_like=True, frozen=True, gc=False, forbid_unknown_fields=True):
    """The stored bytes of an event, which are copied but never encoded again."""

    header: bytes
    body: bytes
    text: bytes
    signature: bytes


class Event(Struct, gc=False):
    hash: bytes
    header: Header
    parts: Parts
    location: int = 0
    """Where this clone keeps it (see `segments.locate`); 0 until it is in a log."""

    @property
    def causes(self) -> tuple[bytes, ...]:
        """The events whose past, with themselves, is everything that its writer knew."""
        header = self.header
        return (header.previous, *header.seen) if header.previous else header.seen

    @property
    def must_be_signed(self) -> bool:
        return bool(self.header.key) and self.header.ends_transaction

    @property
    def is_erased(self) -> bool:
        text = self.parts.text
        return bool(self.header.text_digest) and text.count(0) == len(text)


class Body(Struct, frozen=True, omit_defaults=True, gc=False):
    """The structure of an event. Stored forever: add fields with defaults, never rename one."""

    TYPE: ClassVar[str]
    MUST_UNDERSTAND: ClassVar[bool] = False


class Redacted(Body, frozen=True):
    """Allows the text of an earlier event of the same subject to be erased. Text: `reason`."""

    TYPE = "redacted"
    MUST_UNDERSTAND = True

    event: bytes


class Lost(Body, frozen=True):
    """A repair's record of what damage destroyed. It lets the events that rest on those sync.

    It has a writer of its own and no causes, so it can be delivered before anything else.
    """

    TYPE = "lost"
    SUBJECT: ClassVar[bytes] = b"lost"

    events: tuple[bytes, ...] = ()
    """Those that surviving events name, and those whose text is gone without a redaction."""
    count: int = 0
    """How many acknowledged events were not recovered, named or not."""


class Change(Struct, frozen=True, gc=False):
    """An event that a rule asks for, before it has a place in a chain."""

    stream: str
    subject: bytes
    body: Body
    text: dict[str, str] | None = None
    happened_at: int | None = None
    """Orders the change at this time instead of the clock's, as an import does."""


encode = msgpack.Encoder().encode
decode_header = msgpack.Decoder(Header).decode
_decode_provenance = msgpack.Decoder(HeaderWithProvenance).decode
decode_parts = msgpack.Decoder(Parts).decode


def digest(data: bytes) -> bytes:
    return blake3(data).digest()


def seal(header: Header, body: bytes, text: bytes) -> Event:
    stored = encode(header)
    return Event(digest(stored), header, Parts(stored, body, text, b""))


def provenance_of(event: Event) -> str:
    try:
        return _decode_provenance(event.parts.header).provenance
    except ValueError:
        return ""


def erased(event: Event) -> Event:
    """The same event with zeros for its salt and text, so that no offset moves."""
    parts = event.parts
    blank = Parts(parts.header, parts.body, bytes(len(parts.text)), parts.signature)
    return Event(event.hash, event.header, blank, event.location)


def redaction_target(event: Event) -> bytes | None:
    if event.header.type != Redacted.TYPE:
        return None
    try:
        return msgpack.decode(event.parts.body, type=Redacted).event
    except (ValueError, RecursionError):
        return None


def declared_lost(event: Event) -> tuple[bytes, ...]:
    """The hashes that an event gives up on, if it is a well-formed `Lost`."""
    header = event.header
    if header.type != Lost.TYPE or event.causes or header.basis or not header.ends_transaction:
        return ()
    try:
        return msgpack.decode(event.parts.body, type=Lost).events
    except (ValueError, RecursionError):
        return ()


def signature_fault(stream: str, event: Event) -> str | None:
    """Why the signature is not the one that the header asks for."""
    if event.must_be_signed:
        from beadlog.eventstore.signatures import fault_of

        return fault_of(stream, event)
    if event.parts.signature.startswith(SIGNATURE_MAGIC):
        return "it holds a signature that was not made for it"
    return None


def content_fault(event: Event) -> str | None:
    """Why the body or text is not what the header vouches for. Erased text is not judged here."""
    header, parts = event.header, event.parts
    if digest(parts.body) != header.body_digest:
        return "its body does not match its digest"
    if (digest(parts.text) if parts.text else b"") != header.text_digest and not event.is_erased:
        return "its text does not match its digest"
    return None
