"""What a running server holds."""

from collections.abc import Callable
from typing import TypeVar

from starlette.requests import Request

from beadlog.client import Client
from beadlog.projections.setup import info
from beadlog.projections.values.switches import is_on
from beadlog.serve.admission import Hosts, Tokens
from beadlog.serve.lanes import GoesAlone, Lane
from beadlog.serve.options import Options
from beadlog.serve.project import Project

T = TypeVar("T")


class Service:
    def __init__(self, origin: Client, options: Options) -> None:
        self.options = options
        self.hosts = Hosts(options)
        self.tokens = Tokens(options.auth_token_file) if options.auth_token_file else None
        self.context = info.served_context(origin)
        self.has_journal = is_on(origin.config.get("events-journal") or "true")
        self.reads, self.writes = Lane(origin), Lane(origin)
        self._confirmed_writes, self._other_lone_writes = Lane(origin), Lane(origin)
        """These may wait for a git remote, and those for GitHub or another repository."""
        self.journal = Lane(origin)
        """Apart from other reads, since its first page replays the whole history."""
        self.streams = 0
        self.is_stopping = False

    def admits(self, request: Request) -> bool:
        return not self.tokens or self.tokens.allows(request.headers.get("authorization", ""))

    async def write(self, work: Callable[[Project], T], actor: str) -> T:
        """Run `work` as one transaction of the tracker."""
        try:
            return await self.writes.run(work, actor, is_shared=True)
        except GoesAlone as apart:
            lane = self._confirmed_writes if apart.needs_remote else self._other_lone_writes
        return await lane.run(lambda project: project.tracker.batch(lambda: work(project)), actor)

    def close(self) -> None:
        writers = (self.writes, self._confirmed_writes, self._other_lone_writes)
        for lane in (*writers, self.reads, self.journal):
            lane.close()
