"""The last check: that every step can come to an end."""

from graphlib import CycleError, TopologicalSorter
from itertools import groupby

from beadlog.projections.workflows.formulas.context import Kitchen
from beadlog.projections.workflows.formulas.model import Steps, walk

_START, _END = "start", "end"
_STEPS_SHOWN = 12


def check_order(kitchen: Kitchen, steps: Steps) -> None:
    """A step starts after its blockers end and its parent starts, and ends after its children.

    So this finds plain cycles, and also a step that needs its own parent or child.
    """
    by_id = {step.id: step for step in walk(steps)}
    order: TopologicalSorter[tuple[str, str]] = TopologicalSorter()
    for step in by_id.values():
        order.add((step.id, _END), (step.id, _START), *((c.id, _END) for c in step.children))
        order.add((step.id, _START), *((target, _END) for target in step.blockers))
        for child in step.children:
            order.add((child.id, _START), (step.id, _START))
        if step.spawner in by_id and step.waits_for != "any-children":
            order.add((step.id, _START), *((c.id, _END) for c in by_id[step.spawner].children))
    try:
        order.prepare()
    except CycleError as error:
        ids = [each for each, _ in groupby(step_id for step_id, _ in reversed(error.args[1]))]
        ids = ids * 2 if len(ids) == 1 else ids
        shown = ids if len(ids) <= _STEPS_SHOWN else [*ids[:_STEPS_SHOWN], "...", ids[-1]]
        kitchen.fault(by_id[ids[0]], f"dependency cycle: {' -> '.join(shown)}")
