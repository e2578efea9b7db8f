"""Pass 2: loops are unrolled."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from beadlog.projections.values import jsontext
from beadlog.projections.workflows.formulas import arithmetic, conditions
from beadlog.projections.workflows.formulas.context import Kitchen
from beadlog.projections.workflows.formulas.model import Loop, Step, Steps, walk
from beadlog.projections.workflows.formulas.splicing import (
    Replacement,
    edited,
    in_place_of,
    rewired,
    splice,
    with_texts,
)

_NAME = re.compile(r"\{\{(\w+)\}\}|\{(\w+)\}")


def unroll(
    kitchen: Kitchen,
    steps: Steps,
    values: Mapping[str, str],
    counters: Mapping[str, str] | None = None,
) -> Steps:
    """A range may use the formula's `values`, and the `counters` of the loops around it."""

    def replacement(step: Step) -> Replacement | None:
        return _unrolled(kitchen, step, step.loop, values, counters or {}) if step.loop else None

    return splice(kitchen, steps, replacement)


def _unrolled(
    kitchen: Kitchen, step: Step, loop: Loop, values: Mapping[str, str], counters: Mapping[str, str]
) -> Replacement | None:
    try:
        numbers = _rounds(step, loop, {**values, **counters})
    except ValueError as error:
        kitchen.fault(step, f"loop: {error}")
        return None
    kitchen.limit(step, steps=(numbers.stop - numbers.start) * len(loop.body))
    copies: list[Step] = []
    total = 0
    for index, number in enumerate(numbers, 1):
        inner = {**counters, loop.var: str(number)} if loop.var else counters
        body = unroll(kitchen, _counted(kitchen, loop.body, inner), values, inner)
        first, *rest = _prefixed(body, f"{step.id}.iter{index}.")
        if copies:
            first = replace(first, needs=(*first.needs, copies[-1].id))
        elif loop.until:
            label = "loop:" + jsontext.dump({"max": loop.max, "until": loop.until})
            first = replace(first, labels=(*first.labels, label))
        copies += (first, *rest)
        total += sum(1 for _ in walk(body))
        kitchen.limit(step, steps=total)
    # Whatever needs the loop needs all of it, so it waits for every copy that nothing follows.
    # A copy with a condition may be dropped, and then it follows nothing.
    followed = {target for copy in copies if not copy.condition for target in copy.blockers}
    exits = tuple(copy.id for copy in copies if copy.id not in followed)
    return Replacement(in_place_of(kitchen, step, tuple(copies)), exits)


def _rounds(step: Step, loop: Loop, values: Mapping[str, str]) -> range:
    if not loop.body:
        raise ValueError("body is required")
    if step.children or step.expand:
        raise ValueError("the loop step disappears, so its children or expand belong in the body")
    if sum(map(bool, (loop.count, loop.range, loop.until))) != 1:
        raise ValueError("exactly one of count, until or range is required")
    if loop.count < 0 or loop.max < 0:
        raise ValueError("count and max must be positive")
    if loop.until and not loop.max:
        raise ValueError("max is required when until is set")
    if loop.until and not conditions.is_runtime_condition(loop.until):
        raise ValueError(f'invalid until condition "{loop.until}"')
    if not loop.range:
        return range(1, (loop.count or 1) + 1)
    try:
        return _range(loop.range, values)
    except ValueError as error:
        raise ValueError(f'invalid range "{loop.range[:80]}": {error}') from None


def _range(text: str, values: Mapping[str, str]) -> range:
    def value(match: re.Match[str]) -> str:
        if (name := match[1] or match[2]) not in values:
            raise ValueError(f"{name} has no value; give it a default, or --var {name}=N")
        return f"({arithmetic.evaluate(values[name])})"

    start, dots, end = text.partition("..")
    if not dots:
        raise ValueError("expected START..END")
    first, last = (arithmetic.evaluate(_NAME.sub(value, side)) for side in (start, end))
    if last < first:
        raise ValueError(f"its end ({last}) is less than its start ({first})")
    return range(first, last + 1)


def _counted(kitchen: Kitchen, body: Steps, counters: Mapping[str, str]) -> Steps:
    def fill(step: Step) -> Step:
        return with_texts(step, lambda text: kitchen.fill(step, text, counters))

    return edited(body, fill) if counters else body


def _prefixed(body: Steps, prefix: str) -> Steps:
    own = {step.id for step in walk(body)}
    body = rewired(body, lambda step, target: (prefix + target if target in own else target,))
    return edited(body, lambda step: replace(step, id=prefix + step.id))
