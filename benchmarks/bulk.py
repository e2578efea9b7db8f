"""Work on a whole store: import, rebuild and verify."""

import shutil
from collections.abc import Callable
from pathlib import Path

from benchmarks.bench import Bench, against, new_name
from benchmarks.timing import BD, Sample, interleaved, run


def importing(bench: Bench) -> None:
    sizes = bench.sizes
    columns = ("Beads", "s", "µs a bead", "Peak MB", "Log / JSONL (target 1.5)")
    bench.heading("Import", *columns)
    for beads in (sizes.medium, sizes.large, sizes.huge):
        log = bench.store(beads) / ".beads" / "log"
        if taken := bench.imports.get(beads):
            size = (
                sum(f.stat().st_size for f in log.rglob("*.seg"))
                / bench.export(beads).stat().st_size
            )
            cost = f"{taken.seconds / beads * 1e6:.0f}"
            bench.row(
                f"{beads:,}",
                f"{taken.seconds:.1f}",
                cost,
                f"{taken.peak_mb:.0f}",
                against(size, 1.5),
            )
    if bench.peer:
        export = bench.export(sizes.medium)

        def importer(bd: str) -> Callable[[int], Sample]:
            return lambda turn: run([bd, "import", export], bench.project(new_name("import"), bd))

        rivals = {"ours": importer(BD), "peer": importer(bench.peer)}
        ours, theirs = (s.seconds for s in interleaved(rivals, sizes.long_rounds).values())
        bench.heading(f"Import of {sizes.medium:,} beads", "s", "Peer's s", "Ratio (target 0.1)")
        bench.row(f"{ours:.1f}", f"{theirs:.1f}", against(ours / theirs, 0.1))


def rebuilding(bench: Bench) -> None:
    sizes = bench.sizes
    churned = bench.churned(sizes.medium, sizes.large * 4)
    stores = {
        f"{sizes.large:,} imported beads": bench.store(sizes.large),
        f"{sizes.medium:,} beads and {sizes.large * 4:,} edits": churned,
    }
    columns = ("Decode s", "Rebuild s", "x decode (target 6)", "Verify s", "x rebuild (target 1.5)")
    bench.heading("Rebuild with no cache, and verify", "Store", *columns)
    for name, project in stores.items():
        decode, rebuild, verify = _whole_store_seconds(bench, project)
        figures = (f"{decode:.2f}", f"{rebuild:.1f}", against(rebuild / decode, 6))
        bench.row(name, *figures, f"{verify:.1f}", against(verify / rebuild, 1.5))
    taken = _rebuild(bench.store(sizes.huge))
    bench.heading(f"Rebuild of {sizes.huge:,} beads", "s", "Peak MB (target 2,048)")
    bench.row(f"{taken.seconds:.0f}", f"{taken.peak_mb:.0f}")


def _whole_store_seconds(bench: Bench, project: Path) -> list[float]:
    rivals = {
        "decode": lambda turn: Sample(bench.ask("decode", project), 0),
        "rebuild": lambda turn: _rebuild(project),
        "verify": lambda turn: run([BD, "verify"], project),
    }
    return [sample.seconds for sample in interleaved(rivals, bench.sizes.long_rounds).values()]


def _rebuild(project: Path) -> Sample:
    shutil.rmtree(project / ".beads" / "cache")
    return run([BD, "ready", "-n", "1"], project)
