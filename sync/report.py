"""What came in and what went out."""

from beadlog.eventstore.errors import Failure
from beadlog.projections.streams import SYNCED_STREAMS
from beadlog.sync.stream_exchange import Traffic


class Report:
    def __init__(self) -> None:
        self.remotes: list[str] = []
        """Those that were tried; empty if there is none."""
        self.attempts = 0
        self.streams = {stream: Traffic() for stream in SYNCED_STREAMS}

    @property
    def received(self) -> int:
        return sum(len(traffic.received) for traffic in self.streams.values())

    @property
    def sent(self) -> int:
        return sum(traffic.sent for traffic in self.streams.values())

    @property
    def set_aside(self) -> list[dict[str, str]]:
        return [
            {"stream": stream, "batch": name, "problem": problem}
            for stream, traffic in self.streams.items()
            for name, problem in traffic.set_aside.items()
        ]


class Unfinished(Failure):
    """An exchange that failed part-way. Nothing is lost, and the next one finishes the job."""

    def __init__(self, cause: Failure, report: Report) -> None:
        super().__init__(cause.message, hint=cause.hint, code=cause.code)
        self.report = report
