"""Wisps that come and go: what they leave behind in a store."""

import json
import shutil
import sys
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.timing import BD, ROOT, interleaved, run

MOLECULE_BEADS = 100
COMMANDS = ("ready -n 10", "list -n 50", "status", "create Benchmark")


def purging(bench: Bench) -> None:
    count, stores = bench.sizes.large, {}
    for name in ("untouched", "purged"):
        stores[name] = shutil.copytree(bench.store(bench.sizes.small), bench.folder / name)
    project = stores["purged"]
    synced, before = _synced_log(project), _kilobytes(project)
    run([sys.executable, "-m", "benchmarks.wisps", project, str(count)], ROOT)
    full = _kilobytes(project)
    purge = run([BD, "purge", "--force", "--json"], project)
    assert json.loads(purge.output)["purged_count"] == count
    bench.heading(f"Creating and purging {count:,} wisps", "", "Before", "After")
    bench.row(f".beads, KB ({full:,} in between)", f"{before:,}", f"{_kilobytes(project):,}")
    bench.row("synced log", "", "the same" if _synced_log(project) == synced else "CHANGED")
    bench.row("the purge", "", f"{purge.seconds:.1f} s, {purge.peak_mb:.0f} MB")
    for words in COMMANDS:
        command = [BD, *words.split(), "--json"]
        rivals = {name: lambda n, c=command, s=store: run(c, s) for name, store in stores.items()}
        taken = interleaved(rivals, bench.sizes.rounds)
        bench.row(f"`{words}`, ms", *(f"{sample.ms:.0f}" for sample in taken.values()))
    for store in stores.values():
        shutil.rmtree(store)


def _synced_log(project: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in (project / ".beads/log/tracker").iterdir()}


def _kilobytes(project: Path) -> int:
    files = (path for path in (project / ".beads").rglob("*") if path.is_file())
    return sum(path.stat().st_size for path in files) // 1000


def _pour_and_close(project: Path, count: int) -> None:
    from beadlog.projections import Workspace
    from beadlog.projections.tracker.events import Closed
    from beadlog.projections.tracker.rules.editing import change

    formula = project / "patrol.formula.json"
    body = [{"id": "look", "title": "Look at {n}"}]
    loop = {"count": MOLECULE_BEADS - 1, "var": "n", "body": body}
    steps = [{"id": "round", "title": "Round", "loop": loop}]
    formula.write_text(json.dumps({"formula": "patrol", "steps": steps}))
    with Workspace.open(project) as workspace:
        for _ in range(count // MOLECULE_BEADS):
            ids = workspace.workflows.molecules.wisp(str(formula))["id_mapping"].values()
            workspace.tracker.write(
                lambda s, ids=ids: s.emit([change(s.board.find(id), Closed()) for id in ids])
            )


if __name__ == "__main__":
    _pour_and_close(Path(sys.argv[1]), int(sys.argv[2]))
