"""Everyday commands: against the floor, across sizes, and against another bd."""

from collections.abc import Callable
from itertools import chain
from math import inf
from pathlib import Path
from statistics import geometric_mean

from benchmarks.bench import Bench, against, new_name
from benchmarks.generator import LABELS, PEOPLE, RARE_WORD, issue_id
from benchmarks.timing import BD, FLOOR, Sample, interleaved, job, run
from benchmarks.warm import Ways, warm_and_cold

# `{}` is a new open bead each round, the same one for all the commands of that round.
FIRST_SIX = {
    "ready -n 10": "ready -n 10",
    "show": f"show {issue_id(700)}",
    "create": "create Benchmark",
    "update --claim": "update {} --claim",
    "close": "close {}",
    "list -n 50": "list -n 50",
}
OTHERS = {
    "ready --claim": "ready --claim",
    "status": "status",
    "prime": "prime",
    "bookbag verdict": "bookbag verdict judged --judge cto --verdict PASS --score {turn}",
    "history": "history {}",
    "history of an old bead": f"history {issue_id(700)}",
    "ready -n 10 --label": f"ready -n 10 --label {LABELS[0]}",
}
EPIC_CHILDREN = 200
MOST_MB = 60
WARM_OVER_FLOOR = 2.2
OVER_PEER = {"warm": 0.45, "cold": 1.0}
Rivals = dict[str, Callable[[int], Sample]]


class Match:
    """Commands that take turns. Each figure is keyed `store/way/command`."""

    def __init__(self, bench: Bench, commands: dict[str, str]) -> None:
        self._bench, self._commands = bench, commands
        self._stores: dict[str, tuple[Path, str, list[str]]] = {}
        self.ways: list[str] = []

    def add(self, name: str, project: Path, bd: str = BD) -> None:
        probes = self._bench.probes(project, 2 * (self._bench.sizes.rounds + 1), bd)
        if "bookbag verdict" in self._commands:
            job("submit_some", project)
            run([bd, "bookbag", "submit", "judged", "--output", probes[0]], project)
        self._stores[name] = project, bd, probes

    def play(self) -> dict[str, Sample]:
        """The same command runs on each store, and in each way, side by side in time."""
        rivals: Rivals = {"floor": lambda turn: run(FLOOR, self._bench.folder)}
        with warm_and_cold(self._bench.folder) as ways:
            self.ways = ways.names
            for command, words in self._commands.items():
                for store, (_, bd, _) in self._stores.items():
                    for way in ways.names if bd == BD else ["cold"]:
                        rivals[f"{store}/{way}/{command}"] = self._rival(ways, way, store, words)
            return interleaved(rivals, self._bench.sizes.rounds)

    def _rival(self, ways: Ways, way: str, store: str, words: str) -> Callable[[int], Sample]:
        project, bd, probes = self._stores[store]

        def measure(turn: int) -> Sample:
            own = 2 * turn + (way == "warm")  # Or the second way would find nothing to change.
            arguments = words.format(probes[own], turn=own % 100).split()
            return ways.run(way, [bd, *arguments, "--json"], project)

        return measure


def everyday(bench: Bench) -> None:
    beads = bench.sizes.large
    narrowing = {
        "search": f"search {RARE_WORD}",
        "list --label -n 50": f"list --label {LABELS[0]} -n 50",
        "list --label": f"list --label {LABELS[0]}",
        "list --assignee": f"list --assignee {PEOPLE[0]}",
        "blocked --parent": f"blocked --parent {bench.epic(bench.store(beads), EPIC_CHILDREN)}",
    }
    match = Match(bench, FIRST_SIX | narrowing)
    match.add("", bench.store(beads))
    taken = match.play()
    floor = taken["floor"]
    title = f"At {beads:,} beads (target for the first six: warm {WARM_OVER_FLOOR} x the floor)"
    bench.heading(title, "Command", *_columns(match, "ms", "x floor"), "Cold peak MB")
    bench.row("the floor", *[f"{floor.ms:.0f}", "1.00"] * len(match.ways), "")
    for name in FIRST_SIX | narrowing:
        cells = []
        for way in match.ways:
            sample = taken[f"/{way}/{name}"]
            limit = WARM_OVER_FLOOR if way == "warm" and name in FIRST_SIX else inf
            cells += [f"{sample.ms:.0f}", against(sample.over(floor), limit)]
        peak_mb = taken[f"/cold/{name}"].peak_mb
        peak = against(peak_mb, MOST_MB if name in FIRST_SIX else inf, decimals=0)
        bench.row(f"`{name}`", *cells, peak)


