"""A resident of the run's own, and the proof that the calls timed as warm were."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.timing import BD, Sample, run

# After a call the resident prepares the next worker, which must not slow the next rival.
_SETTLE_S = 0.03


class Ways:
    """How `bd` can be started here: `warm` and `cold`, or only `cold`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        own = dict.fromkeys(("XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"), str(folder / "warm"))
        self._warm = {"BD_WARM": "1", **own}
        self.names = ["cold"]
        self.warm_calls = 0

    def run(self, way: str, command: Sequence[str], folder: Path) -> Sample:
        if way == "cold":
            return run(command, folder)
        self.warm_calls += 1
        taken = run(command, folder, self._warm)
        time.sleep(_SETTLE_S)
        return taken

    def ask(self, word: str) -> dict[str, object]:
        return dict(json.loads(run([BD, "warm", word, "--json"], self._folder, self._warm).output))


@contextmanager
def warm_and_cold(folder: Path) -> Iterator[Ways]:
    ways = Ways(folder)
    try:
        if reason := ways.ask("on")["cold_because"]:
            print(f"\nNo warm figures: {reason}")
        else:
            ways.names.insert(0, "warm")
        yield ways
        if (served := ways.ask("status")["calls"]) != ways.warm_calls:
            raise SystemExit(f"only {served} of {ways.warm_calls} calls ran warm")
    finally:
        ways.ask("off")
