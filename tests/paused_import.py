"""A bulk import in a process of its own, which waits at a chosen point for a line on its input.

`python -m tests.paused_import FOLDER FILE POINT`, where POINT is `job` or `landing`.
"""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from msgspec import to_builtins

import beadlog
from beadlog.eventstore import folding, tables
from beadlog.eventstore.disk import Disk
from beadlog.eventstore.store import Surroundings
from beadlog.sync.files import bd_import, record_spool

SMALL_LIMITS = (
    (record_spool, "MEMORY_BYTES", 3000),
    (bd_import, "QUEUED_ISSUES", 5),
    (bd_import, "_CHUNK_CHANGES", 8),
    (folding, "CHUNK_EVENTS", 8),
    (tables, "WIDE_ROWS_IN_MEMORY", 8),
    (tables, "INDEX_ROWS_IN_MEMORY", (16, 32)),
)


@contextmanager
def paused_import(clone, path, point):
    with subprocess.Popen(
        [sys.executable, "-m", __name__, clone.path, path, point],
        cwd=Path(__file__).parent.parent,
        env=os.environ | clone.env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert process.stdout.readline() == "paused\n"
            yield process
        finally:
            process.kill()


def finish(process):
    """The import's report, with its warnings."""
    return json.loads(process.communicate("\n", timeout=60)[0])


def main(folder, path, point):
    passed, warnings = [], []

    def reach(place):
        passed.append(place)
        if place == point and passed.count(place) == 3:
            print("paused", flush=True)
            sys.stdin.readline()

    @contextmanager
    def progress(name, total):
        yield lambda steps: reach("job")

    class WatchedDisk(Disk):
        def write(self, path, offset, data):
            super().write(path, offset, data)
            if "own-" in path:
                reach("landing")

    for limit in SMALL_LIMITS:
        setattr(*limit)
    outside = Surroundings(
        disk=WatchedDisk(), warn=warnings.append, progress=progress, segment_bytes=4000
    )
    with beadlog.open(folder, surroundings=outside) as client:
        print(json.dumps(to_builtins(client.import_file(path)) | {"warnings": warnings}))


if __name__ == "__main__":
    main(*sys.argv[1:])
