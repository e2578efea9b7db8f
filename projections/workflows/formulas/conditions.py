"""Pass 7: steps whose condition is false are dropped. Other conditions are only recognised."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from beadlog.projections.workflows.formulas.model import Step, Steps, walk
from beadlog.projections.workflows.formulas.splicing import rewired

_FALSE = ("", "false", "0", "no", "off")
_STEP_CONDITION = re.compile(
    r"!\s*\{\{(?P<negated>\w+)\}\}|\{\{(?P<name>\w+)\}\}(?:\s*(?P<sign>[=!]=)\s*+(?P<value>.+))?",
    re.ASCII,
)
_MAX_RUNTIME_CHARACTERS = 1000
_COMPARED = r"\s*(?:[=!]=|[<>]=?)\s*[^\s=].*"
_RUNTIME_CONDITION = re.compile(
    rf"""[\w-]+(?:\.[\w-]+)*{_COMPARED}
    | file\.exists\((?:'[^']+'|"[^"]+")\)
    | (?:children|descendants|steps)\([\w.-]+\)\.(?:all|any|count)\(.+\)(?:{_COMPARED})?""",
    re.VERBOSE,
)


def is_step_condition(text: str) -> bool:
    return _STEP_CONDITION.fullmatch(text.strip()) is not None


def is_runtime_condition(text: str) -> bool:
    """Whether this is a well-formed `until` or `compose.gate` condition, which an agent judges."""
    return len(text) <= _MAX_RUNTIME_CHARACTERS and bool(_RUNTIME_CONDITION.fullmatch(text.strip()))


def select(steps: Steps, values: Mapping[str, str]) -> Steps:
    kept = _kept(steps, values)
    dropped = {step.id for step in walk(steps)} - {step.id for step in walk(kept)}
    if not dropped:
        return steps
    return rewired(kept, lambda step, target: () if target in dropped else (target,))


def _kept(steps: Steps, values: Mapping[str, str]) -> Steps:
    wanted = (step for step in steps if _is_wanted(step, values))
    return tuple(replace(step, children=_kept(step.children, values)) for step in wanted)


def _is_wanted(step: Step, values: Mapping[str, str]) -> bool:
    conditions = (step.condition, *(step.origin.conditions if step.origin else ()))
    return all(_holds(condition, values) for condition in conditions)


def _holds(condition: str, values: Mapping[str, str]) -> bool:
    match = _STEP_CONDITION.fullmatch(condition.strip())
    if match is None:
        return True
    actual = values.get(match["name"] or match["negated"], "")
    if not match["sign"]:
        return (actual.lower() in _FALSE) == bool(match["negated"])
    expected = match["value"]
    if len(expected) > 1 and expected[0] == expected[-1] and expected[0] in "'\"":
        expected = expected[1:-1]
    return (actual == expected) == (match["sign"] == "==")
