"""A bead's id, texts and other fields, its status aside, when facts come at any place."""

from bisect import bisect, insort
from operator import attrgetter
from typing import Any

from beadlog.eventstore.projection import Fact
from beadlog.projections.tracker import events
from beadlog.projections.tracker.events import FIELD_NAMES, PLAIN_TEXTS, TEXTS
from beadlog.projections.tracker.fold import apply
from beadlog.projections.tracker.fold.chains import FIRST, Line, Place, Placed
from beadlog.projections.tracker.fold.growing.status import STATUS_FIELDS
from beadlog.projections.tracker.fold.mentions import Rewrites, is_rewrite
from beadlog.projections.tracker.fold.merge_imports import Records
from beadlog.projections.tracker.fold.merge_notes import Notes, sets_notes
from beadlog.projections.tracker.fold.model import Bead

_NAMES = (FIELD_NAMES | TEXTS) - STATUS_FIELDS - {"metadata", "updated_at"}
_place, _text = attrgetter("place"), attrgetter("text")
_UNSTAMPED = -1 << 64


class Fields:
    def __init__(self, born: Bead, snapshot: Fact | None, records: Records) -> None:
        self._born, self._saw = born, records.saw
        self._last = FIRST
        self._set: dict[str, tuple[Place, Any]] = {}
        """The last value that each field was given."""
        self._id = born.id
        self._renames: list[Placed] = []
        """The last one that somebody chose, and the automatic ones since."""
        self._rewrites: list[Placed] = []
        self._chain = Rewrites(self._saw)
        self._chained: list[Placed] = []
        self._notes = Notes(snapshot, records)
        self._lines: list[Line] = []
        self._shown: list[Line] | None = None
        self._edited = self._renamed = (FIRST, born.updated_at)
        """The last `updated_at` that an edit gave, notes aside, and that a rename gave."""
        self._updated_at: int | None = None
        self._on_top: list[Fact] = []
        """Notes and rewrites that came last, and so only have to be applied."""
        self._stale: set[str] = set()

    def add(self, placed: Placed) -> None:
        place, fact = placed
        self._last = max(self._last, place)
        if type(fact.body) is events.Noted:
            self._add_line(self._notes.add(place, fact))
        elif type(fact.body) is events.Renamed:
            self._add_rename(placed)
        elif (stamp := _stamp_of(fact, Bead(uid=b""))) != _UNSTAMPED:
            self._edited, self._updated_at = max(self._edited, (place, stamp)), None
        if is_rewrite(fact):
            self._add_rewrite(placed)
        elif type(fact.body) is events.Updated:
            self._add_values(place, fact)

    def write_to(self, bead: Bead) -> None:
        """It is given the same bead each time."""
        for fact in self._on_top:
            apply.apply(bead, fact, self._saw)
        for name in self._stale:
            setattr(bead, name, self._value_of(name))
        self._on_top, self._stale = [], set()
        if self._updated_at is None:
            self._updated_at = self._last_update()
        bead.id, bead.updated_at = self._id, self._updated_at

    def _add_values(self, place: Place, fact: Fact) -> None:
        for name in _NAMES.intersection(fact.body.names):
            if name not in self._set or self._set[name][0] < place:
                self._set[name] = place, apply.updated_value(fact, name)
                self._stale.add(name)
        if sets_notes(fact):
            self._notes.set(place, fact)
            self._shown = None
            self._stale.add("notes")

    def _add_line(self, line: Line) -> None:
        insort(self._lines, line, key=_place)
        is_shown, is_last = self._notes.is_shown(line), line.place == self._last
        if is_last and self._updated_at is not None:
            time = line.fact.header.time
            self._updated_at = time if is_shown else max(self._updated_at, time)
        else:
            self._updated_at = None
        if is_shown and self._shown is not None:
            insort(self._shown, line, key=_place)
        if is_shown and is_last:
            self._on_top.append(line.fact)
        elif is_shown:
            self._stale.add("notes")

    def _add_rewrite(self, placed: Placed) -> None:
        insort(self._rewrites, placed, key=_place)
        if placed is not self._rewrites[-1]:
            self._chain, self._chained = Rewrites(self._saw), []
        for place, fact in self._rewrites[len(self._chained) :]:
            self._chained.append(Placed(place, self._chain.chained(fact)))
        if placed.place == self._last:
            self._on_top.append(self._chained[-1].fact)
        else:
            self._stale |= _NAMES & PLAIN_TEXTS

    def _add_rename(self, placed: Placed) -> None:
        insort(self._renames, placed, key=_place)
        chosen = (n for n, each in enumerate(self._renames) if not each.fact.body.is_automatic)
        del self._renames[: max(chosen, default=0)]
        bead = Bead(uid=self._born.uid, id=self._born.id)
        self._renamed = FIRST, self._born.updated_at
        for place, fact in self._renames:
            if (stamp := _stamp_of(fact, bead)) != _UNSTAMPED:
                self._renamed = place, stamp
        self._id, self._updated_at = bead.id, None

    def _value_of(self, name: str) -> Any:
        since, value = self._set.get(name) or (FIRST, getattr(self._born, name))
        if name not in PLAIN_TEXTS:
            return value
        setattr(bead := Bead(uid=b""), name, value)
        lines, start = self._shown_lines() if name == "notes" else [], 0
        for place, rewrite in self._chained[bisect(self._chained, since, key=_place) :]:
            if name in rewrite.body.mentioned_in:
                stop = bisect(lines, place, key=_place)
                apply.append_notes(bead, map(_text, lines[start:stop]))
                apply.apply(bead, rewrite)
                start = stop
        apply.append_notes(bead, map(_text, lines[start:]))
        return getattr(bead, name)

    def _shown_lines(self) -> list[Line]:
        if self._shown is None:
            self._shown = self._notes.shown()
        return self._shown

    def _last_update(self) -> int:
        """A note that an import had brought already can only raise `updated_at`."""
        since, stamp = max(self._edited, self._renamed)
        times = []
        for line in reversed(self._lines):
            if line.place < since:
                break
            times.append(line.fact.header.time)
            if self._notes.is_shown(line):
                return max(times)
        return max([stamp, *times])


def _stamp_of(fact: Fact, bead: Bead) -> int:
    """Apply the fact, and give the `updated_at` that it set."""
    bead.updated_at = _UNSTAMPED
    apply.apply(bead, fact)
    return bead.updated_at
