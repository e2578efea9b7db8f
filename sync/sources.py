"""Reads the events of a bundle or a remote without adopting them, for repairs and audits."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from tempfile import TemporaryDirectory

from beadlog.eventstore.errors import Failure, NewerFormat
from beadlog.eventstore.event import Event
from beadlog.eventstore.redactions import without_redacted_text
from beadlog.projections.workspace import Workspace
from beadlog.sync.batch import BadBatch
from beadlog.sync.bundle import read_bundle
from beadlog.sync.exchange import checked_streams
from beadlog.sync.git.mailbox import GitMailbox
from beadlog.sync.git.process import Git
from beadlog.sync.git.refs import COPIES, RefNames, ref_names
from beadlog.sync.git.remote import GitRemote
from beadlog.sync.mailbox import START
from beadlog.sync.remotes import checked_url, find_remote, mailbox_of, places_of
from beadlog.sync.stream_exchange import read_events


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
    checked_streams([stream])
    if os.path.isfile(source):
        return distinct(read_bundle(source).get(stream, ()))
    events = []
    with _visit(source, workspace) as mailbox, closing(mailbox):
        for name in mailbox.fetch({stream: START})[stream].names:
            try:
                events += read_events(mailbox, stream, name)
            except (BadBatch, NewerFormat) as failure:
                on_fault(name, failure)
    return distinct(events)


def distinct(events: Iterable[Event]) -> list[Event]:
    """Each event once: with its text if any copy has it, unless one of the events redacts it."""
    found: dict[bytes, Event] = {}
    for event in events:
        if event.hash not in found or found[event.hash].is_erased:
            found[event.hash] = event
    return without_redacted_text(found.values())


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
