"""Everyday commands: against the floor, across sizes, and against another bd."""

from collections.abc import Callable
from math import inf
from pathlib import Path
from statistics import geometric_mean

from benchmarks.bench import Bench, against, new_name
from benchmarks.generator import LABELS, PEOPLE, RARE_WORD, issue_id
from benchmarks.timing import BD, FLOOR, Sample, interleaved, job, run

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
Rivals = dict[str, Callable[[int], Sample]]


def timed(bench: Bench, project: Path, commands: dict[str, str], bd: str = BD) -> Rivals:
    probes = bench.probes(project, bench.sizes.rounds + 1, bd)
    if "bookbag verdict" in commands:
        job("submit_some", project)
        run([bd, "bookbag", "submit", "judged", "--output", probes[0]], project)

    def measure(words: str) -> Callable[[int], Sample]:
        return lambda n: run([bd, *words.format(probes[n], turn=n).split(), "--json"], project)

    return {name: measure(words) for name, words in commands.items()}


def compare(bench: Bench, by_store: dict[str, Rivals]) -> dict[str, Sample]:
    """Keyed `store/command`, with the same command on each store side by side in time."""
    rivals: Rivals = {"floor": lambda turn: run(FLOOR, bench.folder)}
    for command in next(iter(by_store.values())):
        rivals |= {f"{store}/{command}": each[command] for store, each in by_store.items()}
    return interleaved(rivals, bench.sizes.rounds)


def everyday(bench: Bench) -> None:
    beads = bench.sizes.large
    narrowing = {
        "search": f"search {RARE_WORD}",
        "list --label -n 50": f"list --label {LABELS[0]} -n 50",
        "list --label": f"list --label {LABELS[0]}",
        "list --assignee": f"list --assignee {PEOPLE[0]}",
        "blocked --parent": f"blocked --parent {bench.epic(bench.store(beads), EPIC_CHILDREN)}",
    }
    taken = compare(bench, {"": timed(bench, bench.store(beads), FIRST_SIX | narrowing)})
    floor = taken["floor"]
    bench.heading(f"At {beads:,} beads", "Command", "ms", "x floor", "Target", "Peak MB")
    bench.row("the floor", f"{floor.ms:.0f}", "1.00", "", "")
    for name in FIRST_SIX | narrowing:
        sample, limit = taken[f"/{name}"], 1.2 if name in FIRST_SIX else 3
        ratio = against(sample.over(floor), limit)
        peak = against(sample.peak_mb, MOST_MB if name in FIRST_SIX else inf, decimals=0)
        bench.row(f"`{name}`", f"{sample.ms:.0f}", ratio, limit, peak)


def scaling(bench: Bench) -> None:
    sizes = bench.sizes
    counts = (sizes.small, sizes.medium, sizes.large, sizes.huge)
    stores = {f"{beads:,} beads": bench.store(beads) for beads in counts}
    stores[f"{sizes.huge:,} events"] = bench.churned(sizes.small, sizes.huge)
    crowded = stores[f"{sizes.writers:,} writers"] = bench.store(sizes.small, new_name("crowd"))
    job("crowd", crowded, sizes.small, sizes.writers)
    # This write names every writer's newest event, so that no later one has to.
    first_write = run([BD, "create", "First", "--json"], crowded)
    commands = FIRST_SIX | OTHERS
    taken = compare(bench, {name: timed(bench, path, commands) for name, path in stores.items()})
    smallest, *larger = stores
    title = f"As a multiple of the time at {smallest} (target 1.15)"
    bench.heading(title, "Command", f"ms at {smallest}", *larger)
    for name in commands:
        base = taken[f"{smallest}/{name}"]
        ratios = (against(taken[f"{store}/{name}"].over(base), 1.15) for store in larger)
        bench.row(f"`{name}`", f"{base.ms:.0f}", *ratios)
    once = f"{first_write.seconds / taken[f'{smallest}/create'].seconds:.2f}"
    bench.row("the first `create` after them, once", *[""] * len(larger), once)
    floor = taken["floor"]
    for name in FIRST_SIX:
        bench.curves[name] = {n: taken[f"{n:,} beads/{name}"].over(floor) for n in counts}


def peer(bench: Bench) -> None:
    if bench.peer is None:
        return
    beads = bench.sizes.medium
    ours = timed(bench, bench.store(beads), FIRST_SIX)
    theirs = timed(bench, bench.store(beads, "peer", bench.peer), FIRST_SIX, bench.peer)
    taken = compare(bench, {"ours": ours, "peer": theirs})
    bench.heading(f"Against the peer at {beads:,} beads", "Command", "ms", "Peer's ms", "Ratio")
    ratios = []
    for name in FIRST_SIX:
        own, other = taken[f"ours/{name}"], taken[f"peer/{name}"]
        ratios.append(own.over(other))
        bench.row(f"`{name}`", f"{own.ms:.0f}", f"{other.ms:.0f}", f"{ratios[-1]:.2f}")
    bench.row("geometric mean (target 0.9)", "", "", against(geometric_mean(ratios), 0.9))
