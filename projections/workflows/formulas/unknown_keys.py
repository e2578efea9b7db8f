"""The keys of a formula file that nothing reads."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from msgspec import Struct

from beadlog.projections.workflows.formulas.model import Around, Formula


def describe(data: object, formula: Struct) -> str:
    """Each key once, with where it first stands and what it may be a slip for. Empty if none."""
    places = defaultdict[tuple[str, Sequence[str]], list[str]](list)
    for path, key, known in _unknown(data, formula, ""):
        places[key, known].append(path + key)
    described = []
    for (key, known), paths in places.items():
        notes = [f"did you mean {meant}?" for meant in get_close_matches(key, known, 1, 0.8)]
        notes += [f"and {len(paths) - 1} more"] if paths[1:] else []
        described.append(paths[0][:120] + (f" ({'; '.join(notes)})" if notes else ""))
    return ", ".join(described)


def without_effect(formula: Formula) -> list[str]:
    """The keys in use that a formula keeps, and that change nothing in what it pours."""
    used: dict[str, object] = {"pointcuts": formula.pointcuts}
    if formula.compose:
        used["compose.bond_points"] = formula.compose.bond_points
        used["compose.hooks"] = formula.compose.hooks
    for index, rule in enumerate(formula.advice):
        around = rule.around or Around()
        steps = [step for step in (rule.before, rule.after, *around.before, *around.after) if step]
        used[f"args in advice[{index}]"] = any(step.args for step in steps)
        used[f"output in advice[{index}]"] = any(step.output for step in steps)
    return [key for key, value in used.items() if value]


def _unknown(data: object, parsed: object, path: str) -> Iterator[tuple[str, str, Sequence[str]]]:
    if isinstance(parsed, Struct) and isinstance(data, dict):
        keys = parsed.__struct_encode_fields__
        names = dict(zip(keys, parsed.__struct_fields__, strict=True))
        for key, value in data.items():
            if key in names:
                yield from _unknown(value, getattr(parsed, names[key]), f"{path}{key}.")
            elif not key.startswith(("$", "_")):  # `$schema`, and JSON's way to write a comment.
                yield path, key, keys
    elif isinstance(parsed, tuple) and isinstance(data, list):
        for index, pair in enumerate(zip(data, parsed, strict=True)):
            yield from _unknown(*pair, f"{path[:-1]}[{index}].")
    elif isinstance(parsed, dict) and isinstance(data, dict):
        for key, value in parsed.items():
            if isinstance(value, Struct):
                yield from _unknown(data[key], value, f"{path}{key}.")
