"""Finds damage in a workspace's logs, and repairs it from a remote, a bundle, or what is left."""

from collections.abc import Sequence

from msgspec import Struct

from beadlog.eventstore.erasure import erase_redacted
from beadlog.eventstore.errors import Damage, Failure
from beadlog.eventstore.event import Event
from beadlog.eventstore.salvage import salvage
from beadlog.eventstore.shelf import joined
from beadlog.eventstore.survey import Survey, survey
from beadlog.projections.stores import takes_in
from beadlog.projections.streams import LOCAL, STREAMS
from beadlog.projections.values.nouns import counted
from beadlog.projections.workspace import Workspace


class LogFault(Struct, frozen=True):
    stream: str
    file: str
    offset: int
    message: str

    def __str__(self) -> str:
        return f"{self.file} at offset {self.offset}: {self.message}"


class Repair(Struct):
    """What was done to one stream."""

    stream: str
    faults: list[LogFault]
    kept: list[str]
    """Where the damaged files are now. They are never deleted."""
    salvaged: int
    restored: int
    lost_count: int
    """How many acknowledged events this damage cost, whether or not their hashes are known."""
    missing: list[str]
    """The hashes that are known, with those of earlier losses."""
    notes: list[str]

    @property
    def is_complete(self) -> bool:
        return not (self.lost_count or self.missing)

    def lines(self) -> list[str]:
        """The outcome, in sentences."""
        lines = [f"found {fault}" for fault in self.faults] + self.notes
        lines += [f"kept the damaged file as {path}" for path in self.kept]
        salvaged = counted(self.salvaged, "event")
        lines.append(f"salvaged {salvaged} and restored {self.restored} from a copy")
        if self.lost_count:
            lines.append(f"{counted(self.lost_count, 'event')} could not be recovered")
        lines += [f"event {name} is missing" for name in self.missing]
        if self.is_complete:
            lines.append("nothing is missing")
        elif self.stream != LOCAL:
            lines.append("if another clone has them, a sync or a bundle brings them back")
        return [f"{self.stream}: {line}" for line in lines]


def check_logs(workspace: Workspace) -> list[LogFault]:
    """Read every byte of every stream, and list all that `repair_logs` would mend.

    It takes no lock and writes nothing. A loss that a repair has recorded is not listed again.
    """
    return [_fault(name, damage) for name in STREAMS for damage in _survey(workspace, name).faults]


@takes_in
def repair_logs(workspace: Workspace, source: str | None = None) -> list[Repair]:
    """Mend each damaged stream, and say what was done. Sound streams are left alone.

    Copies come from `source` (a bundle file, git URL or remote name), or else from the server
    and the remote that `sync` uses. If a named source cannot be read, nothing is changed. A named
    source is also searched for what earlier repairs could not recover.
    """
    workspace.tracker_store.before_write()
    plans: list[tuple[str, Sequence[Event], list[str]]] = []
    for stream in STREAMS:
        found = _survey(workspace, stream)
        if found.faults or (source and found.gaps):
            is_hurt = found.gaps or found.head is None or any(log.faults for log in found.logs)
            wants_copies = is_hurt and stream != LOCAL
            plans.append(
                (stream, *(_copies(workspace, stream, source) if wants_copies else ([], [])))
            )
    repairs = [_repair(workspace, *plan) for plan in plans]
    for store in {workspace.store_of(repair.stream) for repair in repairs}:
        erase_redacted(store)
    return repairs


def _survey(workspace: Workspace, stream: str) -> Survey:
    files = workspace.store_of(stream).streams[stream]
    return survey(files, is_synced=stream != LOCAL, progress=workspace.surroundings.progress)


def _repair(workspace: Workspace, stream: str, copies: Sequence[Event], notes: list[str]) -> Repair:
    store, actor = workspace.store_of(stream), workspace.identity.actor
    done = salvage(store, stream, actor, copies, is_synced=stream != LOCAL)
    return Repair(
        stream,
        [_fault(stream, damage) for damage in done.faults],
        done.kept,
        done.salvaged,
        done.restored,
        done.lost_count,
        [event_hash.hex() for event_hash in done.missing],
        notes,
    )


def _copies(
    workspace: Workspace, stream: str, source: str | None
) -> tuple[Sequence[Event], list[str]]:
    """Events kept elsewhere, and a note on each place that could not be read."""
    from beadlog.sync.confirmed.server import server_of
    from beadlog.sync.remotes import find_remote
    from beadlog.sync.sources import mailbox_events, source_events

    if source is not None:
        return source_events(source, stream, workspace), []

    def of_server() -> Sequence[Event]:
        server = server_of(workspace)
        return mailbox_events(server.mailbox, stream, workspace) if server else []

    def of_remote() -> Sequence[Event]:
        remote = find_remote(workspace)
        return source_events(remote.name, stream, workspace) if remote else []

    copies, notes = [], []
    for place, read in (("server", of_server), ("remote", of_remote)):
        try:
            copies.append(read())
        except Failure as failure:
            notes.append(f"could not restore from the {place}: {failure.message}")
    return joined(copies), notes


def _fault(stream: str, damage: Damage) -> LogFault:
    return LogFault(stream, damage.path, damage.offset, damage.problem)
