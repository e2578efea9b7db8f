"""Formula files, and a stand-in for the `gh` program."""

import json
import os
import shlex

from tests.harness import Clone, skip_on_windows


def step(step_id, *needs, **keys):
    return {"id": step_id, "title": step_id.title(), "needs": list(needs), **keys}


def write_formula(clone, name, *steps, **keys):
    folder = clone.beads / "formulas"
    folder.mkdir(exist_ok=True)
    path = folder / f"{name}.formula.json"
    path.write_text(json.dumps({"formula": name, "steps": steps, **keys}))
    return path


def pour(clone, name, *flags, verb="pour"):
    """The new ids by step, with the root under ""."""
    mapping = clone.json("mol", verb, name, *flags)["id_mapping"]
    return {key.removeprefix(name).removeprefix("."): new for key, new in mapping.items()}


def ready_titles(clone, *flags):
    return [issue["title"] for issue in clone.json("ready", *flags)]


class StandIn:
    """A program on a clone's PATH that notes its arguments and gives the replies set for them."""

    def __init__(self, clone: Clone, name="gh"):
        skip_on_windows("shell scripts")
        self.folder = clone.path.parent / f"{name}-stand-in"
        self.folder.mkdir()
        self.path = self.folder / name
        self._cases = {}
        clone.env["PATH"] = f"{self.folder}{os.pathsep}{clone.env.get('PATH', os.environ['PATH'])}"
        self.runs("", "exit 0")

    def replies(self, start, reply):
        text = reply if isinstance(reply, str) else json.dumps(reply)
        self.runs(start, f"printf %s {shlex.quote(text)}")

    def fails(self, start, message):
        self.runs(start, f"echo {shlex.quote(message)} >&2; exit 1")

    def runs(self, start, script):
        self._cases[start] = script
        longest_first = sorted(self._cases.items(), key=lambda case: -len(case[0]))
        cases = "".join(f"{shlex.quote(start)}*) {script};;\n" for start, script in longest_first)
        self.path.write_text(f'#!/bin/sh\necho "$*" >> "$0.calls"\ncase "$*" in\n{cases}esac\n')
        self.path.chmod(0o755)

    @property
    def calls(self):
        log = self.path.with_suffix(".calls")
        return log.read_text().splitlines() if log.exists() else []
