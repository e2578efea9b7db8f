"""The kinds of source. Each can be asked cheaply whether it changed, and none is written to."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import partial
from tempfile import TemporaryDirectory
from typing import NamedTuple

from blake3 import blake3

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Event
from beadlog.projections.project import discovery, layout
from beadlog.projections.project.config import Config
from beadlog.projections.streams import SYNCED_STREAMS
from beadlog.projections.workspace import Workspace
from beadlog.sync.bundle import read_bundle
from beadlog.sync.git.errors import without_credentials
from beadlog.sync.git.mailbox import GitMailbox
from beadlog.sync.git.process import Git
from beadlog.sync.git.refs import RefNames, ref_names
from beadlog.sync.git.remote import GitRemote
from beadlog.sync.local_clone import Neighbour
from beadlog.sync.mailbox import START, Mailbox
from beadlog.sync.remotes import checked_url, find_remote, git_of, refuse_libpq_settings
from beadlog.sync.stream_exchange import events_in


class Offered(NamedTuple):
    """A batch, to be read before the next one is asked for."""

    stream: str
    name: str
    read: Callable[[], Iterator[Event]]


class Place(NamedTuple):
    state: Callable[[], str]
    """Differs once anything there was added, rewritten or removed."""
    batches: Callable[[], Iterator[Offered]]


class Origin(NamedTuple):
    label: str
    """With no credentials."""
    places: list[Place]
    """Two for a clone on this machine: its logs, and what others have pushed into it."""
    roster: str | None = None
    """That of the workspace whose remote this is."""
    refs: str = ""
    """Where in a repository it lies, since one repository can hold several projects."""

    @property
    def project(self) -> str:
        """A name for it that is safe as a folder's."""
        words = re.findall(r"\w[\w.-]*", self.label.partition("?")[0].removesuffix(".beads"))
        return re.sub(r"\.(git|bundle)$", "", words[-1])[:40] if words else "source"


def find_origin(
    source: str, start: str, environ: Mapping[str, str], warn: Callable[[str], None]
) -> Origin:
    """A file is a bundle. A word is a remote of the repository round `start`, or else a folder."""
    path = os.path.normpath(os.path.join(start, os.path.expanduser(source)))
    if os.path.isfile(path):
        return Origin(path, [Place(lambda: _digest_of(path), lambda: _bundled(path))])
    if not os.path.exists(path):
        refuse_libpq_settings(source)
    if source != "." and not re.search(r"[:/\\]", source):
        with Workspace(_location(start, environ, warn), environ=environ, read_only=True) as here:
            return _named(source, here, warn)
    if not (os.path.exists(path) or ":" in source):
        raise Refusal(f"cannot read {source}: no such file or folder", hint="check the path")
    names = ref_names(discovery.Location(os.sep, os.sep), Config(None, environ))
    return _at(path if os.path.exists(path) else source, Git(start, environ), names, warn)


def files_state(folder: str) -> str:
    """Of the logs in a folder."""
    paths = (os.path.join(top, name) for top, _, names in os.walk(folder) for name in names)
    found = sorted((path, os.stat(path)) for path in paths if path.endswith((".seg", "head")))
    return repr([(path, status.st_size, status.st_mtime_ns) for path, status in found])


def _location(
    start: str, environ: Mapping[str, str], warn: Callable[[str], None]
) -> discovery.Location:
    try:
        return discovery.locate(start, environ, None, warn)
    except discovery.NoWorkspace:
        checkout = discovery.find_checkout(start)
        folder = os.path.join(checkout.root if checkout else start, discovery.FOLDER)
        return discovery.Location(folder, start)


def _named(name: str, here: Workspace, warn: Callable[[str], None]) -> Origin:
    try:
        remote = find_remote(here, name)
    except Refusal:
        remote = None
    if remote is None:
        raise Refusal(
            f"there is no file, folder or remote called {name!r}",
            hint="give a bundle, a git URL or path, a remote's name or a PostgreSQL URL",
        )
    git = git_of(here)
    if remote.name != name:
        return _at(remote.target, git, RefNames(), warn)
    url = git.local("ls-remote", "--get-url", "--", remote.target).strip()
    path = os.path.normpath(os.path.join(git.folder, url))
    names = ref_names(here.location, here.config)
    origin = _at(path if os.path.exists(path) else url, git, names, warn)
    return origin._replace(roster=here.roster_path if here.has_roster else None)


def _at(url: str, git: Git, names: RefNames, warn: Callable[[str], None]) -> Origin:
    if url.lower().startswith(("postgres://", "postgresql://")):
        return _server(url)
    label = without_credentials(url)
    remote = _repository(checked_url(url), git, names)
    if not os.path.isdir(url):
        return Origin(label, [remote], refs=names.read[0])
    named = url if os.path.basename(url) == discovery.FOLDER else None
    clone = discovery.plan_location(url, {}, named, warn)
    if not clone.has_log:
        return Origin(label, [remote], refs=names.read[0])
    log = os.path.join(clone.beads_dir, layout.LOG)
    logs = Place(lambda: files_state(log), lambda: _offered(Neighbour(log, label)))
    return Origin(label, [logs, remote] if os.path.exists(os.path.join(url, ".git")) else [logs])


def _repository(url: str, git: Git, names: RefNames) -> Place:
    def state() -> str:
        patterns = (f"{prefix}/{s}/main*" for prefix in names.read for s in SYNCED_STREAMS)
        return repr(sorted(GitRemote(git, git.folder, url).remote_refs(*patterns).items()))

    def batches() -> Iterator[Offered]:
        if checkout := discovery.find_checkout(git.folder):
            # The repository lends its credentials, and gets no refs or objects.
            git.options += ["-c", f"include.path={os.path.join(checkout.common_dir, 'config')}"]
        # Git's objects are not kept, since a redaction could not erase text in them.
        with TemporaryDirectory(prefix="beadlog-") as folder:
            link = GitRemote.in_new_repository(git, url, git_dir=folder)
            yield from _offered(GitMailbox(link, "source", names))

    return Place(state, batches)


def _server(url: str) -> Origin:
    from beadlog.sync.postgres.address import parse_address
    from beadlog.sync.postgres.mailbox import PostgresMailbox

    mailbox = PostgresMailbox(parse_address(url))

    def state() -> str:
        with closing(mailbox):
            return mailbox.fingerprint()

    return Origin(mailbox.label, [Place(state, lambda: _offered(mailbox))])


def _offered(mailbox: Mailbox) -> Iterator[Offered]:
    with closing(mailbox):
        for stream, listing in mailbox.fetch(dict.fromkeys(SYNCED_STREAMS, START)).items():
            for name in listing.names:
                yield Offered(stream, name, partial(events_in, mailbox, stream, name))


def _bundled(path: str) -> Iterator[Offered]:
    for stream, events in read_bundle(path).items():
        if stream in SYNCED_STREAMS:
            yield Offered(stream, stream, events.__iter__)


def _digest_of(path: str) -> str:
    try:
        return blake3().update_mmap(path).hexdigest()
    except OSError as error:
        raise Refusal(f"cannot read {path}: {error}", hint="check its permissions") from None
