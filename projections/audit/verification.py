"""`bd verify` for a workspace, or for events that are in none."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from blake3 import blake3
from msgspec import Struct, field

from beadlog.eventstore import verify as engine
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Event
from beadlog.eventstore.follower import Progress, no_progress
from beadlog.eventstore.verify import Problem, Verification
from beadlog.projections.audit.findings import Finding, tracker_findings
from beadlog.projections.audit.judgments import bookbag_findings
from beadlog.projections.audit.redaction import late_copies
from beadlog.projections.audit.removals import Removed, removed_by
from beadlog.projections.audit.seen import Knowledge
from beadlog.projections.audit.unaccepted import close_findings
from beadlog.projections.audit.unproved import roster_findings
from beadlog.projections.bookbag.state import BookbagState
from beadlog.projections.history import Past
from beadlog.projections.streams import BOOKBAG, LOCAL, SYNCED_STREAMS, TRACKER
from beadlog.projections.tracker.fold.state import TrackerState
from beadlog.projections.trust.judgments import RosterWitness
from beadlog.projections.trust.proofs import Prover
from beadlog.projections.values.arguments import listed
from beadlog.projections.workspace import Workspace

if TYPE_CHECKING:
    from beadlog.projections.trust.roster import Roster

Checks = dict[str, Verification[Any]]
"""What the engine found in each synced stream, with its events and their replay."""


class StreamSummary(Struct):
    events: int
    writers: int
    state_digest: str
    proofs: dict[str, int] = {}
    """How many events have each standing: proved, unsigned and so on."""


class Audit(Struct):
    ok: bool
    """There is no damage. Findings and notes do not count against it."""
    events: int
    """Of the synced streams."""
    state_digest: str
    problems: list[Problem]
    findings: list[Finding]
    notes: list[str]
    streams: dict[str, StreamSummary]
    removed: Removed = field(default_factory=Removed)
    has_bookbag: bool | None = None
    """If false, the judgments may have been withheld. None if that stream was not checked."""


def verify(source: Workspace | Past, streams: Sequence[str] = SYNCED_STREAMS) -> Audit:
    """Check every byte, the chain and the cache, and list what an auditor would ask about."""
    past = source if isinstance(source, Past) else None
    workspace = source.workspace if isinstance(source, Past) else source
    return audit_of(check_workspace(source, streams), workspace.read_roster(), past)


def checked_streams(streams: Sequence[str]) -> list[str]:
    streams = listed(streams)
    for stream in streams:
        if stream not in SYNCED_STREAMS:
            raise Refusal(f"cannot verify the stream {stream!r}", hint="use tracker or bookbag")
    return [stream for stream in SYNCED_STREAMS if stream in streams or not streams]


def check_workspace(source: Workspace | Past, streams: Sequence[str] = SYNCED_STREAMS) -> Checks:
    """The tracker's check includes this clone's wisps."""
    chosen = checked_streams(streams)
    if isinstance(source, Past):
        checks = {stream: _check_past(source, stream) for stream in chosen}
    else:
        checks = {stream: engine.verify(source.store_of(stream), [LOCAL]) for stream in chosen}
    workspace = source.workspace if isinstance(source, Past) else source
    for problem in workspace.left_out if isinstance(workspace, Workspace) else ():
        if problem.stream in checks:
            checks[problem.stream].problems.append(problem)
    return checks


def check_events(
    events: Mapping[str, Iterable[Event]], source: str, progress: Progress = no_progress
) -> Checks:
    """Check whole histories that came from `source`, such as a bundle or a remote."""
    return {
        stream: engine.verify_events(TrackerState, {TRACKER: given, LOCAL: ()}, source, progress)
        if stream == TRACKER
        else engine.verify_events(BookbagState, {stream: given}, source, progress)
        for stream, given in events.items()
    }


def _check_past(past: Past, stream: str) -> Verification[Any]:
    folder, progress = past.workspace.beads_dir, past.surroundings.progress
    check = check_events({stream: past.events(stream)}, folder, progress)[stream]
    if doubted := {problem.event for problem in check.problems}:
        # The rest of an event's transaction, or its redaction, may lie after the point.
        whole = check_events({stream: past.logged(stream)}, folder, progress)[stream].problems
        check.problems = [problem for problem in whole if problem.event in doubted]
    return check


def audit_of(checks: Checks, roster: "Roster | None" = None, past: Past | None = None) -> Audit:
    """If the checks are of a `past`, a revocation or a signature may lie after it."""
    findings: list[Finding] = []
    notes: list[str] = []
    streams, provers, knowledge = {}, {}, {}
    types = Counter[str]()
    for stream, check in checks.items():
        events, view = check.events[stream], check.view
        notes += (*check.notes, *late_copies(view, stream))
        prover = provers[stream] = prover_of(stream, check, roster, past)
        whole, find = _whole(stream, check, past)
        known = knowledge[stream] = Knowledge(whole(), find)
        summary = streams[stream] = StreamSummary(len(events), 0, check.state_digest)
        counted = _counted(events, prover, summary, types)
        if stream == TRACKER:
            findings += tracker_findings(view, counted, known)
        else:
            findings += bookbag_findings(view, counted)
        if roster:
            proved = ((event, prover.proof(event)) for event in events)
            findings += roster_findings(stream, view, proved, known, roster)
    if TRACKER in checks and BOOKBAG in checks:
        tracker, witness = checks[TRACKER], RosterWitness(roster, provers[BOOKBAG])
        findings += close_findings(
            tracker.view, tracker.events[TRACKER], knowledge[TRACKER], checks[BOOKBAG].view, witness
        )
    problems = [problem for check in checks.values() for problem in check.problems]
    digests = "".join(f"{name} {each.state_digest}\n" for name, each in streams.items())
    return Audit(
        ok=not problems,
        events=sum(each.events for each in streams.values()),
        state_digest=blake3(digests.encode()).hexdigest(),
        problems=problems,
        findings=sorted(findings, key=lambda each: (each.time, each.event, each.kind)),
        notes=notes,
        streams=streams,
        removed=removed_by(types),
        has_bookbag=streams[BOOKBAG].events > 0 if BOOKBAG in streams else None,
    )


def prover_of(
    stream: str, check: Verification[Any], roster: "Roster | None", past: Past | None
) -> Prover:
    """The end of a transaction, or a revocation, may lie after a point in the `past`."""
    whole, find = _whole(stream, check, past)
    doubted = None if past else {problem.event for problem in check.problems}
    return Prover(stream, roster, whole, doubted=doubted, find=find)


def _whole(
    stream: str, check: Verification[Any], past: Past | None
) -> tuple[Callable[[], Iterable[Event]], Callable[[bytes], Event | None]]:
    """Ways to go through all of a stream's events, and to find one by its hash."""
    find = partial(check.view.event, stream)
    if past is None:
        return lambda: check.events[stream], find
    return partial(past.logged, stream), lambda each: find(each) or past.find(stream, each)


def _counted(
    events: Iterable[Event], prover: Prover, summary: StreamSummary, types: Counter[str]
) -> Iterator[Event]:
    """Hands the events on, since a pass of its own would read the logs once more."""
    writers, standings = set(), Counter[str]()
    for event in events:
        writers.add(event.header.writer)
        standings[prover.proof(event).standing] += 1
        types[event.header.type] += 1
        yield event
    summary.writers, summary.proofs = len(writers), dict(sorted(standings.items()))
