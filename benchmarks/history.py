"""The end of a long history against `show`, and the memory that reading all of it takes."""

import json
import os
import shutil
import time
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, against, new_name
from benchmarks.generator import issue_id
from benchmarks.timing import BD, Sample, interleaved, job, run

LIMIT = 2.0
AN_HOURS_COMMANDS = 200


def reading(bench: Bench) -> None:
    beads = bench.sizes.large
    here, there = bench.folder / new_name("history"), bench.project(new_name("history"))
    shutil.copytree(bench.store(beads), here)
    bench.share(f"{here.name}.git", here, there)
    title = f"The end of history at {beads:,} beads, x `show` (at most {LIMIT:g})"
    bench.heading(title, "", "`show` ms", "`log -n 20`", "`events tail`", "`diff`", "`ready --at`")
    _compare(bench, "just after the import", here)
    _sync(here, there)
    _compare(bench, "in a clone that got it by sync", there)
    time.sleep(1)
    then = datetime.now(UTC).isoformat(timespec="seconds")
    job("work_singly", here, AN_HOURS_COMMANDS)
    _sync(here, there)
    _compare(bench, f"{AN_HOURS_COMMANDS} commands later", here, then)
    _compare(bench, "in the clone that got those by sync", there, then)

    middle = _row(here, beads // 2)["hash"]
    bench.heading(f"All of history at {beads:,} beads", "", "s", "Peak MB")
    for name, words in {
        "`ready --at`, half way back": ("ready", "--at", str(middle)),
        "`log --json`": ("log", "--json"),
        "`report`": ("report", "-o", os.devnull),
    }.items():
        taken = run([BD, *words], here)
        bench.row(name, f"{taken.seconds:.1f}", f"{taken.peak_mb:.0f}")
    for folder in (here, there, f"{here}.git"):
        shutil.rmtree(folder)


def _compare(bench: Bench, name: str, project: Path, then: str = "") -> None:
    """Without `then`, the last command is the import, whose `diff` lists every bead."""

    def bd(words: tuple[str, ...], turn: int) -> Sample:
        return run([BD, *words, "--json"], project)

    head = json.loads(bd(("events", "prune"), 0).output)["head"]
    commands = [
        ("show", issue_id(bench.sizes.large // 2)),
        ("log", "-n", "20"),
        ("events", "tail", "--since", str(head - 20)),
        *([("diff", "HEAD~1"), ("ready", "--at", then)] if then else []),
    ]
    rivals = {words[0]: partial(bd, words) for words in commands}
    show, *others = interleaved(rivals, bench.sizes.rounds // 3).values()
    ratios = [against(sample.over(show), LIMIT) for sample in others]
    bench.row(name, f"{show.ms:.0f}", *ratios, *[""] * (4 - len(ratios)))


def _row(project: Path, since: int) -> dict[str, object]:
    words = ("events", "tail", "--since", str(since), "--limit", "1")
    row: dict[str, object] = json.loads(run([BD, *words], project).output)
    return row


def _sync(*clones: Path) -> None:
    for clone in clones:
        run([BD, "sync"], clone)
