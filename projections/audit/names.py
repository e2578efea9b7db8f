"""Whose names are proved, for the commands that show history."""

from collections.abc import Sequence
from typing import Any

from beadlog.eventstore.event import Event
from beadlog.projections.history import Past, events_of
from beadlog.projections.streams import TRACKER
from beadlog.projections.trust.proofs import UNSIGNED, Prover
from beadlog.projections.workspace import Workspace


def proof_fields(
    source: Workspace | Past, stream: str, events: Sequence[Event]
) -> list[dict[str, str]]:
    """What to say of each of these events."""
    workspace = source.workspace if isinstance(source, Past) else source

    def whole_stream() -> list[Event]:
        # The end of a transaction, or a revocation's heads, may lie after a point in the past.
        return source.logged(stream) if isinstance(source, Past) else events_of(source, stream)

    prover = Prover(stream, workspace.read_roster(), whole_stream, events)
    return [prover.proof(event).fields for event in events]


def with_proofs(source: Workspace | Past, rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """For rows that name a tracker event in `hash`, as those of `blame` do."""
    hashes = {bytes.fromhex(row["hash"]) for row in rows}
    found = source.tracker.read(lambda board: [board.view.event(TRACKER, each) for each in hashes])
    events = [event for event in found if event]
    fields = zip(events, proof_fields(source, TRACKER, events), strict=True)
    by_hash = {event.hash.hex(): each for event, each in fields}
    return [row | by_hash.get(row["hash"], UNSIGNED.fields) for row in rows]
