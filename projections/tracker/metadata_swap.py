"""Compare-and-set on one key of an issue's metadata."""

from typing import NamedTuple

from msgspec import Raw, json

from beadlog.projections.tracker.service import Tracker
from beadlog.projections.tracker.session import Session
from beadlog.projections.tracker.vocabulary import checked_metadata_key
from beadlog.projections.values import jsontext


class Swap(NamedTuple):
    swapped: bool
    current: str | None
    """What the key holds afterwards."""


def swap_metadata(
    tracker: Tracker, id: str, key: str, expected: str | None, value: str | None
) -> Swap:
    """Give the key `value` if it holds `expected`. Each is JSON text, or None for no such key."""
    checked_metadata_key(key)
    wanted = None if expected is None else _canonical(expected)

    def decide(session: Session) -> Swap:
        bead = session.board.find(id)
        current = jsontext.members(bead.metadata).get(key)
        if wanted != (None if current is None else _canonical(current)):
            return Swap(False, current)
        if value is None:
            tracker.update(bead.id, unset_metadata=[key])
        else:
            tracker.update(bead.id, metadata={key: Raw(value)})
        return Swap(True, jsontext.members(session.board[bead.uid].metadata).get(key))

    return tracker.write(decide)


def _canonical(text: str) -> bytes:
    """Spacing and the order of keys do not count. The spelling of a number does."""
    return json.encode(jsontext.load(jsontext.compact(text)), order="sorted")
