"""The checks on a formula as it is written, once it has inherited."""

from collections.abc import Collection

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.vocabulary import canonical_type
from beadlog.projections.values.dropped import no_effect
from beadlog.projections.values.durations import parse_duration_ns
from beadlog.projections.workflows.formulas import conditions, variables
from beadlog.projections.workflows.formulas.context import Kitchen
from beadlog.projections.workflows.formulas.model import (
    FORMULA_TYPES,
    STEP_TYPES,
    VAPOR,
    Compose,
    Formula,
    OnComplete,
    Step,
    Steps,
    walk,
)

_WAITS = ("all-children", "any-children")


def validate(kitchen: Kitchen, formula: Formula) -> None:
    if not formula.name.strip():
        kitchen.fault("formula", "name is required")
    if formula.version < 1:
        kitchen.fault("version", "must be >= 1")
    if formula.type not in FORMULA_TYPES:
        kitchen.fault("type", f'invalid value "{formula.type}" (use {", ".join(FORMULA_TYPES)})')
    if formula.phase not in ("", "liquid", VAPOR):
        kitchen.warn(f'{formula.source}: the phase "{formula.phase}" is neither liquid nor vapor')
    _check_steps(kitchen, formula.steps, ())
    check_template(kitchen, formula.template)
    if formula.compose:
        _check_compose(kitchen, formula.compose, {step.id for step in walk(formula.steps)})
    _check_variables(kitchen, formula)
    if odd := sorted({step.type for step in walk(formula.steps) if _becomes_task(step)}):
        kitchen.warn(f"{formula.source}: steps of these types become tasks: {', '.join(odd)}")


def check_template(kitchen: Kitchen, template: Steps) -> None:
    """Its edges may name steps of the formula that uses it, so they are checked only there."""
    for step in walk(template):
        _check_step(kitchen, step)


def check_ids(kitchen: Kitchen, steps: Steps, outer: Collection[str] = ()) -> set[str]:
    """Ids must be unique, and edges must name them or an `outer` one. Returns them all."""
    known: set[str] = set()
    for step in walk(steps):
        if step.id and step.id in known:
            kitchen.fault(step, f'duplicate id "{step.id}"')
        known.add(step.id)
    known.update(outer)
    for step in walk(steps):
        spawner = [step.spawner] if step.spawner and step.spawner not in step.needs else []
        edges = {"needs": step.needs, "depends_on": step.depends_on, "waits_for": spawner}
        for key, targets in edges.items():
            for target in targets:
                if target not in known:
                    kitchen.fault(step, f'{key} references unknown step "{target}"')
    return known


def _becomes_task(step: Step) -> bool:
    is_known = canonical_type(step.type or "task") in STEP_TYPES
    return not (is_known or step.has_exit_gate or step.children)


def _check_steps(kitchen: Kitchen, steps: Steps, outer: Collection[str]) -> None:
    for step in walk(steps):
        _check_step(kitchen, step)
    known = check_ids(kitchen, steps, outer)
    for step in walk(steps):
        if step.loop:
            _check_steps(kitchen, step.loop.body, known)


def _check_step(kitchen: Kitchen, step: Step) -> None:
    if not step.id.strip():
        kitchen.fault(step, "id is required")
    if not step.title.strip() and not step.expand:
        kitchen.fault(step, "title is required (unless using expand)")
    if step.priority is not None and not 0 <= step.priority <= 4:
        kitchen.fault(step, f"priority must be 0-4, not {step.priority}")
    is_named = step.waits_for.startswith("children-of(") and step.waits_for.endswith(")")
    if step.waits_for and step.waits_for not in _WAITS and not (is_named and step.spawner):
        choices = f"{', '.join(_WAITS)} or children-of(ID)"
        kitchen.fault(step, f'waits_for has invalid value "{step.waits_for}" (use {choices})')
    if step.condition and not conditions.is_step_condition(step.condition):
        forms = "{{v}}, !{{v}}, {{v}} == x or {{v}} != x"
        kitchen.fault(step, f'invalid step condition "{step.condition}" (use {forms})')
    if step.gate and step.gate.timeout:
        try:
            parse_duration_ns(step.gate.timeout, "timeout")
        except Refusal as bad:
            why = f"as it is: {bad.message}; {bad.hint}"
            kitchen.warn(no_effect(f"the timeout of step {step.id}", why))
    if step.on_complete:
        _check_on_complete(kitchen, step, step.on_complete)


def _check_on_complete(kitchen: Kitchen, step: Step, action: OnComplete) -> None:
    if bool(action.for_each) != bool(action.bond):
        kitchen.fault(step, "on_complete: for_each and bond are required together")
    if action.for_each and not action.for_each.startswith("output."):
        kitchen.fault(step, 'on_complete: for_each must start with "output."')
    if action.parallel and action.sequential:
        kitchen.fault(step, "on_complete: cannot set both parallel and sequential")
    kitchen.fault(step, "on_complete is not supported, as nothing runs it; use `bd mol bond`")


def _check_compose(kitchen: Kitchen, compose: Compose, known: set[str]) -> None:
    for index, point in enumerate(compose.bond_points):
        where = f"compose.bond_points[{index}]" + (f" ({point.id})" if point.id else "")
        if not point.id:
            kitchen.fault(where, "id is required")
        if point.before_step and point.after_step:
            kitchen.fault(where, "cannot have both after_step and before_step")
        for key, anchor in (("before_step", point.before_step), ("after_step", point.after_step)):
            if anchor and anchor not in known:
                kitchen.fault(where, f'{key} references unknown step "{anchor}"')
    for index, hook in enumerate(compose.hooks):
        for key, value in (("trigger", hook.trigger), ("attach", hook.attach)):
            if not value:
                kitchen.fault(f"compose.hooks[{index}]", f"{key} is required")


def _check_variables(kitchen: Kitchen, formula: Formula) -> None:
    for name, variable in formula.vars.items():
        if variable.pattern and (problem := variables.pattern_fault(variable.pattern)):
            kitchen.fault(f"vars.{name}", f"invalid pattern: {problem}")
    torn = [name for name, v in formula.vars.items() if v.required and v.default is not None]
    used = variables.mentioned(formula) if torn else set()
    problem = "cannot have both required:true and default"
    for name in torn:
        # Published formulas say this of variables that they never use, where it decides nothing.
        if name in used or kitchen.faults:
            kitchen.fault(f"vars.{name}", problem)
        else:
            kitchen.warn(f"{formula.source}: vars.{name}: {problem}")
