"""Full-text search against `show`."""

import json
from collections import Counter
from itertools import islice
from pathlib import Path

from benchmarks.bench import Bench, against
from benchmarks.generator import RARE_WORD, issue_id
from benchmarks.timing import BD, Sample, interleaved, run

LIMIT = 3.0


def searching(bench: Bench) -> None:
    beads = bench.sizes.large
    store, shown = bench.store(beads), issue_id(beads // 2)
    index = store / ".beads/cache/tracker.index"
    index.unlink(missing_ok=True)

    def bd(*words: str) -> Sample:
        return run([BD, *words, "--json"], store)

    def search(*words: str) -> Sample:
        return bd("search", "--full-text", *words)

    def search_after_write(turn: int) -> Sample:
        bd("note", shown, f"Turn {turn}")
        return search(RARE_WORD)

    built = search(RARE_WORD)
    common, other = _commonest_words(bench.export(beads))
    rivals = {
        "`show`": lambda turn: bd("show", shown),
        "a rare word": lambda turn: search(RARE_WORD),
        "the commonest word": lambda turn: search(common),
        "the two commonest words": lambda turn: search(common, other),
        "a rare word, after a write": search_after_write,
    }
    taken = interleaved(rivals, bench.sizes.rounds // 3)
    bench.heading(f"Full-text search at {beads:,} beads", "", "ms", f"x `show` (at most {LIMIT:g})")
    for name, sample in taken.items():
        bench.row(name, f"{sample.ms:.0f}", against(sample.over(taken["`show`"]), LIMIT))
    bench.row(f"building the index, {index.stat().st_size // 10**6} MB", f"{built.ms:.0f}", "")


def _commonest_words(export: Path) -> list[str]:
    with export.open("rb") as file:
        texts = (json.loads(line)["description"] for line in islice(file, 1000))
        counts = Counter(word for text in texts for word in set(text.split()))
    return [word for word, _ in counts.most_common(2)]
