"""The workspace as it was: at a time, or as the writer of one event knew it."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING

from beadlog.eventstore.causality import causes_first, past
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import replay
from beadlog.eventstore.redactions import without_redacted_text
from beadlog.projections.access import PastAccess
from beadlog.projections.streams import BOOKBAG, LOCAL, STREAMS, TRACKER
from beadlog.projections.values.nouns import counted
from beadlog.projections.values.times import format_time, from_datetime

if TYPE_CHECKING:
    from datetime import datetime

    from beadlog.eventstore.store import Surroundings
    from beadlog.projections.bookbag.project import Witness
    from beadlog.projections.bookbag.service import Bookbag
    from beadlog.projections.project.commits import Commits
    from beadlog.projections.stores import Stores
    from beadlog.projections.tracker.service import Tracker

SHORT_HASH = 12
_STEPS_BACK = re.compile(r"(?:HEAD|main)(?:~([0-9]{1,18})|([~^]*))")


def is_counted_back(point: str) -> bool:
    """Whether this is `HEAD` or `HEAD~N`, as bd's users write it."""
    return _STEPS_BACK.fullmatch(point) is not None


def checked_prefix(text: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{6,64}", text):
        raise Refusal(
            f"{text[:80]!r} is not an event's hash",
            hint="give at least its first 6 digits, as `bd log` shows them",
        )
    return text.lower()


def only_match(prefix: str, matches: list[tuple[str, Event]]) -> tuple[str, Event]:
    """The one event, with its stream, among those whose hash starts with `prefix`."""
    if not matches:
        raise Refusal(
            f"no event here has a hash that starts with {prefix}",
            hint="`bd log` shows the hashes; `bd sync` fetches other clones' events",
            code="not_found",
        )
    if len(matches) > 1:
        raise Refusal(f"{len(matches)} events start with {prefix}", hint="give more of the hash")
    return matches[0]


class Past:
    """Read-only, and folded from the logs alone, with no cache.

    `point` is a datetime, the start of an event's hash, or `HEAD~N` for N tracker transactions
    ago. With an event of one stream, the others are taken at that event's time.
    """

    def __init__(self, workspace: Stores, point: datetime | str, *, warns: bool = True) -> None:
        self.workspace = workspace
        self._logged: dict[str, list[Event]] = {}
        self._chosen: dict[str, list[Event]] = {}
        self._writer: bytes | None = None
        if not isinstance(point, str):
            self.time = from_datetime(point)
            if warns and self.is_before_the_log:
                began = format_time(self._began)
                self.surroundings.warn(
                    f"the log begins at {began}, and knows nothing of an earlier time"
                )
        elif steps := _STEPS_BACK.fullmatch(point):
            self.time = self._count_back(int(steps[1]) if steps[1] else len(steps[2]))
        else:
            self.time = self._stop_at(checked_prefix(point))

    @cached_property
    def tracker(self) -> Tracker:
        from beadlog.projections.outside import Outside
        from beadlog.projections.tracker.fold.state import TrackerState
        from beadlog.projections.tracker.service import Tracker

        view = replay(TrackerState, {name: self.events(name) for name in (TRACKER, LOCAL)})
        access = PastAccess(view, self.time, self.workspace.identity)
        return Tracker(access, self.workspace.locality, Outside(self.workspace.surroundings.warn))

    @cached_property
    def bookbag(self) -> Bookbag:
        from beadlog.projections.bead_names import BeadNames
        from beadlog.projections.bookbag.service import Bookbag
        from beadlog.projections.bookbag.state import BookbagState

        view = replay(BookbagState, {BOOKBAG: self.events(BOOKBAG)})
        names = BeadNames(lambda: self.tracker, self.workspace.surroundings.warn)
        return Bookbag(PastAccess(view, self.time, self.workspace.identity), names, project=self)

    @property
    def surroundings(self) -> Surroundings:
        return self.workspace.surroundings

    @property
    def has_roster(self) -> bool:
        return self.workspace.has_roster

    def witness(self) -> Witness:
        from beadlog.projections.trust.judgments import RosterWitness
        from beadlog.projections.trust.proofs import Prover

        roster = self.workspace.read_roster()
        return RosterWitness(roster, Prover(BOOKBAG, roster, lambda: self.logged(BOOKBAG)))

    def commits(self) -> Commits:
        return self.workspace.commits()

    @property
    def is_before_the_log(self) -> bool:
        """Then an empty answer does not mean that there was no work."""
        return self.time < self._began

    @cached_property
    def _began(self) -> int:
        return min((event.header.time for event in self.logged(TRACKER)), default=self.time)

    def events(self, stream: str) -> list[Event]:
        """The events of one stream that had happened by then."""
        if stream not in self._chosen:
            stamped = [event for event in self.logged(stream) if event.header.time <= self.time]
            if stream != LOCAL:
                self._chosen[stream] = self._with_causes(stream, stamped)
            else:
                # Another clone's writer never saw our wisps.
                self._chosen[stream] = [
                    event for event in stamped if self._writer in (None, event.header.writer)
                ]
        return self._chosen[stream]

    def logged(self, stream: str) -> list[Event]:
        """All the events of one stream, the later ones too."""
        if stream not in self._logged:
            self._logged[stream] = events_of(self.workspace, stream)
        return self._logged[stream]

    def _with_causes(self, stream: str, events: list[Event]) -> list[Event]:
        logged = self.logged(stream)
        if len(events) == len(logged):
            return logged
        known = past((event.hash for event in events), {e.hash: e for e in logged}.get)
        return [event for event in logged if event.hash in known]

    def _stop_at(self, prefix: str) -> int:
        matches = [
            (s, e) for s in STREAMS for e in self.logged(s) if e.hash.hex().startswith(prefix)
        ]
        stream, event = only_match(prefix, matches)
        if stream == LOCAL:
            # A purge leaves gaps in this chain, but it is all in one log.
            self._chosen[stream] = self.logged(stream)[: self.logged(stream).index(event) + 1]
        else:
            self._chosen[stream] = self._with_causes(stream, [event])
        self._writer = event.header.writer
        return event.header.time

    def _count_back(self, steps: int) -> int:
        if not steps:
            self._chosen = {stream: self.logged(stream) for stream in STREAMS}
            return self.workspace.surroundings.clock()
        ordered = causes_first(self.logged(TRACKER))
        ends = [n for n, event in enumerate(ordered, 1) if event.header.ends_transaction]
        if steps >= len(ends):
            raise Refusal(
                f"there is no HEAD~{steps}: the history has {counted(len(ends), 'transaction')}",
                hint="count back less far, or give a time or a hash from `bd log`",
            )
        self._chosen[TRACKER] = ordered[: ends[-1 - steps]]
        return self._chosen[TRACKER][-1].header.time


def events_of(source: Stores | Past, stream: str) -> list[Event]:
    """One stream's events, straight from its logs."""
    if isinstance(source, Past):
        return source.events(stream)
    return without_redacted_text(source.store_of(stream).events(stream))
