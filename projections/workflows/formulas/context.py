"""What the passes of one cook share: other formulas, the faults found so far, and the limits."""

import os
import re
from collections.abc import Callable, Mapping
from typing import NoReturn

from beadlog.eventstore.errors import Refusal
from beadlog.projections.workflows.formulas.model import Formula, Step

MAX_STEPS = 10_000
MAX_EDGES = 200_000
MAX_TEXT_CHARACTERS = 32 * 1024 * 1024
_FAULTS_SHOWN = 200
_BRACES = re.compile(r"\{\{[\w.]+\}\}|\{([A-Za-z_][\w.-]*)\}", re.ASCII)


class InvalidFormula(Refusal):
    def __init__(self, faults: list[str], source: str) -> None:
        shown = faults[:_FAULTS_SHOWN]
        if len(faults) > len(shown):
            shown.append(f"and {len(faults) - len(shown)} more")
        super().__init__(
            "formula validation failed:" + "".join(f"\n  - {fault}" for fault in shown),
            hint=f"correct {source or 'the formula'}; `bd cook --dry-run` checks it",
        )
        self.faults = faults


class Kitchen:
    def __init__(
        self, source: str, load: Callable[[str], Formula], warn: Callable[[str], None]
    ) -> None:
        self.source = source
        self.warn = warn
        self.faults: dict[str, None] = {}
        """In order, and once each, however many copies a loop makes of a step."""
        self._load = load
        self._loaded: dict[str, Formula] = {}
        self._characters = 0

    def load(self, name: str) -> Formula:
        if name not in self._loaded:
            self._loaded[name] = self._load(name)
        return self._loaded[name]

    def fault(self, where: Step | str, problem: str, file: str = "") -> None:
        if isinstance(where, Step):
            place = where.origin.place if where.origin else "step"
            file = where.origin.file if where.origin else file
            where = f"{place} ({where.id})" if where.id else place
        name = os.path.basename(file or self.source)
        self.faults[f"{where}: {problem}" + (f" [{name}]" if name else "")] = None

    def stop(self, where: Step | str, problem: str) -> NoReturn:
        """A fault past which there is no going on."""
        self.fault(where, problem)
        raise InvalidFormula(list(self.faults), self.source)

    def refuse_faults(self) -> None:
        if self.faults:
            raise InvalidFormula(list(self.faults), self.source)

    def limit(self, where: Step | str, *, steps: float = 0, edges: int = 0, text: int = 0) -> None:
        if steps > MAX_STEPS:
            self.stop(where, f"the formula grows past the limit of {MAX_STEPS} steps")
        if edges > MAX_EDGES:
            self.stop(where, f"the formula grows past the limit of {MAX_EDGES} dependencies")
        if text > MAX_TEXT_CHARACTERS:
            self.stop(where, f"its text grows past the limit of {MAX_TEXT_CHARACTERS >> 20} MiB")

    def fill(self, step: Step, text: str, values: Mapping[str, str]) -> str:
        """Replace each known `{name}`. A `{{name}}` is left for the pour."""

        def value(match: re.Match[str]) -> str:
            filled = values.get(match[1], match[0])
            self._characters += len(filled)
            self.limit(step, text=self._characters)
            return filled

        filled = _BRACES.sub(value, text) if "{" in text else text
        if filled is not text:
            self._characters += len(text)
            self.limit(step, text=self._characters)
        return filled
