"""One run: its sizes, the stores that it has built, and the figures so far."""

import json
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.generator import PREFIX
from benchmarks.timing import BD, Sample, job, run


@dataclass(frozen=True)
class Sizes:
    small: int = 1_000
    medium: int = 10_000
    large: int = 100_000
    huge: int = 1_000_000
    writers: int = 10_000
    syncs: int = 5_000
    writes: int = 1_000
    claims: int = 200
    requests: int = 100_000
    rounds: int = 61
    long_rounds: int = 3
    """For work that takes seconds."""


QUICK = Sizes(
    medium=2_000,
    large=4_000,
    huge=8_000,
    writers=100,
    syncs=20,
    writes=20,
    claims=8,
    requests=1_000,
    rounds=3,
    long_rounds=1,
)


@dataclass
class Bench:
    folder: Path
    sizes: Sizes
    peer: str | None
    imports: dict[int, Sample] = field(default_factory=dict)
    curves: dict[str, dict[str, dict[int, float]]] = field(default_factory=dict)
    """For the plot: warm and cold, each command's time at each size, as a multiple of the floor."""

    def heading(self, title: str, *columns: str) -> None:
        print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)

    def row(self, *cells: object) -> None:
        print(f"| {' | '.join(map(str, cells))} |", flush=True)

    def ask(self, name: str, *arguments: object) -> Any:
        return json.loads(job(name, *arguments).output)

    def export(self, beads: int) -> Path:
        path = self.folder / f"export-{beads}.jsonl"
        if not path.exists():
            job("export", path, beads)
        return path

    def repository(self, name: str) -> Path:
        subprocess.run(["git", "init", "-q", name], cwd=self.folder, check=True)
        return self.folder / name

    def project(self, name: str, bd: str = BD) -> Path:
        project = self.repository(name)
        run([bd, "init", "--prefix", PREFIX, "--skip-hooks", "--skip-agents", "-q"], project)
        return project

    def share(self, remote: str, *clones: Path) -> None:
        """Give the clones a new bare repository as their origin."""
        run(["git", "init", "-q", "--bare", remote], self.folder)
        for clone in clones:
            run(["git", "remote", "add", "origin", self.folder / remote], clone)

    def store(self, beads: int, name: str = "", bd: str = BD) -> Path:
        """A project into which an export of that size was imported; built once in a folder."""
        project = self.folder / (name or f"beads-{beads}")
        if not project.exists():
            export = self.export(beads)
            taken = run([bd, "import", export], self.project(project.name, bd))
            if not name:
                self.imports[beads] = taken
        return project

    def churned(self, beads: int, edits: int) -> Path:
        project = self.folder / f"beads-{beads}-churn-{edits}"
        if not project.exists():
            job("churn", self.store(beads, project.name), beads, edits)
        return project

    def long_synced(self) -> tuple[Path, Path]:
        """Two clones of a large store, whose remote has taken many syncs."""
        here, there = self.folder / "sync-here", self.folder / "sync-there"
        if not here.exists():
            self.share(
                "sync.git", self.store(self.sizes.large, here.name), self.project(there.name)
            )
            job("sync_often", here, self.sizes.syncs)
            run([BD, "sync"], there)
        return here, there

    def prepare(self) -> None:
        """Build what takes long and is not timed."""
        sizes = self.sizes
        self.export(sizes.huge)
        self.long_synced()
        self.churned(sizes.small, sizes.huge)
        self.churned(sizes.medium, sizes.large * 4)

    def probes(self, project: Path, count: int, bd: str = BD) -> list[str]:
        """New open beads, for commands that can be timed only once on each."""
        ids = [f"{PREFIX}-probe{os.urandom(5).hex()}" for _ in range(count)]
        self._add(project, [{"id": each} for each in ids], bd)
        return ids

    def epic(self, project: Path, children: int) -> str:
        """A new epic, in which every second child waits for the one before it."""
        root = f"{PREFIX}-epic{os.urandom(5).hex()}"
        records: list[dict[str, Any]] = [{"id": root, "issue_type": "epic"}]
        for number in range(children):
            targets = {root: "parent-child"} | ({records[-1]["id"]: "blocks"} if number % 2 else {})
            edges = [{"depends_on_id": target, "type": kind} for target, kind in targets.items()]
            records.append({"id": f"{root}.{number + 1}", "dependencies": edges})
        self._add(project, records, BD)
        return root

    def _add(self, project: Path, records: list[dict[str, Any]], bd: str) -> None:
        stamps = dict.fromkeys(("created_at", "updated_at"), "2026-10-01T00:00:00Z")
        usual = {"title": "Probe", "status": "open", "priority": 4, "issue_type": "task", **stamps}
        path = self.folder / "probes.jsonl"
        path.write_text("".join(json.dumps(usual | record) + "\n" for record in records))
        run([bd, "import", path], project)


def new_name(kind: str) -> str:
    """For a folder that a later run with `--keep` must not reuse."""
    return f"{kind}-{os.urandom(4).hex()}"


def against(figure: float, limit: float, decimals: int = 2) -> str:
    return f"{figure:.{decimals}f}" + ("" if figure <= limit else " (over)")
