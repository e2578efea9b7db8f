"""Who is asking, and whether that is who holds a bead."""

from msgspec import Struct


class Author(Struct, frozen=True, gc=False):
    actor: str
    owner: str
    """An e-mail address, recorded on the beads that they create."""
    writer: bytes


def is_same_actor(first: str, second: str) -> bool:
    """Names are compared as bd does: `--` reads as `/`, and `.`, `_` and `-` are alike."""
    if first == second:
        return True
    import re

    def normal(name: str) -> str:
        return re.sub(r"[._-]+", lambda run: "/" if run[0] == "--" else "_", name)

    return normal(first) == normal(second)
