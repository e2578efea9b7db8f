"""The events of all streams as one list: causes first, and the same on every clone."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from heapq import merge

from msgspec import Struct
from msgspec.structs import force_setattr

from beadlog.eventstore.causality import causes_first
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Event, Lost, Redacted
from beadlog.eventstore.redactions import without_redacted_text
from beadlog.projections.audit import entries, judgments
from beadlog.projections.audit.bead_replay import find_if_any, present_id
from beadlog.projections.audit.entries import Entry
from beadlog.projections.audit.names import proof_fields
from beadlog.projections.audit.tail import Tail
from beadlog.projections.bookbag import events as bookbag_events
from beadlog.projections.history import Past, events_of
from beadlog.projections.streams import BOOKBAG, LOCAL, STREAMS, SYNCED_STREAMS, TRACKER
from beadlog.projections.tracker import events as tracker_events
from beadlog.projections.tracker.board import Board, NotFound
from beadlog.projections.tracker.events import LEASE, LOCAL_EDGES, UID_BYTES, VOCABULARY
from beadlog.projections.tracker.vocabulary import CLOSED, IN_PROGRESS, is_same_actor
from beadlog.projections.values.arguments import checked_limit
from beadlog.projections.values.times import from_datetime
from beadlog.projections.workspace import Workspace

Logged = tuple[str, Event]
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
    wanted, kept = wanted or LogFilter(), checked_limit(limit)
    if wanted.id:
        by_stream = _events_of_issue(source, wanted)
    else:
        by_stream = {s: _all_in_order(source, s) for s in streams_of(source, wanted)}
    _check_spelling(wanted, by_stream)
    if wanted.since and wanted.until and from_datetime(wanted.since) > from_datetime(wanted.until):
        stores = source.workspace if isinstance(source, Past) else source
        stores.surroundings.warn("--since is later than --until, so nothing matches")
    return described(source, _matching(by_stream, wanted)[-kept if kept else 0 :])


def follow_log(
    workspace: Workspace, tail: Tail, wanted: LogFilter, *, limit: int | None = None
) -> Iterator[Entry]:
    """As `read_log`, and then each event as it is written or arrives, without end."""
    kept = checked_limit(limit)
    _check_spelling(wanted, _events_of_issue(workspace, wanted) if wanted.id else {})
    for news in tail:
        by_stream = {stream: _in_order(stream, events) for stream, events in news.items()}
        if wanted.id:
            own = {e.hash for each in _events_of_issue(workspace, wanted).values() for e in each}
            by_stream = {s: [e for e in each if e.hash in own] for s, each in by_stream.items()}
        yield from described(workspace, _matching(by_stream, wanted)[-kept if kept else 0 :])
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


def _all_in_order(source: Workspace | Past, stream: str) -> list[Event]:
    events = events_of(source, stream)
    if not isinstance(source, Past):
        return _in_order(stream, events)
    # The point may lie inside a transaction, and only whole ones can be put in order.
    happened = {event.hash for event in events}
    return [e for e in _in_order(stream, source.logged(stream)) if e.hash in happened]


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


def _check_spelling(wanted: LogFilter, by_stream: Mapping[str, Iterable[Event]]) -> None:
    """A misspelt filter must not read as proof that nothing happened."""
    for writer in wanted.writers:
        if not re.fullmatch("[0-9a-fA-F]+", writer):
            hint = "give the digits after the @ in `bd log`; --actor takes a name"
            raise Refusal(f"{writer[:80]!r} is not a clone's identity", hint=hint)
    if not wanted.types:
        return
    bodies = (*vars(tracker_events).values(), *vars(bookbag_events).values(), Redacted, Lost)
    known = {body.TYPE for body in bodies if hasattr(body, "TYPE")}
    known |= {event.header.type for events in by_stream.values() for event in events}
    for name in set(wanted.types).difference(*map(_spellings, known)):
        raise Refusal(f"no event type is called {name!r}", hint=f"use {', '.join(sorted(known))}")


def _implied_types(by_stream: Mapping[str, Iterable[Event]]) -> Iterator[tuple[bytes, str]]:
    """An update of the status can be a close, a claim or a reopening too. Given by hash."""
    closed: set[bytes] = set()
    for event in (event for events in by_stream.values() for event in events):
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
                    yield event.hash, tracker_events.Closed.TYPE
                elif subject in closed:
                    closed.remove(subject)
                    yield event.hash, tracker_events.Reopened.TYPE
                elif values.status == IN_PROGRESS:
                    yield event.hash, tracker_events.Claimed.TYPE


def _matching(by_stream: Mapping[str, Iterable[Event]], wanted: LogFilter) -> list[Logged]:
    since = from_datetime(wanted.since) if wanted.since else None
    until = from_datetime(wanted.until) if wanted.until else None
    types, writers = set(wanted.types), tuple(writer.lower() for writer in wanted.writers)

    implied = dict(_implied_types(by_stream)) if types else {}

    def matches(event: Event) -> bool:
        header = event.header
        spellings = (*_spellings(header.type), *_spellings(implied.get(event.hash, header.type)))
        return (
            (since is None or since <= header.time)
            and (until is None or header.time <= until)
            and (not types or not types.isdisjoint(spellings))
            and (not writers or header.writer.hex().startswith(writers))
            and (not wanted.actors or any(is_same_actor(a, header.actor) for a in wanted.actors))
        )

    runs = [[(stream, event) for event in events] for stream, events in by_stream.items()]
    return [each for each in merge(*runs, key=lambda each: each[1].header.time) if matches(each[1])]


def described(source: Workspace | Past, logged: list[Logged]) -> list[Entry]:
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
        for event, fields in zip(events, proof_fields(source, stream, events), strict=True):
            by_hash[event.hash.hex()] |= fields
    return [by_hash[event.hash.hex()] for _, event in logged]
