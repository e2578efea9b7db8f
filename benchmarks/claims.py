"""Exclusive claims a second, through a bare git remote and through PostgreSQL, on loopback."""

from contextlib import ExitStack

from benchmarks.bench import Bench, new_name
from benchmarks.timing import BD, run
from tests.postgres import Postgres, find_programs

CLIENTS = (1, 8, 32)


def claiming(bench: Bench) -> None:
    columns = ("Clients", "Through git", "Worst wait s", "Through PostgreSQL", "Worst wait s")
    bench.heading("Confirmed claims a second, each client a clone with its own process", *columns)
    with ExitStack() as stack:
        server = stack.enter_context(Postgres()) if find_programs() else None
        for clients in CLIENTS:
            on_server = _race(bench, clients, server.url()) if server else ("not installed", "")
            bench.row(clients, *_race(bench, clients, None), *on_server)


def _race(bench: Bench, clients: int, server_url: str | None) -> tuple[str, str]:
    name = new_name("claims")
    clones = [bench.project(f"{name}-{number}") for number in range(clients)]
    bench.share(f"{name}.git", *clones)
    bench.probes(clones[0], bench.sizes.claims)
    for clone in clones:
        run([BD, "server", "use", server_url] if server_url else [BD, "sync"], clone)
    taken = bench.ask("claim_all", *clones)
    assert taken["count"] == bench.sizes.claims
    return f"{taken['rate']:.1f}", f"{taken['worst']:.1f}"
