"""A replay that may be larger than memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager

from beadlog.eventstore.checkpoint import Checkpoint, CheckpointBroken, CheckpointUnavailable
from beadlog.eventstore.errors import Failure
from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import P, View
from beadlog.eventstore.tables import Tables


@contextmanager
def scratch_view(
    make_projection: Callable[[Tables], P],
    streams: Iterable[str],
    event_at: Callable[[str, int], Event] | None,
) -> Iterator[View[P]]:
    """An empty view, for `View.absorb` to fill. It shares nothing with any store's checkpoint.

    SQLite keeps its rows in memory while they are few, and then in a file that has no name.
    """
    try:
        with closing(Checkpoint("")) as checkpoint:
            checkpoint.begin()
            tables = Tables(checkpoint)
            yield View(tables, make_projection, streams, event_at)
            tables.forget()  # A view is part of a cycle, and a command collects none.
    except (CheckpointBroken, CheckpointUnavailable) as fault:
        hint = "it needs free space in the folder for temporary files, which TMPDIR chooses"
        raise Failure(f"the replay failed: {fault}", hint=hint) from fault
