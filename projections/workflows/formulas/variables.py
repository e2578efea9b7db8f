"""`{{name}}` placeholders, and the checks on the values that are given for them."""

import re
from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.projections.values import jsontext
from beadlog.projections.workflows.formulas.context import MAX_TEXT_CHARACTERS
from beadlog.projections.workflows.formulas.model import STEP_TEXTS, Formula, Variable, walk
from beadlog.projections.workflows.formulas.splicing import edited, with_texts

_PLACEHOLDER = re.compile(r"\{\{([A-Za-z_][A-Za-z0-9_]*)\}\}")
# Words of the Handlebars templates that steps quote.
_NEVER_DEMANDED = frozenset({"else", "this", "root", "index", "key", "first", "last"})


class Substitution:
    """Fills placeholders in one pass, leaving the unknown ones. It bounds all that it makes."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values
        self._characters = 0

    def __call__(self, text: str) -> str:
        return _PLACEHOLDER.sub(self._value, text)

    def _value(self, match: re.Match[str]) -> str:
        value = self._values.get(match[1], match[0])
        self._characters += len(value)
        if self._characters > MAX_TEXT_CHARACTERS:
            raise Refusal(
                f"the variables fill in more than the limit of {MAX_TEXT_CHARACTERS >> 20} MiB",
                hint="keep large content in a file and pass its path",
            )
        return value


def placeholders(texts: Iterable[str]) -> list[str]:
    """The names that want a value, in order of first use."""
    names = dict.fromkeys(name for text in texts for name in _PLACEHOLDER.findall(text))
    return [name for name in names if name not in _NEVER_DEMANDED]


def mentioned(formula: Formula) -> set[str]:
    """Every placeholder, wherever in the formula it stands."""
    return set(_PLACEHOLDER.findall(jsontext.dump(formula)))


def texts_of(formula: Formula) -> Iterator[str]:
    """All that is substituted."""
    yield formula.description
    for step in walk(formula.steps):
        yield from (getattr(step, name) for name in STEP_TEXTS)
        yield from step.labels
        yield jsontext.dump(step.metadata)
        if step.gate:
            yield step.gate.await_id or step.gate.id


def value_faults(declared: Mapping[str, Variable], values: Mapping[str, str]) -> list[str]:
    faults = []
    for name, variable in declared.items():
        if (value := values.get(name)) is None:
            continue
        start = f'variable "{name}": value "{value[:80]}"'
        if not value and variable.required:
            faults.append(f'variable "{name}" is required')
        elif not value and variable.default == "":
            continue
        elif variable.enum and value not in variable.enum:
            faults.append(f"{start} not in allowed values [{', '.join(variable.enum)}]")
        elif variable.pattern and (problem := _mismatch(variable.pattern, value)):
            faults.append(f"{start} {problem}")
    return faults


def refuse(faults: list[str], missing: list[str], heading: str) -> None:
    """Raise, with all that is wrong with the values, if anything is."""
    lines = [f"{heading} {', '.join(missing)}"] if missing else []
    if faults:
        lines += ["variable validation failed:", *(f"  - {fault}" for fault in faults)]
    if lines:
        flags = " ".join(f"--var {name}=VALUE" for name in missing)
        hint = f"add {flags}" if missing else "`bd formula show` lists what each variable takes"
        raise Refusal("\n".join(lines), hint=hint)


def resolve_all(formula: Formula, given: Mapping[str, str]) -> Formula:
    """A runtime cook: every placeholder must have a value, and defaults are checked too."""
    values = formula.defaults | dict(given)
    missing = [name for name in placeholders(texts_of(formula)) if name not in values]
    absent = (name for name, v in formula.vars.items() if v.required and name not in values)
    faults = [f'variable "{name}" is required' for name in absent]
    heading = "runtime mode requires all variables to have values\nMissing:"
    refuse(faults + value_faults(formula.vars, values), missing, heading)
    fill = Substitution(values)

    steps = edited(formula.steps, lambda step: with_texts(step, fill))
    return replace(formula, description=fill(formula.description), steps=steps)


def pattern_fault(pattern: str) -> str:
    """Why this is not a regular expression, or nothing if it is one."""
    from beadlog.projections.values import patterns

    try:
        patterns.compiled(pattern)
    except ValueError as error:
        return str(error)
    return ""


def _mismatch(pattern: str, value: str) -> str:
    from beadlog.projections.values import patterns

    return patterns.mismatch(pattern, value)
