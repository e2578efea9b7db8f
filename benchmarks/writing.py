"""Many writes: in a row, through the API, and at once."""

import statistics

from benchmarks.bench import Bench
from benchmarks.timing import BD, run

WRITERS = 32


def writing(bench: Bench) -> None:
    sizes = bench.sizes
    project = bench.store(sizes.large)
    times = sorted(run([BD, "create", f"Write {n}"], project).ms for n in range(sizes.writes))
    median = statistics.median(times)
    bench.heading(f"Writes at {sizes.large:,} beads", "Measure", "Result")
    bench.row(f"median of {sizes.writes:,} consecutive `bd create`", f"{median:.0f} ms")
    bench.row("their mean", f"{statistics.mean(times):.0f} ms")
    bench.row("slowest of them", f"{times[-1]:.0f} ms, {times[-1] / median:.2f} x the median")
    rates = bench.ask("api_rates", project)
    bench.row("Python API, one event a transaction", f"{rates['single']:,.0f} events/s")
    bench.row("Python API, 1,000 events a transaction", f"{rates['batched']:,.0f} events/s")
    crowd = bench.ask("contend", project, WRITERS, max(1, sizes.writes // 20))
    bench.row(f"{WRITERS} processes writing through the API", f"{crowd['rate']:,.0f} events/s")
    bench.row("their worst wait", f"{crowd['worst'] * 1000:.0f} ms")
