"""Whose names are proved, for the commands that show history."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from beadlog.eventstore.event import Event
from beadlog.projections.history import Past
from beadlog.projections.streams import TRACKER
from beadlog.projections.trust.proofs import UNSIGNED, Prover
from beadlog.projections.workspace import Workspace


class Proofs:
    """For one listing, which may ask many times."""

    def __init__(self, source: Workspace | Past) -> None:
        # The end of a transaction, or a revocation's heads, may lie after a point in the past.
        self._workspace = source.workspace if isinstance(source, Past) else source
        self._roster = self._workspace.read_roster()
        self._provers: dict[str, Prover] = {}

    def fields(self, stream: str, events: Sequence[Event]) -> list[dict[str, str]]:
        """What to say of each of these events."""
        if not any(event.header.key for event in events):
            return [UNSIGNED.fields] * len(events)
        store = self._workspace.store_of(stream)

        def find(event_hash: bytes) -> Event | None:
            return store.read(lambda view: view.event(stream, event_hash))

        whole_stream = partial(store.events, stream)
        fresh = Prover(stream, self._roster, whole_stream, find=find)
        prover = self._provers.setdefault(stream, fresh)
        prover.look_among(events)
        return store.read(lambda view: [prover.proof(event).fields for event in events])


def with_proofs(source: Workspace | Past, rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """For rows that name a tracker event in `hash`, as those of `blame` do."""
    hashes = {bytes.fromhex(row["hash"]) for row in rows}
    found = source.tracker.read(lambda board: [board.view.event(TRACKER, each) for each in hashes])
    events = [event for event in found if event]
    fields = zip(events, Proofs(source).fields(TRACKER, events), strict=True)
    by_hash = {event.hash.hex(): each for event, each in fields}
    return [row | by_hash.get(row["hash"], UNSIGNED.fields) for row in rows]
