"""What a running server holds."""

from starlette.requests import Request

from beadlog.client import Client
from beadlog.projections.setup import info
from beadlog.projections.values.switches import is_on
from beadlog.serve.admission import Hosts, Tokens
from beadlog.serve.lanes import Lane
from beadlog.serve.options import Options


class Service:
    def __init__(self, origin: Client, options: Options) -> None:
        self.options = options
        self.hosts = Hosts(options)
        self.tokens = Tokens(options.auth_token_file) if options.auth_token_file else None
        self.context = info.served_context(origin)
        self.has_journal = is_on(origin.config.get("events-journal") or "true")
        self.reads, self.writes = Lane(origin), Lane(origin)
        self.journal = Lane(origin)
        """Apart from other reads, since its first page replays the whole history."""
        self.streams = 0
        self.is_stopping = False

    def admits(self, request: Request) -> bool:
        return not self.tokens or self.tokens.allows(request.headers.get("authorization", ""))

    def close(self) -> None:
        for lane in (self.writes, self.reads, self.journal):
            lane.close()
