"""The workspace as it was: at a time, or as the writer of one event knew it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from beadlog.eventstore import cuts
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Event
from beadlog.eventstore.rewinding import Rewound
from beadlog.eventstore.timeline import Cut, Repaired, Timeline
from beadlog.projections.access import PastAccess
from beadlog.projections.streams import BOOKBAG, LOCAL, STREAMS, TRACKER
from beadlog.projections.values.nouns import counted
from beadlog.projections.values.times import format_time, from_datetime

if TYPE_CHECKING:
    from datetime import datetime

    from beadlog.eventstore.folding import View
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
    """Read-only. It stays as it is, whatever is written or arrives afterwards.

    `point` is a datetime, the start of an event's hash, or `HEAD~N` for N tracker transactions
    ago. With an event of one stream, the others are taken at that event's time.
    """

    def __init__(self, workspace: Stores, point: datetime | str, *, warns: bool = True) -> None:
        self.workspace = workspace
        self._timelines: dict[str, Timeline] = {}
        self._cuts: dict[str, Cut] = {}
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
        from beadlog.projections.tracker.service import Tracker

        outside = Outside(self.workspace.surroundings.warn)
        return Tracker(self._access_to(TRACKER), self.workspace.locality, outside)

    @cached_property
    def bookbag(self) -> Bookbag:
        from beadlog.projections.bead_names import BeadNames
        from beadlog.projections.bookbag.service import Bookbag

        names = BeadNames(lambda: self.tracker, self.workspace.surroundings.warn)
        return Bookbag(self._access_to(BOOKBAG), names, project=self)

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
        logged, find = partial(self.logged, BOOKBAG), partial(self.find, BOOKBAG)
        return RosterWitness(roster, Prover(BOOKBAG, roster, logged, find=find))

    def commits(self) -> Commits:
        return self.workspace.commits()

    @property
    def is_before_the_log(self) -> bool:
        """Then an empty answer does not mean that there was no work."""
        return self.time < self._began

    @cached_property
    def _began(self) -> int:
        blocks = self.timeline(TRACKER).blocks
        return min((block.earliest for log in blocks for block in log), default=self.time)

    def timeline(self, stream: str) -> Timeline:
        if stream not in self._timelines:
            self._timelines[stream] = timeline_of(self.workspace, stream)
        return self._timelines[stream]

    def cut(self, stream: str) -> Cut:
        """The events of one stream that had happened by then."""
        if stream not in self._cuts:
            timeline = self.timeline(stream)
            if stream == LOCAL:
                # Another clone's writer never saw our wisps.
                self._cuts[stream] = cuts.stamped(timeline, self.time, self._writer)
            else:
                self._cuts[stream] = cuts.until(timeline, self.time)
        return self._cuts[stream]

    def events(self, stream: str) -> Iterable[Event]:
        """Those of `cut`, read as they are needed."""
        return self.timeline(stream).events(self.cut(stream))

    def logged(self, stream: str) -> Iterator[Event]:
        """All the events of one stream, the later ones too, straight from its logs."""
        timeline = self.timeline(stream)
        yield from map(timeline.as_shown, timeline.store.events(stream, None, timeline.head))

    def find(self, stream: str, event_hash: bytes) -> Event | None:
        """It may be a later event."""
        event = self.workspace.store_of(stream).read(lambda view: view.event(stream, event_hash))
        return event and self.timeline(stream).as_shown(event)

    def _access_to(self, stream: str) -> PastAccess[Any]:
        workspace = self.workspace
        state = Rewound(workspace.store_of(stream), self._cut_in, workspace.threads)
        return PastAccess(state, self.time, workspace.identity)

    def _cut_in(self, present: Timeline) -> Cut:
        stream = present.stream
        if self._timelines.setdefault(stream, present).origin != present.origin:
            if stream != LOCAL:
                raise Repaired(stream)
            self._timelines[stream] = present  # A purge moved the events that it kept.
            self._cuts.pop(stream, None)
        return self.cut(stream)

    def _stop_at(self, prefix: str) -> int:
        stream, event = only_match(prefix, list(_starting_with(self.workspace, prefix)))
        timeline = self.timeline(stream)
        if stream == LOCAL:
            # A purge leaves gaps in this chain, but it is all in one log.
            self._cuts[stream] = Cut([range(timeline.place_of(event)[1] + 1)])
        else:
            self._cuts[stream] = cuts.known_with(timeline, event)
        self._writer = event.header.writer
        return event.header.time

    def _count_back(self, steps: int) -> int:
        if not steps:
            self._cuts = {stream: self.timeline(stream).whole for stream in STREAMS}
            return self.workspace.surroundings.clock()
        found = cuts.before_last(self.timeline(TRACKER), steps)
        if isinstance(found, int):
            raise Refusal(
                f"there is no HEAD~{steps}: the history has {counted(found, 'transaction')}",
                hint="count back less far, or give a time or a hash from `bd log`",
            )
        self._cuts[TRACKER], time = found
        return time


def _starting_with(workspace: Stores, prefix: str) -> Iterator[tuple[str, Event]]:
    def query(stream: str, view: View[Any]) -> list[Event | None]:
        hashes = view.locations[stream].keys(bytes.fromhex(prefix[: len(prefix) // 2 * 2]))
        return [view.event(stream, each) for each in hashes if each.hex().startswith(prefix)]

    for stream in STREAMS:
        found = workspace.store_of(stream).read(partial(query, stream))
        yield from ((stream, event) for event in found if event)


def timeline_of(workspace: Stores, stream: str) -> Timeline:
    return Timeline.of(workspace.store_of(stream), stream)


def extent_of(source: Stores | Past, stream: str) -> tuple[Timeline, Cut]:
    """One stream, and which of its events the source has."""
    if isinstance(source, Past):
        return source.timeline(stream), source.cut(stream)
    timeline = timeline_of(source, stream)
    return timeline, timeline.whole
