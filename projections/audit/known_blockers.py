"""What blocked a bead, as far as the writer of a claim or a close knew."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache, partial

from msgspec.structs import replace

from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import View
from beadlog.eventstore.projection import Fact
from beadlog.eventstore.tables import Tables
from beadlog.projections.audit.seen import Backlog, Knowledge
from beadlog.projections.streams import LOCAL, TRACKER
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board, Locality
from beadlog.projections.tracker.fold.state import TrackerState
from beadlog.projections.tracker.vocabulary import BLOCKING_TYPES, CLOSED, PARENT_CHILD, WAITS_FOR

_Links = list[tuple[bytes, str]]
_Group = tuple[bytes, bool]
"""A bead, or with True all that were ever its children."""

_REPLAYED_EVENTS = 5_000
"""A replay that holds more is begun anew, unless one question alone needs a good part of it."""
_REMARKS = (events.Commented, events.Noted, events.Labelled, events.MetadataChanged)
SETS_NO_STATUS = frozenset(
    body.TYPE for body in (*_REMARKS, events.Linked, events.Unlinked, events.ClaimRenewed)
)


class KnownBlockers:
    """Judges events on their causal pasts.

    Most are cleared from the final state alone. For the rest, only the beads around theirs are
    replayed, and the tracker's own rules give the answer. Along a chain of events knowledge only
    grows, so one replay serves them all in turn.
    """

    def __init__(self, view: View[TrackerState], knowledge: Knowledge) -> None:
        self._view = view
        self._knowledge = knowledge
        self._suspects: list[tuple[bytes, str]] = []
        self._unhindered: set[bytes] = set()
        """Parents that never had a blocking edge, nor an ancestor with one."""
        self._deciding = lru_cache(maxsize=1024)(partial(_status_setters, view))
        self._links = lru_cache(maxsize=1024)(partial(_links_ever, view))

    def consider(self, event: Event, status: str) -> None:
        """`status` is what the event gave its bead."""
        _, links = self._around(event.header.subject, status)
        if any(kind == WAITS_FOR or not self._is_done(target, event) for target, kind in links):
            self._suspects.append((event.hash, status))

    def found(self) -> Iterator[tuple[Event, str, list[str]]]:
        """Those considered that had open blockers. A claim also answers for its ancestors'."""
        replay = None
        for event_hash, status in sorted(self._suspects, key=lambda s: self._knowledge.place(s[0])):
            chain = self._knowledge.place(event_hash)[0]
            if replay is None or replay.chain != chain or replay.is_full:
                replay = _ChainReplay(self._view, self._knowledge, chain)
            event = self._view.event(TRACKER, event_hash)
            assert event is not None
            line, links = self._around(event.header.subject, status)
            groups = {(uid, False): [uid] for uid in (*line, *(target for target, _ in links))}
            groups |= {(t, True): self._children[t] for t, kind in links if kind == WAITS_FOR}
            if ids := _open_blockers(replay.known_to(event, groups), event, status):
                yield event, status, ids

    def _around(self, uid: bytes, status: str) -> tuple[list[bytes], _Links]:
        """The beads that the event answers for, and the blocking edges that they ever had."""
        line, met, blocking = [uid], {uid}, []
        inherited = 0
        for each in line:
            for target, kind in self._links(each):
                if kind in BLOCKING_TYPES:
                    blocking.append((target, kind))
                    inherited += each != uid
                elif kind == PARENT_CHILD and status != CLOSED and target not in self._unhindered:
                    inherited += target == uid  # In a circle, it is its own ancestor.
                    line += {target} - met
                    met.add(target)
        if not inherited:
            self._unhindered.update(line[1:])
        return line, blocking

    def _is_done(self, uid: bytes, event: Event) -> bool:
        """Whether a bead is finished now, and the event's writer knew all that made it so."""
        bead = self._view.projection.beads.get(uid)
        if bead is None or (bead.is_live and not bead.is_deleted):
            return bead is None
        knew = partial(self._knowledge.knew, event.hash)
        return all(map(knew, bead.heads)) or all(map(knew, self._deciding(uid)))

    @cached_property
    def _children(self) -> defaultdict[bytes, list[bytes]]:
        children = defaultdict(list)
        for uid in self._view.projection.beads.keys():  # noqa: SIM118
            for target, kind in self._links(uid):
                if kind == PARENT_CHILD:
                    children[target].append(uid)
        return children


class _ChainReplay:
    """Some beads, as each event of one chain in turn knew them."""

    def __init__(self, whole: View[TrackerState], knowledge: Knowledge, chain: int) -> None:
        self.chain = chain
        self._whole = whole
        self._knowledge = knowledge
        self._view = View(Tables(), TrackerState, (TRACKER, LOCAL))
        self._backlogs: dict[_Group, Backlog] = {}
        self._events: dict[bytes, Event] = {}
        self._most_needed = 0

    @property
    def is_full(self) -> bool:
        return len(self._events) > max(_REPLAYED_EVENTS, 4 * self._most_needed)

    def known_to(self, event: Event, groups: dict[_Group, list[bytes]]) -> View[TrackerState]:
        """Beads outside the `groups` may lag behind."""
        view, held = self._view, len(self._events)
        for group in groups.keys() - self._backlogs.keys():
            self._backlogs[group] = Backlog(self._knowledge, self._load(groups[group]))
        self._most_needed = max(self._most_needed, len(self._events) - held)
        learnt = (each for group in groups for each in self._backlogs[group].learnt_by(event.hash))
        news = {each: self._events[each] for each in learnt if each not in view.in_memory}
        view.in_memory |= news
        view.fold(TRACKER, news.values(), _read_without_remarks)
        return view  # Not settled, since that would visit every dependent of what has changed.

    def _load(self, uids: Iterable[bytes]) -> list[bytes]:
        found = {e.hash: e for uid in uids for e in self._whole.history(TRACKER, uid)}
        self._events |= found
        return list(found)


def _read_without_remarks(event: Event) -> Fact | None:
    """They block nothing, and each fold of a bead would copy and index all that it has."""
    fact = events.VOCABULARY.read(event)
    return replace(fact, body=events.Labelled()) if fact and type(fact.body) in _REMARKS else fact


def _links_ever(view: View[TrackerState], uid: bytes) -> _Links:
    """The target and type of each edge that a bead ever had."""
    bead = view.projection.beads.get(uid)
    if bead is None or not (bead.edges or bead.removed):
        return []
    gone = (slot.split(":", 2) for slot, _ in bead.removed if slot.startswith("edge:"))
    links = [(bytes.fromhex(target), kind) for _, target, kind in gone]
    return links + [(edge.target, edge.type) for edge in bead.edges]


def _status_setters(view: View[TrackerState], uid: bytes) -> list[bytes]:
    """The newest first, since an older event is the least likely to know that."""
    history = reversed(view.history(TRACKER, uid))
    return [event.hash for event in history if event.header.type not in SETS_NO_STATUS]


def _open_blockers(known: View[TrackerState], event: Event, status: str) -> list[str]:
    # What another project had shipped is not in this log.
    board = Board(known, event.header.time, Locality(is_shipped=lambda target: True))
    if (bead := board.get(event.header.subject)) is None or not bead.is_live:
        return []
    blocked, met = [bead], {bead.uid}
    for each in blocked if status != CLOSED else ():
        parents = [p for p in board.parents(each) if p.is_live and p.uid not in met]
        blocked += parents
        met.update(parent.uid for parent in parents)
    return list(dict.fromkeys(id for each in blocked for id in board.direct_blockers(each)))
