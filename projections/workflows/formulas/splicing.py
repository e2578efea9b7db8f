"""Replacing steps by others while the edges around them stay whole."""

from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import replace

from beadlog.projections.values.dropped import Dropped
from beadlog.projections.workflows.formulas.context import Kitchen
from beadlog.projections.workflows.formulas.model import STEP_TEXTS, Origin, Step, Steps, walk

_NOT_HANDED_ON = ("notes", "design", "acceptance", "assignee", "labels", "metadata")


class Replacement(NamedTuple):
    steps: Steps
    exits: tuple[str, ...]
    """What the dependents of the replaced step need instead."""


def splice(
    kitchen: Kitchen, steps: Steps, replacement_of: Callable[[Step], Replacement | None]
) -> Steps:
    """Offer every step, children first, for replacement."""
    exits: dict[str, tuple[str, ...]] = {}
    stands_for: dict[str, str] = {}
    step_count = edge_count = 0

    def visit(step: Step) -> Steps:
        nonlocal step_count
        step = replace(step, children=tuple(new for c in step.children for new in visit(c)))
        found = replacement_of(step)
        if found is None:
            step_count += 1
            return (step,)
        new_ids = [new.id for new in walk(found.steps)]
        step_count += len(new_ids) - sum(1 for _ in walk(step.children))
        kitchen.limit(step, steps=step_count)
        exits[step.id] = found.exits
        if step.id in new_ids:
            stands_for.update(dict.fromkeys(new_ids, step.id))
        return found.steps

    def redirect(step: Step, target: str) -> tuple[str, ...]:
        nonlocal edge_count
        # A template may keep its target's id, and then its own edges mean that step.
        moved = (target,) if stands_for.get(step.id) == target else exits.get(target, (target,))
        edge_count += len(moved)
        kitchen.limit(step, edges=edge_count)
        return moved

    spliced = tuple(new for step in steps for new in visit(step))
    return rewired(spliced, redirect) if exits else spliced


def edited(steps: Steps, edit: Callable[[Step], Step]) -> Steps:
    """With `edit` applied to every step, at any depth."""
    return tuple(edit(replace(step, children=edited(step.children, edit))) for step in steps)


def rewired(steps: Steps, targets: Callable[[Step, str], tuple[str, ...]]) -> Steps:
    """With each edge pointing at the `targets` that are given for it, which may be none."""

    def rewire(step: Step) -> Step:
        def moved(ids: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(new for old in ids for new in targets(step, old)))

        waits_for = step.waits_for
        if step.spawner and not (spawners := moved((step.spawner,))):
            waits_for = ""
        elif step.spawner and waits_for.startswith("children-of("):
            waits_for = f"children-of({spawners[-1]})"
        needs, depends_on = moved(step.needs), moved(step.depends_on)
        return replace(step, needs=needs, depends_on=depends_on, waits_for=waits_for)

    return edited(steps, rewire)


def with_texts(step: Step, fill: Callable[[str], str]) -> Step:
    """A step with all of its text that reaches an issue passed through `fill`."""
    texts: dict[str, Any] = {name: fill(getattr(step, name)) for name in STEP_TEXTS}
    gate = step.gate and replace(
        step.gate, id=fill(step.gate.id), await_id=fill(step.gate.await_id)
    )
    labels, metadata = tuple(map(fill, step.labels)), with_strings(step.metadata, fill)
    return replace(step, gate=gate, labels=labels, metadata=metadata, **texts)


def with_strings(value: Any, fill: Callable[[str], str]) -> Any:
    """Plain data with each string, keys included, passed through `fill`."""
    if isinstance(value, dict):
        return {fill(key): with_strings(item, fill) for key, item in value.items()}
    if isinstance(value, list):
        return [with_strings(item, fill) for item in value]
    return fill(value) if isinstance(value, str) else value


def in_place_of(kitchen: Kitchen, old: Step, steps: Steps) -> Steps:
    """Hand on what held `old` back: its condition to all `steps`, the rest to those that start.

    A gate that came after `old` comes after the last of them.
    """
    if old.origin and (lost := [key for key in _NOT_HANDED_ON if getattr(old, key)]):
        dropped = Dropped(f"{old.origin.file}: {old.origin.place}")
        dropped.left_out("keys that a replaced step does not hand on", *lost)
        dropped.tell(kitchen.warn)
    inside = {step.id for step in walk(steps)}
    handed = []
    for step in steps:
        is_start = inside.isdisjoint(step.blockers)
        if old.gate and (step is steps[-1] if old.has_exit_gate else is_start):
            step = _gated(kitchen, old, step)
        if is_start:
            step = replace(
                step,
                needs=old.needs + step.needs,
                depends_on=old.depends_on + step.depends_on,
                waits_for=step.waits_for or old.waits_for,
            )
        handed.append(_conditional(step, old))
    kitchen.limit(old, edges=sum(len(step.blockers) for step in handed))
    return tuple(handed)


def _gated(kitchen: Kitchen, old: Step, step: Step) -> Step:
    if step.gate:
        kitchen.fault(old, f'its gate cannot pass to "{step.id}", which has one')
    return replace(step, gate=old.gate, type=old.type if old.has_exit_gate else step.type)


def _conditional(step: Step, old: Step) -> Step:
    if not old.condition:
        return step
    origin = step.origin or Origin()
    outer = (*origin.conditions, old.condition, *(old.origin or Origin()).conditions)
    origin = replace(origin, conditions=outer)
    return replace(step, condition=step.condition or old.condition, origin=origin)
