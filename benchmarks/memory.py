"""Peak memory of the work that goes through a whole store. Each job is run once."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench, against, new_name
from benchmarks.timing import BD, Sample, job, run

LARGE_MB, HUGE_MB = 300, 1536
RECORD_SHARE = 4
"""A judged record is four events, so one in four beads makes as many events as an import."""


def memory(bench: Bench) -> None:
    for beads, most_mb in ((bench.sizes.large, LARGE_MB), (bench.sizes.huge, HUGE_MB)):
        title = f"Whole-store work at {beads:,} beads"
        bench.heading(title, "Job", "s", f"Peak MB (target {most_mb:,})")
        for name, taken in _jobs(bench, beads):
            bench.row(name, f"{taken.seconds:.1f}", against(taken.peak_mb, most_mb, 0))


def _jobs(bench: Bench, beads: int) -> Iterator[tuple[str, Sample]]:
    """A peak is that of the largest process, which in a sync may be git."""
    store = bench.store(beads)
    yield (
        "`import`",
        bench.imports.get(beads) or _in_new_project(bench, "import", bench.export(beads)),
    )
    run([BD, "count"], store)  # A kept store may have the cache of other code.
    yield "`verify`", run([BD, "verify"], store)
    yield "`doctor`", run([BD, "doctor"], store)
    yield "`verify --at`", run([BD, "verify", "--at", "HEAD"], store)
    yield "`anchor`", run([BD, "anchor"], store)
    bundle = bench.folder / new_name("bundle")
    yield "`bundle create`", run([BD, "bundle", "create", bundle], store)
    bundle.unlink()
    remote, clone = bench.folder / new_name("remote"), bench.project(new_name("clone"))
    run(["git", "init", "-q", "--bare", remote], bench.folder)
    yield "first `sync`, sending", run([BD, "sync", "--remote", remote], store)
    yield "first `sync`, receiving", run([BD, "sync", "--remote", remote], clone)
    damage(clone)
    yield "`doctor --fix`, from a remote", run([BD, "doctor", "--fix", "--from", remote], clone)
    for folder in (remote, clone):
        shutil.rmtree(folder)
    job("array", bench.export(beads), array := bench.folder / new_name("array"))
    yield "`import` of a JSON array", _in_new_project(bench, "import", array)
    array.unlink()
    job("bookbag_folder", records := bench.folder / new_name("records"), beads // RECORD_SHARE)
    yield "`bookbag import`", _in_new_project(bench, "bookbag", "import", records)
    shutil.rmtree(records)


def damage(project: Path) -> None:
    largest = max(project.glob(".beads/log/tracker/*.seg"), key=os.path.getsize)
    with largest.open("r+b") as segment:
        segment.seek(largest.stat().st_size // 2)
        segment.write(bytes(100))


def _in_new_project(bench: Bench, *arguments: str | Path) -> Sample:
    project = bench.project(new_name("import"))
    taken = run([BD, *arguments], project)
    shutil.rmtree(project)
    return taken
