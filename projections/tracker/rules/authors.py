"""Who is asking, and whether that is who holds a bead."""

from msgspec import Struct


class Author(Struct, frozen=True, gc=False):
    actor: str
    owner: str
    """An e-mail address, recorded on the beads that they create."""
    writer: bytes


def is_same_actor(first: str, second: str) -> bool:
    return first == second or normal_name(first) == normal_name(second)


def normal_name(name: str) -> str:
    """Names are compared as bd does: `--` reads as `/`, and `.`, `_` and `-` are alike."""
    import re

    return re.sub(r"[._-]+", lambda run: "/" if run[0] == "--" else "_", name)
