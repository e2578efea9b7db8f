"""What history means, worked out from all of its events with no index and no cache."""

from heapq import merge

from msgspec.structs import replace

from beadlog.eventstore.causality import ancestry, causes_first, past
from beadlog.eventstore.folding import replay
from beadlog.eventstore.redactions import without_redacted_text
from beadlog.eventstore.segments import OWN, place_of
from beadlog.projections.audit import journal
from beadlog.projections.tracker.fold.state import TrackerState


def logged(clone, stream):
    return without_redacted_text(clone.store_of(stream).events(stream))


def log_order(clone, streams):
    runs = (logged(clone, s) if s == "local" else causes_first(logged(clone, s)) for s in streams)
    return list(merge(*runs, key=lambda event: event.header.time))


def with_causes(events, chosen):
    return list(past((e.hash for e in chosen), {e.hash: e for e in events}.get).values())


def tracker_at(events, point):
    """`point` is a time, an event, or a tuple of the number of transactions to go back."""
    if isinstance(point, int):
        return with_causes(events, [event for event in events if event.header.time <= point])
    if isinstance(point, tuple):
        ordered = causes_first(events)
        ends = [n for n, event in enumerate(ordered, 1) if event.header.ends_transaction]
        return ordered[: ends[-1 - point[0]]]
    return with_causes(events, [point])


def rows_of(view):
    """All that is folded, but not where the events are."""
    view.projection.settle()
    tables = view.tables.by_name.items()
    left_out = ("locations", "tips", "blocks", "lost")
    return {name: dict(table.scan()) for name, table in tables if not name.endswith(left_out)}


def state_of(tracker, local=()):
    return replay(TrackerState, {"tracker": tracker, "local": local})


def arrival_order(events):
    events = sorted(events, key=lambda event: event.location)
    own = [event for event in events if place_of(event.location)[0] == OWN]
    received = events[len(own) :]
    ends = {event.hash: end for end, event in enumerate(received, 1)}
    ordered, taken = [], 0
    for event in own:
        end = max((ends.get(cause, 0) for cause in event.causes), default=0)
        ordered += (*received[taken:end], event)
        taken = max(taken, end)
    return ordered + received[taken:]


def journal_of(events):
    view, rows = state_of(()), []
    for event in filter(journal.is_of_a_bead, arrival_order(events)):
        view.in_memory[event.hash] = event
        view.register("tracker", [event], set())
        view.fold("tracker", [event])
        view.projection.settle()
        rows.append(journal._row(view, event, len(rows) + 1))
    return rows


def versions_of(view, uid):
    """The merge of each start of a bead's history."""
    history = view.history("tracker", uid)
    facts, saw = view.facts(history), ancestry(history)
    return [view.projection.merge("tracker", uid, facts[: n + 1], saw) for n in range(len(facts))]


def as_shown(bead):
    """With only what history shows of a bead."""
    claims = [(claim.event, claim.assignee) for claim in bead.claims]
    unshown = dict.fromkeys(
        (
            "conflicts",
            "losses",
            "holder_wrote_at",
            "former_ids",
            "imported_at",
            "removed",
            "moved_to",
        )
    )
    return replace(bead, claims=claims, edges=set(bead.edges), **unshown)
