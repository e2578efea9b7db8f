"""Sync after a long life, and the merge of a clone that was offline."""

import os
import shutil
import statistics
from collections.abc import Callable

from benchmarks.bench import Bench, against, new_name
from benchmarks.timing import BD, Sample, interleaved, run


def syncing(bench: Bench) -> None:
    sizes = bench.sizes
    here, there = bench.long_synced()

    def sync(turn: int) -> Sample:
        run([BD, "create", "From there"], there)
        run([BD, "sync"], there)
        run([BD, "create", "From here"], here)
        return run([BD, "sync"], here)

    rivals = {"start": lambda _: run([BD, "version"], here), "git": _plain_git(bench), "sync": sync}
    start, git, ours = interleaved(rivals, sizes.rounds).values()
    title = f"Sync of one event each way, at {sizes.large:,} beads, after {sizes.syncs:,} syncs"
    bench.heading(
        title, "ms", "`bd version` ms", "Fetch and push ms", "x (that + 2 x those) (target 1)"
    )
    ratio = against(ours.seconds / (start.seconds + 2 * git.seconds), 1)
    bench.row(f"{ours.ms:.0f}", f"{start.ms:.0f}", f"{git.ms:.0f}", ratio)


def merging(bench: Bench) -> None:
    bench.heading("Merging 1,000 old, concurrent events", "Beads", "ms", "x the smallest store")
    times: dict[int, list[float]] = {bench.sizes.small: [], bench.sizes.large: []}
    for _ in range(bench.sizes.long_rounds):
        for beads, taken in times.items():
            copies = [bench.folder / name for name in ("merge-here", "merge-offline")]
            for copy in copies:
                shutil.copytree(bench.store(beads), copy)
            os.sync()
            taken.append(bench.ask("merge", *copies))
            for copy in copies:
                shutil.rmtree(copy)
    for beads, taken in times.items():
        median = statistics.median(taken)
        ratio = median / statistics.median(times[bench.sizes.small])
        bench.row(f"{beads:,}", f"{median * 1000:.0f}", f"{ratio:.2f}")


def _plain_git(bench: Bench) -> Callable[[int], Sample]:
    name = new_name("plain")
    here, there = bench.repository(f"{name}-here"), bench.repository(f"{name}-there")
    bench.share(f"{name}.git", here, there)

    def measure(turn: int) -> Sample:
        for clone in (there, here):
            (clone / "file").write_text(f"{clone.name} {turn}\n" * 20)
            run(["git", "add", "file"], clone)
            run(["git", "commit", "-qm", "Change the file"], clone)
        run(["git", "push", "-q", "origin", "HEAD:refs/heads/there"], there)
        fetch = run(["git", "fetch", "-q", "origin"], here)
        push = run(["git", "push", "-q", "origin", "HEAD:refs/heads/here"], here)
        return Sample(fetch.seconds + push.seconds, 0)

    return measure
