"""The events of all streams as one list: causes first, and the same on every clone."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from heapq import merge
from itertools import chain, islice, repeat
from math import inf

from msgspec import Struct
from msgspec.structs import force_setattr, replace

from beadlog.eventstore.causality import causes_first
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Event, Lost, Redacted
from beadlog.eventstore.redactions import without_redacted_text
from beadlog.projections.audit import entries, judgments, log_order
from beadlog.projections.audit.bead_replay import find_if_any, present_id
from beadlog.projections.audit.entries import Entry
from beadlog.projections.audit.names import Proofs
from beadlog.projections.audit.tail import Tail
from beadlog.projections.bookbag import events as bookbag_events
from beadlog.projections.history import Past, extent_of
from beadlog.projections.streams import BOOKBAG, LOCAL, STREAMS, SYNCED_STREAMS, TRACKER
from beadlog.projections.tracker import events as tracker_events
from beadlog.projections.tracker.board import Board, NotFound
from beadlog.projections.tracker.events import LEASE, LOCAL_EDGES, UID_BYTES, VOCABULARY
from beadlog.projections.tracker.vocabulary import CLOSED, IN_PROGRESS, is_same_actor
from beadlog.projections.values.arguments import checked_limit
from beadlog.projections.values.times import from_datetime
from beadlog.projections.workspace import Workspace

Logged = tuple[str, Event]
_DESCRIBED_AT_ONCE = 1000
_SETTING_STATUS = ("bead.created", "bead.updated", "bead.closed", "bead.reopened")


class LogFilter(Struct, frozen=True, kw_only=True):
    """An event must match every part that is given, and one of the values of that part."""

    id: str = ""
    actors: Sequence[str] = ()
    types: Sequence[str] = ()
    """In full (`bead.closed`), or either half (`closed`, `comment`).

    An update that closes, reopens or starts an issue also counts as closed, reopened or claimed.
    """
    streams: Sequence[str] = ()
    """By default those that sync, and the local one if `id` names a wisp."""
    writers: Sequence[str] = ()
    """The start of a clone's identity, in hex."""
    since: datetime | None = None
    until: datetime | None = None

    def __post_init__(self) -> None:
        for name in ("actors", "types", "streams", "writers"):
            if isinstance(given := getattr(self, name), str):
                force_setattr(self, name, (given,))


def read_log(
    source: Workspace | Past, wanted: LogFilter | None = None, *, limit: int | None = None
) -> list[Entry]:
    """Oldest first; with `limit`, only the newest so many. One issue's log reads no others'."""
    return list(stream_log(source, wanted or LogFilter(), limit=limit))


def stream_log(
    source: Workspace | Past, wanted: LogFilter, *, limit: int | None = None
) -> Iterator[Entry]:
    """As `read_log`, holding only a few entries at a time."""
    kept, since = checked_limit(limit), from_datetime(wanted.since) if wanted.since else None
    logged: Iterable[Logged]
    if wanted.id:
        by_stream = _events_of_issue(source, wanted)
        _check_spelling(wanted, chain(*by_stream.values()))
        logged = _matching(by_stream, wanted)
    else:
        extents = {stream: extent_of(source, stream) for stream in streams_of(source, wanted)}
        _check_spelling(wanted, chain(*(line.events(cut) for line, cut in extents.values())))
        # Whether an update reopens an issue shows only in the events before it.
        after = -inf if since is None or wanted.types else since - 1
        if kept and not wanted.types:
            is_wanted = _test_of(wanted)
            newest = (
                each for each in log_order.backwards(extents, after) if is_wanted(each[1], "")
            )
            logged = reversed([*islice(newest, kept)])
        else:
            in_order = {s: log_order.forwards(*each, after) for s, each in extents.items()}
            logged = _matching(in_order, wanted)
    if since is not None and wanted.until and since > from_datetime(wanted.until):
        stores = source.workspace if isinstance(source, Past) else source
        stores.surroundings.warn("--since is later than --until, so nothing matches")
    return _described_in_turn(source, deque(logged, kept) if kept else logged)


