"""Digests of a view's rows, by which two states are compared with neither held in memory."""

from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from blake3 import blake3

from beadlog.eventstore import blocks
from beadlog.eventstore.event import encode
from beadlog.eventstore.folding import P, View

_DIGESTED_ROWS = 4096  # The state digest depends on it.


class Digests(NamedTuple):
    state: str
    """Equal wherever the same events were folded by the same version."""
    tables: dict[str, bytes]
    """These also cover where one clone keeps its events."""


def digests(view: View[P], step: Callable[[int], None] = lambda done: None) -> Digests:
    state, tables = blake3(encode(view.projection.version)), {}
    places = {table.name for table in view.locations.values()}
    places.update(map(blocks.table_name, view.locations))
    for name, table in sorted(view.tables.by_name.items()):
        hasher, rows = blake3(), table.encodable_rows()
        while some := list(islice(rows, _DIGESTED_ROWS)):
            encoded = encode((name, *zip(*some, strict=True)))
            hasher.update(encoded)
            if name not in places:
                state.update(encoded)
            step(len(some))
        tables[name] = hasher.digest()
    if view.tables.base is not None:
        view.tables.base.free_pages()
    return Digests(state.hexdigest(), tables)
