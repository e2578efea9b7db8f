"""The beads that a formula or a stored proto stands for, before they have ids."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.rules.acceptance import BOOKBAG_GATE
from beadlog.projections.tracker.rules.values import metadata_text
from beadlog.projections.tracker.vocabulary import BLOCKS, PARENT_CHILD, WAITS_FOR, canonical_type
from beadlog.projections.values import jsontext
from beadlog.projections.values.durations import parse_duration_ns
from beadlog.projections.workflows.formulas import variables
from beadlog.projections.workflows.formulas.model import (
    STEP_TYPES,
    Formula,
    Gate,
    Step,
    Steps,
    Variable,
)
from beadlog.projections.workflows.formulas.splicing import with_strings
from beadlog.projections.workflows.trees import GATE, MOLECULE, TEMPLATE, members

_SUBSTITUTED = (
    "title",
    "description",
    "design",
    "acceptance_criteria",
    "notes",
    "assignee",
    "await_id",
)
_COPIED = (
    *_SUBSTITUTED,
    "priority",
    "issue_type",
    "estimated_minutes",
    "metadata",
    "spec_id",
    "bonded_from",
    "await_type",
    "timeout",
    "source_formula",
    "mol_type",
    "work_type",
)


class Link(NamedTuple):
    key: str
    type: str
    metadata: str = ""


class Draft(NamedTuple):
    key: str
    """Its id in the proto, such as `release.build`."""
    fields: dict[str, Any]
    labels: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()


class Blueprint(NamedTuple):
    drafts: list[Draft]
    """The root first."""
    declared: Mapping[str, Variable]
    description: str = ""
    """The root's, if its own comes out empty."""

    def placeholders(self) -> list[str]:
        names = (*_SUBSTITUTED, "metadata")
        texts = [draft.fields.get(name, "") for draft in self.drafts for name in names]
        return variables.placeholders(texts + [each for d in self.drafts for each in d.labels])

    def filled(self, given: Mapping[str, str]) -> list[Draft]:
        """With values for the placeholders. A declared one must have a value or a default."""
        defaults = {n: v.default for n, v in self.declared.items() if v.default is not None}
        values = defaults | dict(given)
        missing = [n for n in self.placeholders() if n in self.declared and n not in values]
        faults = variables.value_faults(self.declared, given)
        variables.refuse(faults, missing, "missing required variables:")
        fill = variables.Substitution(values)
        drafts = [_filled(draft, fill) for draft in self.drafts]
        root = drafts[0].fields
        if not root["title"].strip():
            root["title"] = root["source_formula"] or drafts[0].key
        root["description"] = root["description"] or fill(self.description)
        return drafts


def _filled(draft: Draft, fill: Callable[[str], str]) -> Draft:
    fields = {n: fill(value) if n in _SUBSTITUTED else value for n, value in draft.fields.items()}
    if "{{" in fields.get("metadata", ""):
        fields["metadata"] = metadata_text(with_strings(jsontext.load(fields["metadata"]), fill))
    return draft._replace(fields=fields, labels=tuple(map(fill, draft.labels)))


def from_formula(cooked: Formula, prefix: str = "") -> Blueprint:
    root_key = prefix + cooked.name
    root = {
        "title": "{{title}}" if "title" in cooked.vars else cooked.name,
        "description": "{{desc}}" if "desc" in cooked.vars else cooked.description,
        "issue_type": MOLECULE,
        "source_formula": cooked.name,
    }
    placed = list(_placed(cooked.steps, root_key))
    keys = {step.id: f"{parent}.{step.id}" for step, parent in placed}
    exits = {step.id: _gate_key(step, parent) for step, parent in placed if step.has_exit_gate}
    drafts = [Draft(root_key, root)]
    for step, parent in placed:
        drafts += _step_drafts(step, parent, keys, exits)
    seen: set[str] = set()
    for draft in drafts:
        if draft.key in seen:
            raise Refusal(
                f"two issues of {cooked.source} would be called {draft.key}",
                hint="rename the step; a gate takes the name gate-STEP, and a child PARENT.STEP",
            )
        seen.add(draft.key)
    return Blueprint(drafts, cooked.vars, cooked.description)


