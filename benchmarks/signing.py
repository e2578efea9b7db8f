"""What signatures cost: a write, and the verification of a history that is all signed."""

from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, against, new_name
from benchmarks.timing import BD, Sample, interleaved, job, run

WRITE_TARGET, VERIFY_TARGET = 1.25, 2.0
_SIGNING_MODULES = ("nacl", "signature", "trust")


def signing(bench: Bench) -> None:
    key, commands = bench.folder / new_name("key"), bench.sizes.medium * 3 // 2
    run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], bench.folder)
    projects = {kind: bench.project(new_name(kind)) for kind in ("unsigned", "signed")}
    run([BD, "config", "set", "sign.key", key], projects["signed"])
    run([BD, "roster", "add", "bench", "--key", f"{key}.pub"], projects["signed"])
    # Both have a config file to read, so that only the signature differs.
    run([BD, "config", "set", "node_id", "bench"], projects["unsigned"])
    for project in projects.values():
        job("work_singly", project, commands)

    def compare(title: str, words: list[str], rounds: int, target: float) -> None:
        def once(project: Path, turn: int) -> Sample:
            return run([BD, *words], project)

        times = interleaved({kind: partial(once, p) for kind, p in projects.items()}, rounds)
        unsigned, signed = times["unsigned"], times["signed"]
        ratio = against(signed.over(unsigned), target)
        bench.row(title, f"{unsigned.ms:.0f}", f"{signed.ms:.0f}", ratio, target)

    bench.heading("Signatures", "Measure", "Unsigned ms", "Signed ms", "Ratio", "Target")
    compare("`bd create`", ["create", "Write"], bench.sizes.rounds, WRITE_TARGET)
    title = f"`bd verify` of {commands:,} commands, one event each"
    compare(title, ["verify", "--strict"], bench.sizes.long_rounds * 2 + 1, VERIFY_TARGET)
    loaded = bench.ask("modules_of_a_write", projects["unsigned"])
    extra = [name for name in loaded if any(part in name for part in _SIGNING_MODULES)]
    print(f"\nWith no key, a write loads {len(extra)} of the modules for signatures.")
