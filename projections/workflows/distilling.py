"""Making a formula out of work that was done by hand."""

import re
from collections.abc import Callable, Mapping, Sequence

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.rules.live_work import STRUCTURAL_TYPES
from beadlog.projections.tracker.vocabulary import BLOCKS, HARD_BLOCKERS, PARENT_CHILD
from beadlog.projections.values import jsontext
from beadlog.projections.workflows.formulas.model import WORKFLOW, Formula, Gate, Step, Variable
from beadlog.projections.workflows.trees import GATE, TEMPLATE, members


def distill(board: Board, root: Bead, name: str, pairs: Mapping[str, str]) -> Formula:
    """Of each pair, the side that is found in the text is the value, and the other its name."""
    beads = members(board, root)
    text = "\n".join(part for b in beads for part in _texts(b))
    names = dict(_value_and_name(left, right, text) for left, right in pairs.items())
    words = re.compile(_whole_words(sorted(names, key=len, reverse=True)))

    def general(text: str) -> str:
        return words.sub(lambda match: "{{" + names[match[0]] + "}}", text) if names else text

    gates = _entry_gates(board, beads)
    folded = {gate.uid for gate in gates.values()}
    steps = [bead for bead in beads[1:] if bead.uid not in folded]
    ids = _step_ids(steps)
    return Formula(
        name=name or slug(root.title),
        description=general(root.description),
        version=1,
        type=WORKFLOW,
        vars={n: Variable(f"Value for {n}", required=True) for n in names.values()},
        steps=tuple(_step(bead, ids, gates.get(bead.uid), general) for bead in steps),
    )


def left_out(board: Board, root: Bead) -> list[str]:
    """The edges that order an epic's issues, and that its formula will not have."""
    beads = members(board, root)
    steps = {bead.uid for bead in beads[1:]}
    return [
        f"{bead.id} → {target.id if target else edge.target_id} ({edge.type})"
        for bead in beads[1:]
        for edge, target in board.edges(bead)
        if edge.type in STRUCTURAL_TYPES
        and not (edge.type in HARD_BLOCKERS and edge.target in steps)
        and not (edge.type == PARENT_CHILD and edge.target == root.uid)
    ]


def _texts(bead: Bead) -> tuple[str, ...]:
    return bead.title, bead.description, bead.notes, bead.design, bead.acceptance_criteria


def slug(title: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", title.lower()))[:60].rstrip("-") or "untitled"


def _whole_words(values: Sequence[str]) -> str:
    return rf"(?<!\w)(?:{'|'.join(map(re.escape, values))})(?!\w)"


def _value_and_name(left: str, right: str, text: str) -> tuple[str, str]:
    for value, name in ((right, left), (left, right)):
        if value and re.search(_whole_words([value]), text):
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                hint = "a variable's name has letters, digits and underscores"
                raise Refusal(f'invalid variable name "{name}"', hint=hint)
            return value, name
    raise Refusal(
        f'neither "{left}" nor "{right}" found in the text of the epic',
        hint="give --var NAME=VALUE, where VALUE stands in a title or description as whole words",
    )


def _entry_gates(board: Board, beads: list[Bead]) -> dict[bytes, Bead]:
    """By step, the gates that a formula can express: each holds one step and waits for none."""
    gates: dict[bytes, Bead] = {}
    inside = {bead.uid for bead in beads[1:]}
    for gate in (bead for bead in beads[1:] if bead.issue_type == GATE):
        held = [step.uid for step in board.dependents(gate, BLOCKS) if step.uid in inside]
        if len(held) == 1 and all(edge.type not in HARD_BLOCKERS for edge in gate.edges):
            gates.setdefault(held[0], gate)
    return gates


def _step_ids(steps: list[Bead]) -> dict[bytes, str]:
    ids: dict[str, bytes] = {}
    for number, bead in enumerate(steps, 1):
        step_id = slug(bead.title)
        while step_id in ids:
            step_id += f"-{number}"
        ids[step_id] = bead.uid
    return {uid: step_id for step_id, uid in ids.items()}


def _step(
    bead: Bead, ids: Mapping[bytes, str], gate: Bead | None, general: Callable[[str], str]
) -> Step:
    blockers = (ids[e.target] for e in bead.edges if e.type in HARD_BLOCKERS and e.target in ids)
    gate = gate or (bead if bead.issue_type == GATE else None)
    metadata = jsontext.load(bead.metadata or "{}")
    return Step(
        id=ids[bead.uid],
        title=general(bead.title),
        description=general(bead.description),
        notes=general(bead.notes),
        design=general(bead.design),
        acceptance=general(bead.acceptance_criteria),
        metadata=metadata if isinstance(metadata, dict) else {},
        type=bead.issue_type,
        priority=bead.priority,
        labels=tuple(label for label in bead.labels if label != TEMPLATE),
        depends_on=tuple(dict.fromkeys(blockers)),
        gate=_gate(gate, general) if gate else None,
    )


def _gate(bead: Bead, general: Callable[[str], str]) -> Gate:
    seconds = f"{bead.timeout / 1e9:.9f}".rstrip("0").rstrip(".")
    timeout = f"{seconds}s" if bead.timeout else ""
    return Gate(bead.await_type, await_id=general(bead.await_id), timeout=timeout)
