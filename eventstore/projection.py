"""What a projection gives the engine, and what its fold is given."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from msgspec import Struct, msgpack

from beadlog.eventstore.event import SALT_BYTES, Body, Event, Header, Lost, Redacted

_decode_text = msgpack.Decoder(dict[str, str]).decode


class Subject(Protocol):
    """The folded state of one subject. The engine keeps these three fields of it."""

    heads: tuple[bytes, ...]
    order: int
    is_read_only: bool
    """It has an event that must be understood and is not."""


class State(Struct, kw_only=True, omit_defaults=True, gc=False):
    """A `Subject` to extend, or to use as it is for subjects of an unknown kind."""

    heads: tuple[bytes, ...] = ()
    order: int = 0
    is_read_only: bool = False


class Fact(Struct, gc=False):
    """An event as a fold sees it."""

    hash: bytes
    header: Header
    body: Any
    text: dict[str, str] | None
    """None once redacted, whether or not the bytes have been erased yet."""


Saw = Callable[[bytes, bytes], bool]
"""Whether the writer of the first event, by hash, had seen the second."""


class Vocabulary:
    """The event types that a projection understands."""

    def __init__(self, bodies: Iterable[type[Body]]) -> None:
        known: list[type[Body]] = [Redacted, Lost, *bodies]
        self._bodies = {body.TYPE: body for body in known}
        self._decoders: dict[str, Callable[[bytes], Body]] = {}

    def read(self, event: Event, *, is_redacted: bool = False) -> Fact | None:
        """None if the event's type is unknown or its content is not of that type."""
        name = event.header.type
        decode = self._decoders.get(name)
        if decode is None:
            if name not in self._bodies:
                return None
            decode = self._decoders[name] = msgpack.Decoder(self._bodies[name]).decode
        stored = event.parts.text
        try:
            text: dict[str, str] | None = None
            if not event.header.text_digest:
                text = {}
            elif not is_redacted and any(stored[SALT_BYTES : SALT_BYTES + 1]):
                text = _decode_text(stored[SALT_BYTES:])
            return Fact(event.hash, event.header, decode(event.parts.body), text)
        except (ValueError, RecursionError):
            return None


class Projection(Protocol):
    """Folds events into tables. Pure, and a function of the set of events alone."""

    @property
    def version(self) -> int:
        """Raised whenever the same events would give other rows; checkpoints then rebuild."""

    @property
    def vocabulary(self) -> Vocabulary: ...

    def load(self, stream: str, subject: bytes) -> Subject | None: ...

    def extend(
        self, stream: str, subject: bytes, state: Subject | None, facts: Sequence[Fact]
    ) -> Subject:
        """A new state, after facts that each saw everything before them."""

    def merge(self, stream: str, subject: bytes, facts: Sequence[Fact], saw: Saw) -> Subject:
        """A new state from all of a subject's facts, given by order and then by hash."""

    def save(self, stream: str, subject: bytes, state: Subject | None) -> None: ...

    def settle(self) -> None:
        """Repair what is derived from the subjects saved since the last call.

        A transaction calls it only as it ends. What rules read of that must settle when it is read.
        """
