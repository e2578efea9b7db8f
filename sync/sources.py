"""Reads the events of a bundle or a remote without adopting them, for repairs and audits."""

import os
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from tempfile import TemporaryDirectory

from beadlog.eventstore.errors import Failure, NewerFormat
from beadlog.eventstore.event import Event
from beadlog.eventstore.follower import no_progress
from beadlog.eventstore.progress import Meter
from beadlog.eventstore.redactions import Redactions
from beadlog.eventstore.shelf import Shelf, joined, picked
from beadlog.projections.workspace import Workspace
from beadlog.sync.batch import BadBatch
from beadlog.sync.bundle import read_bundle
from beadlog.sync.exchange import checked_streams
from beadlog.sync.git.mailbox import GitMailbox
from beadlog.sync.git.process import Git
from beadlog.sync.git.refs import COPIES, RefNames, ref_names
from beadlog.sync.git.remote import GitRemote
from beadlog.sync.mailbox import START, Mailbox
from beadlog.sync.remotes import checked_url, find_remote, mailbox_of, places_of
from beadlog.sync.stream_exchange import events_in


def read_source(
    source: str,
    stream: str,
    workspace: Workspace | None = None,
    on_fault: Callable[[str, Failure], None] = lambda batch, failure: None,
) -> list[Event]:
    """A stream's events in a bundle file, at a git URL or, given a workspace, on a named remote.

    Each matches its hash, and comes once. A remote's bad batches are left out, and given to
    `on_fault`, so the result may have gaps. The workspace's own logs are not read.
    """
    return list(source_events(source, stream, workspace, on_fault))


def source_events(
    source: str,
    stream: str,
    workspace: Workspace | None,
    on_fault: Callable[[str, Failure], None] = lambda batch, failure: None,
) -> Sequence[Event]:
    """As `read_source`, but many events stay in a temporary file."""
    checked_streams([stream])
    if os.path.isfile(source):
        shelf = Shelf(workspace.beads_dir if workspace else None)
        return _distinct(read_bundle(source, workspace).get(stream, ()), shelf)
    with _visit(source, workspace) as mailbox, closing(mailbox):
        return mailbox_events(mailbox, stream, workspace, on_fault)


def mailbox_events(
    mailbox: Mailbox,
    stream: str,
    workspace: Workspace | None,
    on_fault: Callable[[str, Failure], None] = lambda batch, failure: None,
) -> Sequence[Event]:
    batches, shelf = [], Shelf(workspace.beads_dir if workspace else None)
    with Meter(workspace.surroundings.progress if workspace else no_progress, "Reading") as meter:
        for name in mailbox.fetch({stream: START})[stream].names:
            try:
                batches.append(shelf.keep(meter.counting(events_in(mailbox, stream, name))))
            except (BadBatch, NewerFormat) as failure:
                on_fault(name, failure)
    return _distinct(joined(batches), shelf)


def _distinct(events: Sequence[Event], shelf: Shelf) -> Sequence[Event]:
    """Each event once: with its text if any copy has it, unless one of the events redacts it."""
    best: dict[bytes, int] = {}
    for position, event in enumerate(events):
        if event.hash not in best or not event.is_erased:
            best[event.hash] = position
    distinct, redacted = picked(events, array("q", best.values())), Redactions(events)
    return shelf.keep(redacted.applied_to(distinct)) if redacted else distinct


@contextmanager
def _visit(source: str, workspace: Workspace | None) -> Iterator[GitMailbox]:
    """A mailbox that leaves no refs behind."""
    key = "_" + os.urandom(8).hex()
    remote = find_remote(workspace, source) if workspace else None
    if workspace and remote and workspace.checkout:
        mailbox = mailbox_of(workspace, places_of(workspace, remote)[-1], key)
        try:
            yield mailbox
        finally:
            mailbox.remote.delete_local_refs(list(mailbox.remote.local_refs(f"{COPIES}/{key}")))
        return
    target = os.path.abspath(source) if os.path.exists(source) else checked_url(source)
    with TemporaryDirectory(prefix="beadlog-") as folder:
        git = Git(folder, workspace.environ if workspace else os.environ)
        link = GitRemote.in_new_repository(git, remote.target if remote else target)
        yield GitMailbox(
            link, key, ref_names(workspace.location, workspace.config) if workspace else RefNames()
        )
