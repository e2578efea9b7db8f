"""Who is asking."""

from msgspec import Struct


class Author(Struct, frozen=True, gc=False):
    actor: str
    owner: str
    """An e-mail address, recorded on the beads that they create."""
    writer: bytes
