"""Passes 4 and 6: advice, the formula's own or an aspect's, puts steps around others."""

from fnmatch import fnmatchcase

from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.projections.workflows.formulas.context import Kitchen
from beadlog.projections.workflows.formulas.inheritance import inherit
from beadlog.projections.workflows.formulas.model import (
    ASPECT,
    AdviceStep,
    Around,
    Formula,
    Origin,
    Step,
    Steps,
)
from beadlog.projections.workflows.formulas.splicing import Replacement, splice


def advise(kitchen: Kitchen, steps: Steps, adviser: Formula) -> Steps:
    for index, rule in enumerate(adviser.advice):
        if not rule.target:
            kitchen.fault(f"advice[{index}]", "target is required", adviser.source)
    if not adviser.advice:
        return steps
    return splice(kitchen, steps, lambda step: _advised(kitchen, step, adviser))


def apply_aspects(kitchen: Kitchen, steps: Steps, names: tuple[str, ...]) -> Steps:
    for index, name in enumerate(names):
        where = f"compose.aspects[{index}]"
        try:
            aspect = kitchen.load(name)
        except Refusal as refusal:
            kitchen.fault(where, refusal.message)
            continue
        if aspect.type == ASPECT:
            steps = advise(kitchen, steps, inherit(kitchen, aspect))
        else:
            kitchen.fault(where, f'"{name}" is not an aspect formula (type={aspect.type})')
    return steps


def _advised(kitchen: Kitchen, target: Step, adviser: Formula) -> Replacement | None:
    befores: list[Step] = []
    afters: list[Step] = []
    for index, rule in enumerate(adviser.advice):
        if fnmatchcase(target.id, rule.target):
            origin, around = Origin(adviser.source, f"advice[{index}]"), rule.around or Around()
            for advice in filter(None, (rule.before, *around.before)):
                befores.append(_inserted(kitchen, advice, target, origin, befores[-1:]))
            for advice in filter(None, (rule.after, *around.after)):
                afters.append(_inserted(kitchen, advice, target, origin, afters[-1:] or [target]))
    if not befores and not afters:
        return None
    if befores:
        target = replace(target, needs=(*target.needs, befores[-1].id))
    return Replacement((*befores, target, *afters), (target.id,))


def _inserted(
    kitchen: Kitchen, advice: AdviceStep, target: Step, origin: Origin, follows: list[Step]
) -> Step:
    values = {"step.id": target.id, "step.title": target.title}
    step = Step(
        id=kitchen.fill(target, advice.id, values),
        title=kitchen.fill(target, advice.title or advice.id, values),
        description=kitchen.fill(target, advice.description, values),
        type=advice.type,
        needs=tuple(each.id for each in follows),
        origin=origin,
    )
    if not step.id:
        kitchen.fault(step, "id is required")
    return step
