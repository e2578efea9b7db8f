"""Pass 1: `extends`."""

from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.projections.workflows.formulas.context import Kitchen
from beadlog.projections.workflows.formulas.model import Compose, Formula, Steps

T = TypeVar("T")

MAX_ANCESTRY = 32


def inherit(kitchen: Kitchen, formula: Formula) -> Formula:
    resolved: dict[str, Formula] = {}

    def resolve(child: Formula, chain: tuple[Formula, ...]) -> Formula:
        if any(child.source == heir.source for heir in chain):
            names = " -> ".join(each.name for each in (*chain, child))
            kitchen.stop("extends", f"circular extends detected: {names}")
        if len(chain) > MAX_ANCESTRY:
            kitchen.stop("extends", f"the chain is past the limit of {MAX_ANCESTRY} formulas")
        parents = []
        for name in dict.fromkeys(child.extends):
            if name not in resolved:
                resolved[name] = resolve(_parent(kitchen, child, name), (*chain, child))
            parents.append(resolved[name])
        merged = _merge(child, parents) if parents else child
        kitchen.limit("extends", steps=len(merged.steps))
        return merged

    return resolve(formula, ())


def _parent(kitchen: Kitchen, child: Formula, name: str) -> Formula:
    try:
        return kitchen.load(name)
    except Refusal as refusal:
        kitchen.stop(f"extends of {child.name}", refusal.message)


def _merge(child: Formula, parents: list[Formula]) -> Formula:
    family = [*parents, child]
    variables = {name: v for parent in reversed(parents) for name, v in parent.vars.items()}
    return replace(
        child,
        extends=(),
        description=child.description or next((p.description for p in parents), ""),
        phase=child.phase or next((p.phase for p in parents if p.phase), ""),
        pour=any(each.pour for each in family),
        vars=variables | child.vars,
        steps=_overridden(_joined(p.steps for p in parents), child.steps),
        template=_overridden(_joined(p.template for p in parents), child.template),
        advice=_joined(each.advice for each in family),
        pointcuts=_joined(each.pointcuts for each in family),
        compose=_composed([each.compose for each in family if each.compose]),
    )


def _joined(groups: Iterable[tuple[T, ...]]) -> tuple[T, ...]:
    """What two parents have from one ancestor counts once."""
    return tuple({id(item): item for group in groups for item in group}.values())


def _overridden(inherited: Steps, own: Steps) -> Steps:
    places = {step.id: index for index, step in enumerate(inherited)}
    steps = list(inherited)
    for step in own:
        if step.id in places:
            steps[places.pop(step.id)] = step
        else:
            steps.append(step)
    return tuple(steps)


def _composed(sides: list[Compose]) -> Compose | None:
    if not sides:
        return None
    return Compose(
        bond_points=tuple({p.id: p for side in sides for p in side.bond_points}.values()),
        hooks=_joined(side.hooks for side in sides),
        expand=_joined(side.expand for side in sides),
        map=_joined(side.map for side in sides),
        branch=_joined(side.branch for side in sides),
        gate=_joined(side.gate for side in sides),
        aspects=tuple(dict.fromkeys(name for side in sides for name in side.aspects)),
    )
