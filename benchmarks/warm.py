"""A resident of the run's own, and the proof that the calls timed as warm were."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.timing import BD, Sample, run


class Ways:
    """How `bd` can be started here: `warm` and `cold`, or only `cold`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        own = dict.fromkeys(("XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"), str(folder / "warm"))
        self._warm = {"BD_WARM": "1", **own}
        self.names = ["cold"]
        self.warm_calls = 0

    def run(self, way: str, command: Sequence[str], folder: Path) -> Sample:
        self.warm_calls += way == "warm"
        return run(command, folder, self._warm if way == "warm" else {})

    def ask(self, word: str) -> dict[str, object]:
        return dict(json.loads(run([BD, "warm", word, "--json"], self._folder, self._warm).output))


@contextmanager
def warm_and_cold(folder: Path) -> Iterator[Ways]:
    ways = Ways(folder)
    try:
        if reason := ways.ask("on")["cold_because"]:
            print(f"\nNo warm figures: {reason}")
        else:
            # First, so that what a resident does after a call is charged to our own cold one.
            ways.names.insert(0, "warm")
        yield ways
        if (served := ways.ask("status")["calls"]) != ways.warm_calls:
            raise SystemExit(f"only {served} of {ways.warm_calls} calls ran warm")
    finally:
        ways.ask("off")
