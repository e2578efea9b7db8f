"""Peak memory of the work that goes through a whole store. Each job is run once."""

import shutil
from collections.abc import Iterator

from benchmarks.bench import Bench, against, new_name
from benchmarks.timing import BD, Sample, run

LARGE_MB, HUGE_MB = 300, 1536


def memory(bench: Bench) -> None:
    for beads, most_mb in ((bench.sizes.large, LARGE_MB), (bench.sizes.huge, HUGE_MB)):
        title = f"Whole-store work at {beads:,} beads"
        bench.heading(title, "Job", "s", f"Peak MB (target {most_mb:,})")
        for name, taken in _jobs(bench, beads):
            bench.row(name, f"{taken.seconds:.1f}", against(taken.peak_mb, most_mb, 0))


def _jobs(bench: Bench, beads: int) -> Iterator[tuple[str, Sample]]:
    """A peak is that of the largest process, which in a sync may be git."""
    store = bench.store(beads)
    yield "`import`", bench.imports.get(beads) or _import_again(bench, beads)
    run([BD, "count"], store)  # A kept store may have the cache of other code.
    yield "`verify`", run([BD, "verify"], store)
    yield "`doctor`", run([BD, "doctor"], store)
    bundle = bench.folder / new_name("bundle")
    yield "`bundle create`", run([BD, "bundle", "create", bundle], store)
    bundle.unlink()
    remote, clone = bench.folder / new_name("remote"), bench.project(new_name("clone"))
    run(["git", "init", "-q", "--bare", remote], bench.folder)
    yield "first `sync`, sending", run([BD, "sync", "--remote", remote], store)
    yield "first `sync`, receiving", run([BD, "sync", "--remote", remote], clone)
    for folder in (remote, clone):
        shutil.rmtree(folder)


def _import_again(bench: Bench, beads: int) -> Sample:
    """The store was kept from an earlier run."""
    project = bench.project(new_name("import"))
    taken = run([BD, "import", bench.export(beads)], project)
    shutil.rmtree(project)
    return taken
