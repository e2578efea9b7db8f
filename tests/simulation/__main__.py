"""python -m tests.simulation --histories N --first-seed S --jobs J"""

import argparse
import gc
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.simulation.history import HistoryFailed, simulate

FAILURES_SHOWN = 3


def attempt(seed):
    started = time.process_time()
    try:
        counts, failure = simulate(seed).counts, None
    except HistoryFailed as error:
        counts, failure = (
            Counter(),
            "".join([*traceback.format_exception(error.__cause__), str(error)]),
        )
    return counts, failure, time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description="Run seeded histories of several clones.")
    parser.add_argument("--histories", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.histories)
    gc.set_threshold(100_000)  # A history leaves little in cycles, and looking took much time.
    totals, failed, cpu_s = Counter(), [], 0.0
    with ProcessPoolExecutor(options.jobs) as pool:
        results = (
            pool.map(attempt, seeds, chunksize=10) if options.jobs > 1 else map(attempt, seeds)
        )
        for seed, (counts, failure, took_s) in zip(seeds, results, strict=True):
            totals, cpu_s = totals + counts, cpu_s + took_s
            if failure:
                failed.append(seed)
                is_shown = len(failed) <= FAILURES_SHOWN
                print(failure if is_shown else failure.splitlines()[-2], flush=True)
    for what, count in sorted(totals.items()):
        print(f"{count:10,} {what}")
    each_ms = 1000 * cpu_s / max(len(seeds), 1)
    print(f"{len(seeds):,} histories from seed {seeds.start}, {each_ms:.0f} ms of CPU each")
    print(f"{len(failed)} failed: {failed[:100]}" if failed else "none failed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