def follow_log(
    workspace: Workspace, tail: Tail, wanted: LogFilter, *, limit: int | None = None
) -> Iterator[Entry]:
    """As `read_log`, and then each event as it is written or arrives, without end."""
    kept = checked_limit(limit)
    _check_spelling(
        wanted, chain(*_events_of_issue(workspace, wanted).values()) if wanted.id else ()
    )
    if tail.can_skip and not wanted.id:
        now = Past(workspace, "HEAD")
        for stream in tail.streams:
            tail.skip(now.timeline(stream))
        yield from stream_log(now, replace(wanted, streams=tail.streams), limit=kept)
        kept = None
    for news in tail:
        by_stream = {stream: _in_order(stream, events) for stream, events in news.items()}
        if wanted.id:
            own = {e.hash for each in _events_of_issue(workspace, wanted).values() for e in each}
            by_stream = {s: [e for e in each if e.hash in own] for s, each in by_stream.items()}
        yield from _described_in_turn(workspace, deque(_matching(by_stream, wanted), kept))
        kept = None


def streams_of(source: Workspace | Past, wanted: LogFilter) -> list[str]:
    for stream in wanted.streams:
        if stream not in STREAMS:
            raise Refusal(f"no stream is called {stream!r}", hint=f"use {', '.join(STREAMS)}")
    if wanted.streams:
        return [stream for stream in STREAMS if stream in wanted.streams]
    bead = source.tracker.read(lambda board: find_if_any(board, wanted.id)) if wanted.id else None
    return list(STREAMS if bead and bead.is_local else SYNCED_STREAMS)


def tracker_entry(board: Board, stream: str, event: Event) -> Entry:
    subject, fact = event.header.subject, VOCABULARY.read(event)
    is_of_a_bead = subject[:-UID_BYTES] in (b"", LOCAL_EDGES, LEASE)
    id = present_id(board, subject[-UID_BYTES:]) if is_of_a_bead else ""
    summarise = partial(entries.tracker_summary, id_of=partial(present_id, board))
    return entries.entry(stream, id, event, fact, summarise)


def _in_order(stream: str, events: list[Event]) -> list[Event]:
    # The local stream is one log, in which a purge may have cut transactions apart.
    return events if stream == LOCAL else causes_first(events)


def _events_of_issue(source: Workspace | Past, wanted: LogFilter) -> dict[str, list[Event]]:
    streams = streams_of(source, wanted)

    def query(board: Board) -> tuple[str, dict[str, list[Event]]]:
        if (bead := find_if_any(board, wanted.id)) is None:
            return "", {}
        history = board.view.history
        local = [history(LOCAL, kind + bead.uid) for kind in (b"", LOCAL_EDGES, LEASE)]
        return present_id(board, bead.uid), {
            TRACKER: history(TRACKER, bead.uid),
            LOCAL: list(merge(*local, key=lambda event: event.header.time)),
        }

    id, found = source.tracker.read(query) if streams != [BOOKBAG] else ("", {})
    if BOOKBAG in streams:
        found[BOOKBAG] = judgments.events_of_bead(source.bookbag, id or wanted.id)
    if not any(found.values()):
        raise NotFound(wanted.id)
    return {stream: without_redacted_text(found.get(stream, ())) for stream in streams}


def _spellings(event_type: str) -> tuple[str, ...]:
    return event_type, *event_type.split(".")


def _check_spelling(wanted: LogFilter, logged: Iterable[Event]) -> None:
    """A misspelt filter must not read as proof that nothing happened."""
    for writer in wanted.writers:
        if not re.fullmatch("[0-9a-fA-F]+", writer):
            hint = "give the digits after the @ in `bd log`; --actor takes a name"
            raise Refusal(f"{writer[:80]!r} is not a clone's identity", hint=hint)
    if not wanted.types:
        return
    bodies = (*vars(tracker_events).values(), *vars(bookbag_events).values(), Redacted, Lost)
    known = {body.TYPE for body in bodies if hasattr(body, "TYPE")}
    if set(wanted.types).difference(*map(_spellings, known)):
        known |= {event.header.type for event in logged}
    for name in set(wanted.types).difference(*map(_spellings, known)):
        raise Refusal(f"no event type is called {name!r}", hint=f"use {', '.join(sorted(known))}")


