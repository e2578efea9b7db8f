"""Pass 3: `compose.branch` and `compose.gate`."""

from collections import defaultdict

from msgspec.structs import replace

from beadlog.projections.values import jsontext
from beadlog.projections.workflows.formulas import conditions
from beadlog.projections.workflows.formulas.context import Kitchen
from beadlog.projections.workflows.formulas.model import Compose, Step, Steps, walk
from beadlog.projections.workflows.formulas.splicing import edited


def branch(kitchen: Kitchen, steps: Steps, compose: Compose) -> Steps:
    known = {step.id for step in walk(steps)}
    needs: defaultdict[str, list[str]] = defaultdict(list)
    labels: defaultdict[str, list[str]] = defaultdict(list)

    def are_known(where: str, key: str, *ids: str) -> bool:
        if not ids or not all(ids):
            kitchen.fault(where, f"{key} is required")
        for unknown in (each for each in ids if each and each not in known):
            kitchen.fault(where, f'{key}: step "{unknown}" not found')
        return bool(ids) and known.issuperset(ids)

    for index, fork in enumerate(compose.branch):
        parts = {"from": (fork.source,), "steps": fork.steps, "join": (fork.join,)}
        checks = [are_known(f"compose.branch[{index}]", key, *ids) for key, ids in parts.items()]
        if all(checks):
            for arm in fork.steps:
                needs[arm].append(fork.source)
            needs[fork.join] += fork.steps
    for index, gate in enumerate(compose.gate):
        where = f"compose.gate[{index}]"
        if not conditions.is_runtime_condition(gate.condition):
            kitchen.fault(where, f'invalid condition "{gate.condition}"')
        if are_known(where, "before", gate.before):
            labels[gate.before].append("gate:" + jsontext.dump({"condition": gate.condition}))

    def apply(step: Step) -> Step:
        return replace(
            step,
            needs=tuple(dict.fromkeys((*step.needs, *needs[step.id]))),
            labels=tuple(dict.fromkeys((*step.labels, *labels[step.id]))),
        )

    return edited(steps, apply) if needs or labels else steps
