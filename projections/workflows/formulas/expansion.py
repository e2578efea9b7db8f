"""Pass 5: steps are replaced by the templates of expansion formulas."""

from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase

from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.projections.workflows.formulas.context import Kitchen
from beadlog.projections.workflows.formulas.inheritance import inherit
from beadlog.projections.workflows.formulas.model import (
    EXPANSION,
    Compose,
    ExpandRule,
    Formula,
    MapRule,
    Step,
    Steps,
    walk,
)
from beadlog.projections.workflows.formulas.splicing import Replacement, in_place_of, splice
from beadlog.projections.workflows.formulas.validation import check_template

MAX_DEPTH = 5
_NOT_KEPT = ("notes", "metadata", "gate", "loop", "condition", "waits_for")


def expand(kitchen: Kitchen, steps: Steps, compose: Compose) -> Steps:
    steps = _inline(kitchen, steps, 0)
    for index, rule in enumerate(compose.expand):
        where = f"compose.expand[{index}]"
        if all(step.id != rule.target for step in walk(steps)):
            kitchen.fault(where, f'target step "{rule.target}" not found')
        steps = _by_rule(kitchen, steps, where, rule, rule.target.__eq__)
    for index, mapping in enumerate(compose.map):
        where = f"compose.map[{index}]"
        if not mapping.select:
            kitchen.fault(where, "select is required")
        steps = _by_rule(kitchen, steps, where, mapping, _matcher(mapping.select))
    return steps


def standing_alone(kitchen: Kitchen, formula: Formula, values: Mapping[str, str]) -> Steps:
    """The steps of an expansion that is poured by itself."""
    target = Step(id="main", title=formula.name, description=formula.description)
    return _replacement(kitchen, target, formula, values, 0).steps


def _matcher(glob: str) -> Callable[[str], bool]:
    return lambda step_id: fnmatchcase(step_id, glob)


def _inline(kitchen: Kitchen, steps: Steps, depth: int) -> Steps:
    def replacement(step: Step) -> Replacement | None:
        formula = _expansion(kitchen, step, step.expand) if step.expand else None
        return _replacement(kitchen, step, formula, step.expand_vars, depth) if formula else None

    return splice(kitchen, steps, replacement)


def _by_rule(
    kitchen: Kitchen,
    steps: Steps,
    where: str,
    rule: ExpandRule | MapRule,
    is_chosen: Callable[[str], bool],
) -> Steps:
    if (formula := _expansion(kitchen, where, rule.expansion)) is None:
        return steps

    def replacement(step: Step) -> Replacement | None:
        return _replacement(kitchen, step, formula, rule.vars, 0) if is_chosen(step.id) else None

    return splice(kitchen, steps, replacement)


def _expansion(kitchen: Kitchen, where: Step | str, name: str) -> Formula | None:
    try:
        loaded = kitchen.load(name)
    except Refusal as refusal:
        kitchen.fault(where, refusal.message)
        return None
    formula = inherit(kitchen, loaded)
    if formula.type != EXPANSION:
        kitchen.fault(where, f'"{name}" is not an expansion formula (type={formula.type})')
    elif not formula.template:
        kitchen.fault(where, f'"{name}" has no template steps')
    else:
        check_template(kitchen, formula.template)
        return formula
    return None


def _replacement(
    kitchen: Kitchen, target: Step, formula: Formula, given: Mapping[str, str], depth: int
) -> Replacement:
    values = {**formula.defaults, **given, "target": target.id, "target.id": target.id}
    values |= {"target.title": target.title, "target.description": target.description}
    filled = tuple(_filled(kitchen, step, values, depth) for step in formula.template)
    *steps, last = in_place_of(kitchen, target, _inline(kitchen, filled, depth + 1))
    # The target's dependents move to the last step, so its children must go there too.
    last = replace(last, children=last.children + target.children)
    return Replacement((*steps, last), (last.id,))


def _filled(kitchen: Kitchen, step: Step, values: Mapping[str, str], depth: int) -> Step:
    def fill(text: str) -> str:
        return kitchen.fill(step, text, values)

    if depth > MAX_DEPTH:
        kitchen.stop(step, f"expansion depth limit exceeded: max {MAX_DEPTH} levels")
    if step.origin and (lost := [key for key in _NOT_KEPT if getattr(step, key)]):
        place = f"{step.origin.file}: {step.origin.place}"
        kitchen.warn(f"{place}: a template step does not keep its {', '.join(lost)}")
    return Step(
        id=fill(step.id),
        title=fill(step.title),
        description=fill(step.description),
        design=fill(step.design),
        acceptance=fill(step.acceptance),
        type=step.type,
        priority=step.priority,
        assignee=fill(step.assignee),
        labels=tuple(map(fill, step.labels)),
        needs=tuple(map(fill, step.needs)),
        depends_on=tuple(map(fill, step.depends_on)),
        expand=step.expand,
        expand_vars={name: fill(value) for name, value in step.expand_vars.items()},
        children=tuple(_filled(kitchen, child, values, depth + 1) for child in step.children),
        origin=step.origin,
    )
