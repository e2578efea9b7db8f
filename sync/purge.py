"""Takes redacted text out of a git remote. This is the only time that history is forced."""

from collections.abc import Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from beadlog.eventstore.errors import BadEvents, NewerFormat, Refusal
from beadlog.eventstore.event import Event
from beadlog.eventstore.redactions import Redactions
from beadlog.eventstore.shelf import Shelf
from beadlog.projections.project.bookmarks import Bookmark
from beadlog.projections.streams import SYNCED_STREAMS
from beadlog.projections.workspace import Workspace
from beadlog.sync.batch import BadBatch, Batches
from beadlog.sync.bookmarks import save_bookmark
from beadlog.sync.bundle import shareable_events
from beadlog.sync.exchange import exchange, turn
from beadlog.sync.git.mailbox import GitMailbox
from beadlog.sync.git.refs import COPIES
from beadlog.sync.git.remote import HERE
from beadlog.sync.mailbox import START, Parcel, RemoteFailure
from beadlog.sync.remotes import Remote, find_remote, is_pushed_into, mailbox_of, places_of
from beadlog.sync.stream_exchange import events_in

_ROUNDS = 8


class Purged(NamedTuple):
    remote: str
    streams: list[str]
    """Those whose history was rewritten; none if the remote held no redacted text."""


def purge_remote(workspace: Workspace, remote: str | None = None) -> Purged:
    """Sync, then rewrite our refs on the remote and here so that none reaches redacted text.

    Other clones erase their copies at their next sync. Git and the host keep unreachable objects
    until they collect garbage.
    """
    if (chosen := find_remote(workspace, remote)) is None:
        raise Refusal("there is no remote to purge", hint="name one, or add one to git")
    places = places_of(workspace, chosen)
    places = places[1:] or places
    if chosen.target != HERE and is_pushed_into(workspace):
        places.insert(0, Remote(HERE, HERE))
    rewritten = set()
    for place in places:
        with closing(mailbox_of(workspace, place)) as mailbox:
            rewritten |= _purge(workspace, mailbox)
    # Our copies of other remotes hold the text too. A sync with one fetches it again.
    copies = mailbox.remote.local_refs(COPIES)
    mailbox.remote.delete_local_refs([r for r in copies if f"/{mailbox.key}/" not in r])
    return Purged(chosen.label, sorted(rewritten))


def _purge(workspace: Workspace, mailbox: GitMailbox) -> set[str]:
    rewritten: set[str] = set()
    for _ in range(_ROUNDS):
        exchange(workspace, mailbox)
        with turn(workspace, mailbox.key):
            parcels = {s: p for s in SYNCED_STREAMS if (p := _replacement(workspace, mailbox, s))}
            if not parcels:
                _delete_mirrored_copies(mailbox)
                return rewritten
            for stream, parcel in parcels.items():
                # Or the next exchange would take our own rewrite for a loss.
                save_bookmark(workspace, mailbox.key, stream, Bookmark())
                if mailbox.replace(stream, parcel):
                    rewritten.add(stream)
    raise RemoteFailure(
        f"could not rewrite {mailbox.label}: it changed under each of {_ROUNDS} attempts",
        hint="nothing was lost; try again when fewer clones are syncing",
    )


def _replacement(workspace: Workspace, mailbox: GitMailbox, stream: str) -> Parcel | None:
    """All that the remote and this clone have, with no redacted text; None if it has none now."""
    ours = shareable_events(workspace, stream)
    if not (redacted := Redactions(ours)):
        return None
    held = {event.hash for event in ours}
    listing = mailbox.fetch({stream: START})[stream]
    is_tainted, kept, shelf = False, list[bytes](), Shelf(workspace.beads_dir)
    for name in listing.names:
        if (events := _readable(mailbox, stream, name, shelf)) is None:
            is_tainted = True  # What cannot be read may hold anything.
            continue
        is_tainted |= redacted.is_leaked_in(events)
        if any(event.hash not in held for event in events):  # Just arrived, or waiting.
            with suppress(BadEvents):  # No clone can adopt a malformed batch.
                kept += Batches(stream, shelf.keep(redacted.applied_to(events)))
    if not is_tainted:
        return None
    batches = Batches(stream, ours, workspace.surroundings.progress)
    return Parcel(listing.cursor, [*batches, *kept] if kept else batches)


def _readable(mailbox: GitMailbox, stream: str, name: str, shelf: Shelf) -> Sequence[Event] | None:
    try:
        return shelf.keep(events_in(mailbox, stream, name))
    except BadBatch:
        return None
    except NewerFormat as newer:
        raise Refusal(f"cannot purge {mailbox.label}: {newer.message}", hint=newer.hint) from None


def _delete_mirrored_copies(mailbox: GitMailbox) -> None:
    """`git push --mirror` carries fetched copies to the remote, where nothing reads them."""
    if mailbox.remote.target != HERE and (strays := mailbox.remote.remote_refs(f"{COPIES}/*")):
        mailbox.remote.push(dict.fromkeys(strays, ""), strays)