def _implied_type(event: Event, closed: set[bytes]) -> str:
    """An update of the status can be a close, a claim or a reopening too. `closed` is kept up."""
    subject = event.header.subject
    fact = VOCABULARY.read(event) if event.header.type in _SETTING_STATUS else None
    match fact and fact.body:
        case tracker_events.Closed():
            closed.add(subject)
        case tracker_events.Created(fields=fields) if fields.status == CLOSED:
            closed.add(subject)
        case tracker_events.Reopened():
            closed.discard(subject)
        case tracker_events.Updated(names=names, values=values) if "status" in names:
            if values.status == CLOSED:
                closed.add(subject)
                return tracker_events.Closed.TYPE
            if subject in closed:
                closed.remove(subject)
                return tracker_events.Reopened.TYPE
            if values.status == IN_PROGRESS:
                return tracker_events.Claimed.TYPE
    return ""


def _test_of(wanted: LogFilter) -> Callable[[Event, str], bool]:
    """It takes an event and its implied type, if any."""
    since = from_datetime(wanted.since) if wanted.since else None
    until = from_datetime(wanted.until) if wanted.until else None
    types, writers = set(wanted.types), tuple(writer.lower() for writer in wanted.writers)

    def matches(event: Event, implied: str) -> bool:
        header = event.header
        return (
            (since is None or since <= header.time)
            and (until is None or header.time <= until)
            and (
                not types or any(types.intersection(_spellings(t)) for t in (header.type, implied))
            )
            and (not writers or header.writer.hex().startswith(writers))
            and (not wanted.actors or any(is_same_actor(a, header.actor) for a in wanted.actors))
        )

    return matches


def _matching(by_stream: Mapping[str, Iterable[Event]], wanted: LogFilter) -> Iterator[Logged]:
    is_wanted = _test_of(wanted)
    closed = {stream: set[bytes]() for stream in by_stream}
    runs = (zip(repeat(stream), events) for stream, events in by_stream.items())
    for stream, event in merge(*runs, key=lambda each: each[1].header.time):
        if is_wanted(event, _implied_type(event, closed[stream]) if wanted.types else ""):
            yield stream, event


def _described_in_turn(source: Workspace | Past, logged: Iterable[Logged]) -> Iterator[Entry]:
    proofs, some = Proofs(source), list[Logged]()
    for each in logged:
        some.append(each)
        # The end of a transaction has the signature for the rest, so it is worth waiting for.
        if len(some) >= _DESCRIBED_AT_ONCE * (1 if each[1].header.ends_transaction else 4):
            yield from described(source, some, proofs)
            some = []
    yield from described(source, some, proofs)


def described(
    source: Workspace | Past, logged: list[Logged], proofs: Proofs | None = None
) -> list[Entry]:
    proofs = proofs or Proofs(source)
    tracked = [(stream, event) for stream, event in logged if stream != BOOKBAG]
    judged = [event for stream, event in logged if stream == BOOKBAG]
    found: list[Entry] = []
    if tracked:
        found += source.tracker.read(lambda board: [tracker_entry(board, *e) for e in tracked])
    if judged:
        found += judgments.bookbag_entries(source.bookbag, judged)
    by_hash = {entry["hash"]: entry for entry in found}
    for stream in STREAMS:
        events = [event for home, event in logged if home == stream]
        for event, fields in zip(events, proofs.fields(stream, events), strict=True):
            by_hash[event.hash.hex()] |= fields
    return [by_hash[event.hash.hex()] for _, event in logged]
