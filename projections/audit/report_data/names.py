"""Who acted."""

from collections.abc import Iterable, Iterator

from beadlog.projections.audit.entries import Entry
from beadlog.projections.tracker.vocabulary import normal_name


class Spellings:
    def __init__(self) -> None:
        self._actors: dict[str, None] = {}

    def noting(self, rows: Iterable[Entry]) -> Iterator[Entry]:
        for row in rows:
            self._actors[row["actor"]] = None
            yield row

    def pairs(self) -> list[tuple[str, str]]:
        """Each name, with the first spelling that was used for it."""
        first: dict[str, str] = {}
        return [(name, first.setdefault(normal_name(name), name)) for name in self._actors]
