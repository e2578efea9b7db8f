"""Times whole processes. Rivals take turns, so that the machine's moods reach all alike."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

BD = str(Path(sys.executable).with_name("bd"))
FLOOR = (sys.executable, "-c", "pass")
ROOT = Path(__file__).resolve().parent.parent


class Sample(NamedTuple):
    seconds: float
    peak_mb: float
    output: str = ""
    rounds: tuple[float, ...] = ()
    """Of a summary: the seconds in each round."""

    @property
    def ms(self) -> float:
        return self.seconds * 1000

    def over(self, other: "Sample") -> float:
        """The median of the ratios in each round, so that the machine's slow spells cancel out."""
        return statistics.median(a / b for a, b in zip(self.rounds, other.rounds, strict=True))


def run(command: Sequence[str | Path], folder: Path, variables: Mapping[str, str] = {}) -> Sample:
    """A child's peak memory starts at its parent's, so this process must stay small."""
    environ = {**os.environ, "BD_WARM": "0", **variables}
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=environ, stdin=subprocess.DEVNULL, stdout=out, stderr=err
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode:
            raise SystemExit(f"{command} failed in {folder}: {err.read().decode()[-2000:]}")
        peak_kb = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
        return Sample(seconds, peak_kb / 1024, out.read(1 << 20).decode(errors="replace"))


def job(name: str, *arguments: object) -> Sample:
    """Run a function of `jobs` in a process of its own."""
    return run([sys.executable, "-m", "benchmarks.jobs", name, *map(str, arguments)], ROOT)


def interleaved(rivals: Mapping[str, Callable[[int], Sample]], rounds: int) -> dict[str, Sample]:
    """Each rival's median time and greatest peak, after one round of warming up."""
    samples: dict[str, list[Sample]] = {name: [] for name in rivals}
    for turn in range(rounds + 1):
        for name, measure in rivals.items():
            samples[name].append(measure(turn)._replace(output=""))
    return {name: summary(taken[1:]) for name, taken in samples.items()}


def summary(samples: Sequence[Sample]) -> Sample:
    rounds = tuple(sample.seconds for sample in samples)
    return Sample(statistics.median(rounds), max(s.peak_mb for s in samples), rounds=rounds)
