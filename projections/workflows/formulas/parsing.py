"""From the text of a file to a `Formula`."""

import json
import math
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

from msgspec import ValidationError, convert
from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.projections.values.dropped import Dropped
from beadlog.projections.workflows.formulas.model import (
    EXPANSION,
    WORKFLOW,
    Around,
    Formula,
    Origin,
    Steps,
    walk,
)

MAX_FILE_CHARACTERS = 4 * 1024 * 1024
MAX_NESTING = 64
"""Of tables and arrays. A level of `children` takes two, and a loop three."""

_USERS_TABLES = ("vars", "expand_vars", "metadata", "args", "output")
_KEYWORDS = ("type", "phase")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def parse(text: str, source: str, warn: Callable[[str], None] = lambda message: None) -> Formula:
    """JSON if `source` ends in `.json`, otherwise TOML. Unknown keys get a warning."""
    dropped = Dropped(source)
    data = _tidy(parse_data(text, source, dropped), dropped)
    if isinstance(declared := data.get("vars"), dict):
        data["vars"] = {n: _variable(n, v, source, dropped) for n, v in declared.items()}
    try:
        formula = convert({**data, "source": source}, Formula, strict=False)
    except ValidationError as error:
        raise _unreadable(source, str(error).replace("`$.", "`")) from None
    dropped.unknown_keys(data, formula)
    dropped.without_effect(*_idle_keys(formula))
    dropped.tell(warn)
    return replace(
        formula,
        version=formula.version or 1,
        type=formula.type or WORKFLOW,
        steps=_located(formula.steps, source, "steps"),
        template=_located(formula.template, source, "template"),
    )


def parse_data(text: str, source: str, dropped: Dropped) -> dict[str, Any]:
    """All that the file holds, unknown keys included."""
    if len(text) > MAX_FILE_CHARACTERS:
        raise _unreadable(source, f"it is over the limit of {MAX_FILE_CHARACTERS >> 20} MiB")
    if "\n" not in text:
        text = text.replace("\r", "\n")
    try:
        if _is_json(source):
            data = json.loads(text, object_pairs_hook=dropped.last_of)
        else:
            data = tomllib.loads(text)
        is_too_deep = _is_deeper(data, MAX_NESTING)
    except RecursionError:
        is_too_deep = True
    except ValueError as error:
        raise _unreadable(source, str(error)) from None
    if is_too_deep:
        raise _unreadable(source, f"it is nested past the limit of {MAX_NESTING} levels")
    if not isinstance(data, dict):
        raise _unreadable(source, "expected an object with the key `formula`")
    for value in _scalars(data):
        if isinstance(value, str) and (half := _HALF_CHARACTER.search(value)):
            raise _unreadable(source, f"the escape {half[0]!a} is only half of a character")
        if isinstance(value, float) and not math.isfinite(value):
            raise _unreadable(source, f"{value} is not a number that can be stored")
    return data


def _is_json(source: str) -> bool:
    return source.lower().removesuffix(".gz").endswith(".json")


def _unreadable(source: str, problem: str) -> Refusal:
    syntax = "JSON" if _is_json(source) else "TOML"
    return Refusal(
        f"cannot parse {source}: {problem}",
        hint=f"a formula is {syntax} with the keys that `bd formula schema` lists",
    )


def _is_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_deeper(item, levels - 1) for item in items)


def _scalars(value: object) -> Iterator[object]:
    """Keys included."""
    if isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _scalars(item)
    else:
        yield value


def _tidy(value: Any, dropped: Dropped) -> Any:
    """As bd reads a file, keys are in any case and null is absent. So are keywords, here."""
    if isinstance(value, list):
        return [_tidy(item, dropped) for item in value]
    if not isinstance(value, dict):
        return value
    table: dict[str, Any] = {}
    for key, item in dropped.last_of((k.strip().lower(), v) for k, v in value.items()).items():
        if key in _KEYWORDS and isinstance(item, str):
            table[key] = item.strip().lower()
        elif key == "priority" and isinstance(item, str):
            table[key] = item.strip().upper().removeprefix("P")
        elif item is not None:
            table[key] = item if key in _USERS_TABLES else _tidy(item, dropped)
    return _with_usual_keys(table) if "id" in table else table


def _with_usual_keys(step: dict[str, Any]) -> dict[str, Any]:
    if isinstance(step.get("tags"), list) and isinstance(step.get("labels", []), list):
        step["labels"] = step.get("labels", []) + step.pop("tags")
    if "acceptance_criteria" in step and "acceptance" not in step:
        step["acceptance"] = step.pop("acceptance_criteria")
    return step


def _variable(name: str, given: Any, source: str, dropped: Dropped) -> Any:
    if isinstance(given, str) and not _is_json(source):
        return {"default": given}
    if not isinstance(given, dict):
        raise _unreadable(source, f'vars.{name} must be a table, such as {{default = "x"}}')
    table = _tidy(given, dropped)
    if not isinstance(table.get("default", ""), str):
        dropped.left_out("defaults that are not in quotes", f"vars.{name}")
        del table["default"]
    return table


def _idle_keys(formula: Formula) -> list[str]:
    """Those in use that a formula keeps, and that change nothing in what it pours."""
    used: dict[str, object] = {"pointcuts": formula.pointcuts}
    if formula.compose:
        used["compose.bond_points"] = formula.compose.bond_points
        used["compose.hooks"] = formula.compose.hooks
    for index, rule in enumerate(formula.advice):
        around = rule.around or Around()
        steps = [step for step in (rule.before, rule.after, *around.before, *around.after) if step]
        used[f"args in advice[{index}]"] = any(step.args for step in steps)
        used[f"output in advice[{index}]"] = any(step.output for step in steps)
    # With `extends`, the type may be a parent's.
    used["template"] = formula.template and formula.type != EXPANSION and not formula.extends
    for step in walk((*formula.steps, *formula.template)):
        gate = step.gate
        used[f"expand_vars of {step.id}"] = step.expand_vars and not step.expand
        used[f"gate.id of {step.id}"] = gate and gate.id and gate.await_id not in ("", gate.id)
    return [key for key, value in used.items() if value]


def _located(steps: Steps, file: str, path: str) -> Steps:
    located = []
    for index, step in enumerate(steps):
        place, loop = f"{path}[{index}]", step.loop
        if loop:
            loop = replace(loop, body=_located(loop.body, file, f"{place}.loop.body"))
        children = _located(step.children, file, f"{place}.children")
        located.append(replace(step, origin=Origin(file, place), children=children, loop=loop))
    return tuple(located)
