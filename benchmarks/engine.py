"""The engine and the tracker against the `eventsourcing` library."""

import json
import sys
from statistics import median

from benchmarks.bench import Bench
from benchmarks.timing import ROOT, run

ROUNDS = 7
SINGLY, BATCHED, REPLAYED = range(3)
ROWS = (
    ("`eventstore`, a thousand to a commit", "Engine", BATCHED, 1.0),
    ("`eventstore`, replay", "Engine", REPLAYED, 1.0),
    ("`tracker.create`, singly", "Tracker", SINGLY, 0.5),
    ("`tracker.create`, by the thousand", "Tracker", BATCHED, 0.5),
    ("the tracker's rebuild", "Tracker", REPLAYED, 0.5),
)


def engine(bench: Bench) -> None:
    sizes = bench.sizes

    def rates(rival: str) -> list[float]:
        counts = (str(sizes.writes), str(2 * sizes.medium // 1000))
        command = [sys.executable, "-m", "benchmarks.engine_rivals", rival, bench.folder, *counts]
        return list(json.loads(run(command, ROOT).output))

    rounds = [
        {rival: rates(rival) for rival in ("Library", "Engine", "Tracker")}
        for _ in range(min(ROUNDS, sizes.rounds))
    ]
    bench.heading("Against eventsourcing", "Work", "Events/s", "Its events/s", "Ratio", "Target")
    for name, rival, work, target in ROWS:
        ours, theirs = ([each[who][work] for each in rounds] for who in (rival, "Library"))
        ratio = median(a / b for a, b in zip(ours, theirs, strict=True))
        verdict = f"{ratio:.2f}" + ("" if ratio >= target else " (under)")
        bench.row(name, f"{median(ours):,.0f}", f"{median(theirs):,.0f}", verdict, target)
