"""`bd serve` against cold commands, under many writers, and over many requests."""

import asyncio
import json
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from benchmarks.bench import Bench, new_name
from benchmarks.timing import BD, run

CLIENTS, STRETCHES = 32, 5
NEW = {"actor": "bench", "title": "Served", "issue_type": "task", "priority": 4}

Request = tuple[str, str, object]
"""A method, a path and a body."""


class Server(NamedTuple):
    pid: int
    port: int

    def seconds(self, request: Callable[[int], Request], count: int, clients: int = 1) -> float:
        """For all of `count` requests, from clients that each keep one connection."""
        numbers = iter(range(count))

        async def crowd() -> None:
            await asyncio.gather(*(self._client(map(request, numbers)) for _ in range(clients)))

        started = time.perf_counter()
        asyncio.run(crowd())
        return time.perf_counter() - started

    @property
    def memory_mb(self) -> float:
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.pid)])) / 1024

    async def _client(self, requests: Iterator[Request]) -> None:
        # By hand, since a library's client would cost as much as the server.
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        for method, path, body in requests:
            data = "" if body is None else json.dumps(body)
            lines = [f"{method} /v0/beads/{path} HTTP/1.1", "Host: localhost"]
            if data:
                lines += ["Content-Type: application/json", f"Content-Length: {len(data)}"]
            writer.write("\r\n".join([*lines, "", data]).encode())
            head = await reader.readuntil(b"\r\n\r\n")
            reply = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
            assert head.startswith(b"HTTP/1.1 200"), reply
        writer.close()


@contextmanager
def _served(project: Path) -> Iterator[Server]:
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([BD, "serve"], cwd=project, text=True, **pipes) as process:
        try:
            yield Server(process.pid, urlsplit(process.stdout.readline().split()[-1]).port)
        finally:
            process.terminate()


def serving(bench: Bench) -> None:
    project = bench.store(bench.sizes.medium, new_name("served"))
    ids = bench.probes(project, 100)
    with _served(project) as server:
        _against_commands(bench, project, server, ids)
        _many_writers(bench, server)
    with _served(project) as server:
        _memory(bench, server, ids)


def _against_commands(bench: Bench, project: Path, server: Server, ids: list[str]) -> None:
    title = f"One client of `bd serve` against cold commands, at {bench.sizes.medium:,} beads"
    bench.heading(title, "Call", "Command ms", "HTTP ms", "Times as fast (target 10)")
    calls = {
        "show": (["show", ids[0]], lambda n: ("GET", f"issues/{ids[0]}", None)),
        "ready, 10 rows": (["ready", "-n", "10"], lambda n: ("GET", "ready?limit=10", None)),
        "create": (["create", "Served", "-p4"], _creation),
        "update": (["note", ids[1], "More"], lambda n: _edit(ids[2 + n], time.time_ns())),
    }
    for name, (arguments, request) in calls.items():
        rounds = [
            (run([BD, "--json", *arguments], project).seconds, server.seconds(request, 20) / 20)
            for _ in range(min(bench.sizes.rounds, 15) + 1)
        ][1:]
        cold, warm = (statistics.median(each) * 1000 for each in zip(*rounds, strict=True))
        ratio = statistics.median(command / call for command, call in rounds)
        bench.row(name, f"{cold:.0f}", f"{warm:.2f}", f"{ratio:.1f}")


def _many_writers(bench: Bench, server: Server) -> None:
    count = max(bench.sizes.writes // 2, 2 * CLIENTS)
    rounds = [
        [count / server.seconds(_creation, count, clients) for clients in (1, CLIENTS)]
        for _ in range(bench.sizes.long_rounds + 2)
    ]
    alone, together = (statistics.median(each) for each in zip(*rounds, strict=True))
    ratio = statistics.median(many / one for one, many in rounds)
    bench.heading(
        "Creates a second over HTTP", "1 client", f"{CLIENTS} clients", "Ratio (target 2)"
    )
    bench.row(f"{alone:,.0f}", f"{together:,.0f}", f"{ratio:.2f}")


def _memory(bench: Bench, server: Server, ids: list[str]) -> None:
    def mixed(number: int) -> Request:
        id = ids[number % 97]
        if number % 20 == 0:
            return _edit(id, time.time_ns())
        return "GET", "ready?limit=3" if number % 20 == 1 else f"issues/{id}", None

    stretch = bench.sizes.requests // STRETCHES
    bench.heading("The server's memory; one request in 20 is a write", "Requests", "MB")
    for done in range(1, STRETCHES + 1):
        server.seconds(mixed, stretch, clients=CLIENTS)
        bench.row(f"{done * stretch:,}", f"{server.memory_mb:.1f}")


def _creation(number: int) -> Request:
    return "POST", "issues", NEW


def _edit(id: str, mark: int) -> Request:
    return "PATCH", f"issues/{id}", {"actor": "bench", "patch": {"title": f"Probe {mark}"}}
