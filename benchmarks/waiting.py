"""How long another agent's writes wait during a large import, a first sync or a repair."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.bench import Bench, against, new_name
from benchmarks.memory import damage
from benchmarks.timing import BD, Sample, run
from tests.postgres import Postgres, find_programs

_PAUSE_S = 0.3


class Writes(NamedTuple):
    seconds: list[float]
    """Of each write that was begun while the job ran."""
    next_s: float
    """Of one more, after it."""


def waiting(bench: Bench) -> None:
    beads, export = bench.sizes.large, bench.export(bench.sizes.large)
    columns = ("Job", "Its s", "Peak MB", "Writes", "Worst s", "Share of the job (target 0.25)")
    bench.heading(f"Another agent's `bd create` during a job of {beads:,} beads", *columns)

    source = bench.project(new_name("waiting"))
    job, (writes,) = _beside(["import", export], source, source)
    _row(bench, "import", job, writes.seconds)

    fresh = bench.project(new_name("waiting"))
    bench.share(f"{source.name}.git", source, fresh)
    run([BD, "sync"], source)
    job, (writes,) = _beside(["sync"], fresh, fresh)
    _row(bench, "first sync", job, writes.seconds)

    damage(fresh)
    job, (writes,) = _beside(["doctor", "--fix"], fresh, fresh)
    _row(bench, "`doctor --fix` of a damaged log", job, writes.seconds)

    if not find_programs():
        bench.row("import in server mode", "not installed", "", "", "", "")
        return
    with Postgres() as server:
        url, clones = server.url(), [bench.project(new_name("waiting")) for _ in range(2)]
        for clone in clones:
            run([BD, "server", "use", url], clone)
        job, (here, there) = _beside(["import", export], clones[0], *clones)
    _row(bench, "import in server mode, agent in the same clone", job, here.seconds)
    # One write of each other clone has to fetch and fold the import, whenever that write comes.
    *others, fetching = sorted([*there.seconds, there.next_s])
    _row(bench, "the same, agent in another clone: the write that fetches it", job, [fetching])
    _row(bench, "the same, that agent's other writes", job, others)


def _beside(
    arguments: list[str | Path], project: Path, *writers: Path
) -> tuple[Sample, list[Writes]]:
    with ThreadPoolExecutor(1 + len(writers)) as pool:
        job = pool.submit(run, [BD, *arguments], project)
        writing = [pool.submit(_write_during, job, clone) for clone in writers]
        return job.result(), [each.result() for each in writing]


def _write_during(job: Future[Sample], clone: Path) -> Writes:
    seconds = []
    while not job.done():
        seconds.append(run([BD, "create", "Meanwhile"], clone).seconds)
        time.sleep(_PAUSE_S)
    return Writes(seconds, run([BD, "create", "Afterwards"], clone).seconds)


def _row(bench: Bench, name: str, job: Sample, seconds: list[float]) -> None:
    worst = max(seconds)
    figures = (f"{job.seconds:.1f}", f"{job.peak_mb:.0f}", len(seconds), f"{worst:.2f}")
    bench.row(name, *figures, against(worst / job.seconds, 0.25))