def scaling(bench: Bench) -> None:
    sizes = bench.sizes
    counts = (sizes.small, sizes.medium, sizes.large, sizes.huge)
    stores = {f"{beads:,} beads": bench.store(beads) for beads in counts}
    stores[f"{sizes.huge:,} events"] = bench.churned(sizes.small, sizes.huge)
    crowded = stores[f"{sizes.writers:,} writers"] = bench.store(sizes.small, new_name("crowd"))
    job("crowd", crowded, sizes.small, sizes.writers)
    # This write names every writer's newest event, so that no later one has to.
    first_write = run([BD, "create", "First", "--json"], crowded)
    match = Match(bench, FIRST_SIX | OTHERS)
    for name, path in stores.items():
        match.add(name, path)
    taken = match.play()
    smallest, *larger = stores
    title = f"As a multiple of the time at {smallest} (target 1.15): {' / '.join(match.ways)}"
    bench.heading(title, "Command", f"ms at {smallest}", *larger)
    for name in FIRST_SIX | OTHERS:
        bases = {way: taken[f"{smallest}/{way}/{name}"] for way in match.ways}
        ratios = (
            " / ".join(against(taken[f"{store}/{w}/{name}"].over(bases[w]), 1.15) for w in bases)
            for store in larger
        )
        bench.row(f"`{name}`", " / ".join(f"{base.ms:.0f}" for base in bases.values()), *ratios)
    once = f"{first_write.seconds / taken[f'{smallest}/cold/create'].seconds:.2f}"
    bench.row("the first `create` after them, once, cold", *[""] * len(larger), once)
    for way in match.ways:
        bench.curves[way] = {
            name: {n: taken[f"{n:,} beads/{way}/{name}"].over(taken["floor"]) for n in counts}
            for name in FIRST_SIX
        }


def peer(bench: Bench) -> None:
    if bench.peer is None:
        return
    beads = bench.sizes.medium
    match = Match(bench, FIRST_SIX)
    match.add("ours", bench.store(beads))
    match.add("peer", bench.store(beads, "peer", bench.peer), bench.peer)
    taken = match.play()
    floor = taken["floor"]
    title = f"Against the peer at {beads:,} beads, where the floor takes {floor.ms:.0f} ms"
    bench.heading(title, "Command", "Peer's ms", *_columns(match, "ms", "x floor", "x peer"))
    ratios: dict[str, list[float]] = {way: [] for way in match.ways}
    for name in FIRST_SIX:
        other, cells = taken[f"peer/cold/{name}"], []
        for way in match.ways:
            own = taken[f"ours/{way}/{name}"]
            ratios[way].append(own.over(other))
            over_floor = against(own.over(floor), WARM_OVER_FLOOR if way == "warm" else inf)
            cells += [f"{own.ms:.0f}", over_floor, f"{ratios[way][-1]:.2f}"]
        bench.row(f"`{name}`", f"{other.ms:.0f}", *cells)
    targets = ", ".join(f"{way} {OVER_PEER[way]}" for way in match.ways)
    means = (("", "", against(geometric_mean(ratios[way]), OVER_PEER[way])) for way in match.ways)
    bench.row(f"geometric mean (targets: {targets})", "", *chain.from_iterable(means))


def _columns(match: Match, *figures: str) -> list[str]:
    return [f"{way.capitalize()} {figure}" for way in match.ways for figure in figures]
