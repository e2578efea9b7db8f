"""Runs one target under atheris, which is not a dependency: `pip install atheris` first.

    python -m tests.fuzz.coverage_guided segment|head|batch|jsonl SECONDS

An input that crashes, takes 10 s or needs 1 GB stops the run and is saved as a file.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(include=["beadlog"], enable_loader_override=False):
    from tests.fuzz.targets import Targets


def main(name, seconds):
    with TemporaryDirectory(prefix="beadlog-fuzz-") as folder:
        targets, corpus = Targets(folder), Path(folder, "corpus")
        corpus.mkdir()
        for number, seed in enumerate(targets.seeds[name]):
            (corpus / str(number)).write_bytes(seed)
        limits = [
            "-timeout=10",
            "-rss_limit_mb=1024",
            "-max_len=4096",
            f"-max_total_time={seconds}",
        ]
        atheris.Setup([sys.argv[0], str(corpus), "-seed=1", *limits], getattr(targets, name))
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
