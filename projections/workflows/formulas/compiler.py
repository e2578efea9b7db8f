"""Cooking: the passes, in their order."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from beadlog.projections.values import jsontext
from beadlog.projections.workflows.formulas import conditions
from beadlog.projections.workflows.formulas.advice import advise, apply_aspects
from beadlog.projections.workflows.formulas.branches import branch
from beadlog.projections.workflows.formulas.context import Kitchen
from beadlog.projections.workflows.formulas.deadlocks import check_order
from beadlog.projections.workflows.formulas.expansion import expand, standing_alone
from beadlog.projections.workflows.formulas.inheritance import inherit
from beadlog.projections.workflows.formulas.loops import unroll
from beadlog.projections.workflows.formulas.model import EXPANSION, Compose, Formula, Steps, walk
from beadlog.projections.workflows.formulas.validation import check_ids, validate


def cook(
    formula: Formula,
    load: Callable[[str], Formula],
    given: Mapping[str, str] | None = None,
    warn: Callable[[str], None] = lambda message: None,
) -> Formula:
    """The formula with plain steps and its placeholders intact, or `InvalidFormula`.

    `load` gives the formulas that it names. Conditions are decided only if values are `given`,
    which may be none at all.
    """
    kitchen = Kitchen(formula.source, load, warn)
    formula = inherit(kitchen, formula)
    validate(kitchen, formula)
    compose, values = formula.compose or Compose(), formula.defaults | dict(given or {})
    steps = unroll(kitchen, formula.steps, values)
    steps = branch(kitchen, steps, compose)
    steps = advise(kitchen, steps, formula)
    steps = expand(kitchen, steps, compose)
    steps = apply_aspects(kitchen, steps, compose.aspects)
    if formula.type == EXPANSION and formula.template and not steps:
        steps = standing_alone(kitchen, formula, values)
    if not kitchen.faults:  # Otherwise the same faults would come again under each copy's id.
        check_ids(kitchen, steps)
    if given is not None:
        steps = conditions.select(steps, values)
    _check_size(kitchen, steps)
    check_order(kitchen, steps)
    kitchen.refuse_faults()
    return replace(formula, steps=steps)


def _check_size(kitchen: Kitchen, steps: Steps) -> None:
    edges = text = 0
    for count, step in enumerate(walk(steps), 1):
        edges += len(step.blockers)
        text += len(jsontext.dump(replace(step, children=(), origin=None)))
        kitchen.limit(step, steps=count, edges=edges, text=text)
