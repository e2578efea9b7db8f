"""`bd redact`: erases text from the logs, then follows it to the files and remotes beyond them."""

import mmap
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from beadlog.eventstore.errors import Failure
from beadlog.projections.audit.redaction import Redaction, redact
from beadlog.projections.streams import LOCAL
from beadlog.projections.values.arguments import listed
from beadlog.projections.workspace import Workspace
from beadlog.sync.backup import backup_file
from beadlog.sync.confirmed.server import server_of
from beadlog.sync.copies.cache import forget_copies
from beadlog.sync.files.bd_export import auto_export
from beadlog.sync.git.remote import HERE
from beadlog.sync.purge import purge_remote
from beadlog.sync.remotes import Remote, find_remote, is_pushed_into


class Outcome(NamedTuple):
    redaction: Redaction
    files: list[str]
    """Those under `.beads` that still hold the text, such as an export made by hand.

    Also the copies that `--from` keeps, if they were in use and so could not be deleted.
    """
    backup: str | None
    unpurged: list[str]
    """The default remote and the server, if they may hold the text."""
    purged: list[str]
    failure: Failure | None
    """Why a remote or the server was not reached. The redaction stands all the same."""


def redact_everywhere(
    workspace: Workspace,
    hash: str,
    reason: str,
    *,
    secret: str | None = None,
    purge: bool = False,
    remotes: Sequence[str] = (),
) -> Outcome:
    """Redact, refresh the automatic export and, with `purge`, rewrite our refs on `remotes`.

    Without `remotes`, that is the one that `bd sync` uses. A server is purged too.
    """
    named = [remote for name in listed(remotes) if (remote := find_remote(workspace, name))]
    default, server = _default_remote(workspace), server_of(workspace)
    redaction = redact(workspace, hash, reason, secret=secret)
    auto_export(workspace)
    busy_copies = forget_copies(workspace.environ)
    purged, failure = [], None
    try:
        if server:
            server.exchange()
        if server and purge:
            server.purge()
            purged.append(server.mailbox.label)
        for remote in (named or filter(None, [default])) if purge else ():
            purged.append(purge_remote(workspace, remote.name).remote)
    except Failure as error:
        failure = error
    files = sorted(_files_holding(workspace, redaction.needles)) + busy_copies
    if all(entry["stream"] == LOCAL for entry in redaction.erased):
        return Outcome(redaction, files, None, [], purged, failure)
    shared = [place.label for place in (default, server.mailbox if server else None) if place]
    left = [label for label in shared if label not in purged]
    return Outcome(redaction, files, backup_file(workspace), left, purged, failure)


def _default_remote(workspace: Workspace) -> Remote | None:
    remote = find_remote(workspace)
    return Remote(HERE, HERE) if remote is None and is_pushed_into(workspace) else remote


def _files_holding(workspace: Workspace, needles: list[bytes]) -> Iterator[str]:
    for top in {workspace.beads_dir, workspace.location.files_dir}:
        for folder, _, names in os.walk(top):
            # The events are accounted for one by one, and a checkpoint only repeats them.
            others = (n for n in names if not n.endswith(".seg") and ".checkpoint" not in n)
            paths = (os.path.join(folder, name) for name in others)
            yield from (path for path in paths if os.path.isfile(path) and _holds(path, needles))


def _holds(path: str, needles: list[bytes]) -> bool:
    # An empty file cannot be mapped.
    with suppress(OSError, ValueError), open(path, "rb") as file:  # noqa: SIM117
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return any(content.find(needle) >= 0 for needle in needles)
    return False
