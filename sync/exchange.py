"""Pull, then push: with any mailbox, and with the project's git remotes."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from beadlog.eventstore.errors import Damage, Failure, Refusal
from beadlog.eventstore.lock import locked
from beadlog.projections.stores import takes_in
from beadlog.projections.streams import SYNCED_STREAMS
from beadlog.projections.values.arguments import listed
from beadlog.projections.workspace import Workspace
from beadlog.sync.bookmarks import sync_folder
from beadlog.sync.mailbox import Mailbox
from beadlog.sync.report import Report, Unfinished
from beadlog.sync.stream_exchange import Correspondence

ATTEMPTS = 3
_TURN_TIMEOUT_S = 120.0


@takes_in
def sync(
    workspace: Workspace,
    remote: str | None = None,
    *,
    pull: bool = True,
    push: bool = True,
    attempts: int = ATTEMPTS,
    streams: Sequence[str] = SYNCED_STREAMS,
    adopt_origin: bool = True,
) -> Report:
    """Exchange events with a git remote, given by name or URL, or else with the default one.

    With no remote at all it does nothing. If it fails part-way it raises `Unfinished`, whose
    report says what did happen.
    """
    from beadlog.sync.remotes import find_remote, note_choice, note_visit, routes_to

    report, streams = Report(), listed(streams)
    chosen = find_remote(workspace, remote, adopt_origin=adopt_origin)
    if chosen and not remote:
        workspace.tracker_store.before_write()
        note_choice(workspace, chosen)
    if chosen and push and workspace.config.is_on("no-push"):
        workspace.surroundings.warn("no-push is set, so nothing is sent")
    push &= not workspace.config.is_on("no-push")
    for mailbox, may_push in routes_to(workspace, chosen):
        if pull or may_push:
            with closing(mailbox):
                exchange(
                    workspace,
                    mailbox,
                    pull=pull,
                    push=push and may_push,
                    attempts=attempts,
                    streams=streams,
                    report=report,
                )
    if chosen:
        note_visit(workspace, chosen)
    return report


def exchange(
    workspace: Workspace,
    mailbox: Mailbox,
    *,
    pull: bool = True,
    push: bool = True,
    attempts: int = ATTEMPTS,
    streams: Sequence[str] = SYNCED_STREAMS,
    report: Report | None = None,
) -> Report:
    """Adopt what the mailbox has, and give it what it lacks. Adds to `report`, if given one.

    After `attempts` lost races the rest is spilled, so contention never makes it fail.
    """
    streams = checked_streams(streams)
    report = report or Report()
    if mailbox.label not in report.remotes:
        report.remotes.append(mailbox.label)
    with turn(workspace, mailbox.key):
        try:
            sides = {s: Correspondence(workspace, mailbox, s, report.streams[s]) for s in streams}
            damage = None
            for attempt in range(1, max(attempts, 1) + 1):
                report.attempts = max(report.attempts, attempt)
                cursors = {stream: side.bookmark.cursor for stream, side in sides.items()}
                for stream, listing in mailbox.fetch(cursors).items():
                    try:
                        sides[stream].receive(listing, adopt=pull)
                    except Damage as found:  # It must not hold up the other stream.
                        damage = found
                        del sides[stream]
                sides = _send(mailbox, sides, may_spill=attempt >= attempts) if push else {}
                if not sides:
                    break
            if damage:
                raise damage
        except Failure as failure:
            raise Unfinished(failure, report) from failure
    return report


def checked_streams(streams: Sequence[str]) -> list[str]:
    streams = listed(streams)
    for stream in streams:
        if stream not in SYNCED_STREAMS:
            hint = f"choose {' or '.join(SYNCED_STREAMS)}"
            raise Refusal(f"there is no synced stream called {stream!r}", hint=hint)
    return streams


@contextmanager
def turn(workspace: Workspace, key: str, timeout_s: float | None = None) -> Iterator[None]:
    """One exchange with a mailbox at a time. This is not the writers' lock: they do not wait."""
    workspace.tracker_store.before_write()
    os.makedirs(sync_folder(workspace), exist_ok=True)
    path = os.path.join(sync_folder(workspace), f"{key}.lock")
    with workspace.threads, locked(path, timeout_s or _TURN_TIMEOUT_S):
        yield


def _send(
    mailbox: Mailbox, sides: dict[str, Correspondence], *, may_spill: bool
) -> dict[str, Correspondence]:
    """Returns the streams that lost a race and must try again."""
    parcels = {stream: parcel for stream, side in sides.items() if (parcel := side.parcel())}
    for deliver in (mailbox.append, mailbox.spill) if may_spill else (mailbox.append,):
        for stream, cursor in (deliver(parcels) if parcels else {}).items():
            sides[stream].delivered(cursor)
            del parcels[stream]
    return {stream: sides[stream] for stream in parcels}
