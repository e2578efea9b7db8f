"""The memories that `prime` prints, and what it says of those that it leaves out."""

from collections.abc import Iterable, Mapping
from itertools import accumulate, islice

_ALL = "`bd recall KEY` reads one, `bd memories WORD` finds some, `bd prime --memories-only` all"


def capped(memories: Mapping[str, str], most: int = 0, most_bytes: int = 0) -> str:
    """As in bd: whole ones in the order of their keys, at least one, and 0 for no limit."""
    keys = list(islice(memories, min(most, len(memories)) or None))
    if most_bytes:
        sizes = (len(_entry(key, memories).encode()) for key in keys)
        keys = keys[: max(1, _fitting(sizes, most_bytes))]
    return _section(memories, keys)


def within(memories: Mapping[str, str], room: int) -> str:
    """In `room` characters: the keys of as many as fit, and then the texts of those that do."""
    if len(whole := capped(memories)) <= room:
        return whole
    room -= len(_section(memories, [])) + len(_others(["…"])) + len(str(len(memories)))
    named = list(memories)[: _fitting((len(key) + 2 for key in memories), room * 2 // 3)]
    room -= sum(len(key) + 2 for key in named)
    shown = []
    for key in named:
        if (extra := len(_entry(key, memories)) - len(key) - 2) <= room:
            shown.append(key)
            room -= extra
    others = [key for key in named if key not in shown]
    if len(named) < len(memories):
        others.append("…")
    return _section(memories, shown) + _others(others)


def _section(memories: Mapping[str, str], keys: list[str]) -> str:
    if not memories:
        return ""
    heading = f"## Persistent Memories ({len(memories)})\n"
    if len(keys) < len(memories):
        heading = f"## Persistent Memories (showing {len(keys)} of {len(memories)})\n\n{_ALL}.\n"
    return heading + "".join(_entry(key, memories) for key in keys)


def _entry(key: str, memories: Mapping[str, str]) -> str:
    return f"\n### {key}\n{memories[key]}\n"


def _others(keys: list[str]) -> str:
    return f"\nThe keys of the others: {', '.join(keys)}\n" if keys else ""


def _fitting(sizes: Iterable[int], room: int) -> int:
    return sum(1 for total in accumulate(sizes) if total <= room)