def from_proto(board: Board, root: Bead) -> Blueprint:
    """A stored proto has no defaults, so all of its placeholders are demanded."""
    beads = members(board, root)
    keys = {bead.uid: bead.id for bead in beads}
    drafts = [
        Draft(
            bead.id,
            {name: getattr(bead, name) for name in _COPIED},
            tuple(label for label in bead.labels if label != TEMPLATE),
            tuple(Link(keys[e.target], e.type, e.metadata) for e in bead.edges if e.target in keys),
        )
        for bead in beads
    ]
    drafts[0].fields["issue_type"] = MOLECULE
    return Blueprint(drafts, dict.fromkeys(Blueprint(drafts, {}).placeholders(), Variable()))


def gate_fields(await_type: str, await_id: str, timeout_ns: int, repo: object) -> dict[str, Any]:
    """`repo` is that key of the blocked issue's metadata, which a GitHub gate inherits."""
    is_inherited = repo and await_type.startswith("gh:")
    return {
        "title": f"Gate: {await_type} {await_id}".rstrip(),
        "issue_type": GATE,
        "await_type": await_type,
        "await_id": await_id,
        "timeout": timeout_ns,
        "metadata": metadata_text({"repo": repo} if is_inherited else None),
    }


def _placed(steps: Steps, parent_key: str) -> Iterator[tuple[Step, str]]:
    for step in steps:
        yield step, parent_key
        yield from _placed(step.children, f"{parent_key}.{step.id}")


def _gate_key(step: Step, parent_key: str) -> str:
    return f"{parent_key}.gate-{step.id}"


def _step_drafts(
    step: Step, parent_key: str, keys: Mapping[str, str], exits: Mapping[str, str]
) -> list[Draft]:
    key, parent, labels = keys[step.id], Link(parent_key, PARENT_CHILD), step.labels
    links = [parent, *(Link(keys[target], BLOCKS) for target in step.blockers)]
    links += (Link(exits[target], BLOCKS) for target in step.blockers if target in exits)
    if step.waits_for:
        labels += (f"gate:{step.waits_for}",)
    if step.spawner:
        kind = step.waits_for if step.waits_for == "any-children" else "all-children"
        links.append(Link(keys[step.spawner], WAITS_FOR, jsontext.dump({"gate": kind})))
    if step.gate and step.id not in exits:
        links.append(Link(_gate_key(step, parent_key), BLOCKS))
    draft = Draft(key, _step_fields(step), labels, tuple(dict.fromkeys(links)))
    if step.gate is None:
        return [draft]
    gate_links = (parent, Link(key, BLOCKS)) if step.id in exits else (parent,)
    gate = _gate_of(step, step.gate)
    if gate["await_type"] == BOOKBAG_GATE:
        # It may wait for a step, whose id is not known until it is poured.
        gate["await_id"] = keys.get(gate["await_id"], gate["await_id"])
    return [draft, Draft(_gate_key(step, parent_key), gate, (), gate_links)]


def _step_fields(step: Step) -> dict[str, Any]:
    issue_type = canonical_type(step.type)
    issue_type = issue_type if issue_type in STEP_TYPES else "task"
    return {
        "title": step.title,
        "description": step.description,
        "notes": step.notes,
        "design": step.design,
        "acceptance_criteria": step.acceptance,
        "assignee": step.assignee,
        "priority": 2 if step.priority is None else step.priority,
        "issue_type": "epic" if step.children else issue_type,
        "metadata": metadata_text(step.metadata) if step.metadata else "",
    }


def _gate_of(step: Step, gate: Gate) -> dict[str, Any]:
    timeout_ns = 0
    with suppress(Refusal):
        timeout_ns = parse_duration_ns(gate.timeout)
    fields = gate_fields(gate.type, gate.await_id or gate.id, timeout_ns, step.metadata.get("repo"))
    return fields | {"description": f"Async gate for step {step.id}"}
