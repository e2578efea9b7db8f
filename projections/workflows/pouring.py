"""Making protos and molecules out of formulas."""

from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board, NotFound
from beadlog.projections.tracker.rules.values import checked_fields
from beadlog.projections.tracker.service import Tracker
from beadlog.projections.tracker.session import Session
from beadlog.projections.tracker.vocabulary import BLOCKS, CONDITIONAL_BLOCKS, PARENT_CHILD
from beadlog.projections.values import jsontext
from beadlog.projections.values.arguments import listed
from beadlog.projections.values.dropped import Dropped
from beadlog.projections.workflows import blueprints, stamping
from beadlog.projections.workflows.blueprints import Blueprint, Draft
from beadlog.projections.workflows.formula_files import FormulaNotFound, Library
from beadlog.projections.workflows.formulas.model import VAPOR, Formula
from beadlog.projections.workflows.trees import TEMPLATE, is_proto

SEQUENTIAL = "sequential"
BOND_EDGES = {SEQUENTIAL: BLOCKS, "parallel": PARENT_CHILD, "conditional": CONDITIONAL_BLOCKS}


class Poured(TypedDict):
    new_epic_id: str
    id_mapping: dict[str, str]
    """From each id in the proto to the new issue's."""
    created: int
    attached: NotRequired[int]
    phase: str


class StoredProto(TypedDict):
    proto_id: str
    formula: str
    created: int
    variables: list[str]
    bond_points: NotRequired[list[str]]


def bond_edge(bond_type: str) -> str:
    if bond_type not in BOND_EDGES:
        raise Refusal(f'invalid bond type "{bond_type}"', hint=f"use {', '.join(BOND_EDGES)}")
    return BOND_EDGES[bond_type]


class Pouring:
    """Wherever a `source` is taken, it is a formula's name or path, or else a proto's id."""

    def __init__(self, tracker: Tracker, formulas: Library) -> None:
        self._tracker = tracker
        self._formulas = formulas

    def pour(
        self,
        source: str,
        values: Mapping[str, str] | None = None,
        *,
        assignee: str = "",
        attach: Sequence[str] = (),
        attach_type: str = SEQUENTIAL,
    ) -> Poured:
        """Create a molecule, with the `attach` sources bonded to it, in one transaction."""
        edge_type, given = bond_edge(attach_type), values or {}
        attach = listed(attach)
        cooked = {
            name: self._cooked(name, given, is_liquid=True, is_alone=not attach)
            for name in (source, *attach)
        }

        def decide(session: Session) -> Poured:
            def drafts_of(name: str) -> list[Draft]:
                return (cooked[name] or _stored(session.board, name)).filled(given)

            drafts = drafts_of(source)
            if assignee:
                drafts[0].fields["assignee"] = assignee
            poured = _poured(stamping.stamp(session, drafts), "liquid")
            anchor = session.board.find(poured["new_epic_id"]), edge_type
            extras = [stamping.stamp(session, drafts_of(name), anchor=anchor) for name in attach]
            poured["attached"] = sum(map(len, extras))
            return poured

        return self._tracker.write(decide)

    def wisp(
        self, source: str, values: Mapping[str, str] | None = None, *, root_only: bool = False
    ) -> Poured:
        """Create a molecule that stays on this clone."""
        cooked = self._cooked(source, values or {})

        def decide(session: Session) -> Poured:
            drafts = (cooked or _stored(session.board, source)).filled(values or {})
            wanted = drafts[:1] if root_only else drafts
            return _poured(stamping.stamp(session, wanted, is_wisp=True), VAPOR)

        return self._tracker.write(decide)

    def preview(self, source: str, values: Mapping[str, str] | None = None) -> list[Draft]:
        """What a pour would create, the root first."""
        cooked = self._cooked(source, values or {})

        def query(board: Board) -> list[Draft]:
            drafts = (cooked or _stored(board, source)).filled(values or {})
            for draft in drafts:
                checked_fields(board, draft.fields)
            return drafts

        return self._tracker.read(query)

    def persist(self, formula: str, *, prefix: str = "", force: bool = False) -> StoredProto:
        """Store a formula as a proto, with its placeholders intact."""
        cooked = self._formulas.cook(formula)
        blueprint = blueprints.from_formula(cooked, prefix)
        self._tracker.write(lambda s: stamping.store_proto(s, blueprint.drafts, force=force))
        stored: StoredProto = {
            "proto_id": blueprint.drafts[0].key,
            "formula": cooked.name,
            "created": len(blueprint.drafts),
            "variables": blueprint.placeholders(),
        }
        if cooked.compose and cooked.compose.bond_points:
            stored["bond_points"] = [point.id for point in cooked.compose.bond_points]
        return stored

    def _cooked(
        self,
        source: str,
        values: Mapping[str, str],
        *,
        is_liquid: bool = False,
        is_alone: bool = True,
    ) -> Blueprint | None:
        """Files are read here, before the lock is taken."""
        try:
            cooked = self._formulas.cook(source, values)
        except FormulaNotFound:
            return None
        if is_liquid and cooked.phase == VAPOR:
            self._formulas.warn(
                f'formula "{cooked.name}" recommends vapor phase; '
                f"`bd mol wisp {cooked.name}` keeps it out of the shared history"
            )
        blueprint = blueprints.from_formula(cooked)
        if left := [n for n in blueprint.placeholders() if n not in {*values, *cooked.vars}]:
            names = ", ".join("{{" + name + "}}" for name in left)
            self._formulas.warn(f"{cooked.name}: no value is given, so the text keeps {names}")
        if is_alone:
            dropped = Dropped(cooked.name)
            dropped.left_out("values of unknown variables", *self._unused(source, cooked, values))
            dropped.tell(self._formulas.warn)
        return blueprint

    def _unused(self, source: str, cooked: Formula, values: Mapping[str, str]) -> list[str]:
        if not (undeclared := [name for name in values if name not in cooked.vars]):
            return []
        # Conditions and ranges are gone from what is cooked, so the file is searched too.
        text = jsontext.dump([cooked, self._formulas.load(source)])
        return [name for name in undeclared if "{" + name + "}" not in text]


def _stored(board: Board, source: str) -> Blueprint:
    try:
        root = board.find(source)
    except NotFound:
        raise Refusal(
            f"{source} not found as formula or proto ID", hint="`bd formula list` shows formulas"
        ) from None
    if not is_proto(root):
        raise Refusal(
            f"{root.id} is not a proto (missing '{TEMPLATE}' label)",
            hint=f"`bd mol distill {root.id}` makes a formula of it",
        )
    return blueprints.from_proto(board, root)


def _poured(ids: dict[str, str], phase: str) -> Poured:
    root_id = next(iter(ids.values()))
    return {"new_epic_id": root_id, "id_mapping": ids, "created": len(ids), "phase": phase}
