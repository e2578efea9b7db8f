"""`make bench`: prints its figures as Markdown tables."""

import argparse
import os
import platform
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks import (
    bulk,
    claims,
    commands,
    engine,
    history,
    searching,
    serving,
    signing,
    syncing,
    waiting,
    wisps,
    writing,
)
from benchmarks.bench import QUICK, Bench, Sizes
from benchmarks.memory import memory
from benchmarks.plot import plot

PARTS = {
    "prepare": Bench.prepare,
    "import": bulk.importing,
    "everyday": commands.everyday,
    "scaling": commands.scaling,
    "peer": commands.peer,
    "search": searching.searching,
    "history": history.reading,
    "rebuild": bulk.rebuilding,
    "engine": engine.engine,
    "sync": syncing.syncing,
    "merge": syncing.merging,
    "waiting": waiting.waiting,
    "memory": memory,
    "writes": writing.writing,
    "claims": claims.claiming,
    "signing": signing.signing,
    "serve": serving.serving,
    "wisps": wisps.purging,
}
GIT_CONFIG = "[user]\nname = bench\nemail = bench@example.com\n"


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--peer", type=os.path.abspath, help="another bd to compare with")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it runs")
    parser.add_argument("--only", action="append", choices=PARTS, help="just this part; repeatable")
    parser.add_argument("--keep", type=Path, help="build the stores in this folder and reuse them")
    parser.add_argument("--plot", type=Path, help="write time against size to this SVG file")
    parser.add_argument("--rounds", type=int, help="how often each command is timed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="beadlog-bench-") as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".gitconfig").write_text(GIT_CONFIG)
        for name in [n for n in os.environ if n.startswith(("BD_", "BEADS_", "PYTHONDONT"))]:
            del os.environ[name]
        os.environ["HOME"] = str(folder)
        sizes = QUICK if options.quick else Sizes()
        bench = Bench(folder, replace(sizes, rounds=options.rounds or sizes.rounds), options.peer)
        print(f"Python {platform.python_version()}, {platform.system()}, {os.cpu_count()} cores")
        for name in options.only or PARTS:
            PARTS[name](bench)
    if options.plot and bench.curves:
        plot(bench.curves, options.plot)


main()
