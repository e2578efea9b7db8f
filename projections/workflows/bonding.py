"""Joining two protos or molecules."""

import re
from collections.abc import Mapping
from typing import NamedTuple, NotRequired, TypedDict

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board, NotFound
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.rules import creation, links
from beadlog.projections.tracker.service import Tracker
from beadlog.projections.tracker.session import Session
from beadlog.projections.tracker.vocabulary import PARENT_CHILD
from beadlog.projections.values import jsontext
from beadlog.projections.workflows import blueprints, stamping
from beadlog.projections.workflows.blueprints import Blueprint, Draft
from beadlog.projections.workflows.formula_files import FormulaNotFound, Library
from beadlog.projections.workflows.formulas.variables import Substitution
from beadlog.projections.workflows.linked_beads import fitted
from beadlog.projections.workflows.pouring import bond_edge
from beadlog.projections.workflows.trees import EPIC, TEMPLATE, is_proto

PROTO_RESULT, MOLECULE_RESULT = "compound_proto", "compound_molecule"

Operand = Bead | Blueprint


class Bonded(TypedDict):
    result_id: str
    result_type: str
    bond_type: str
    spawned: NotRequired[int]
    id_mapping: NotRequired[dict[str, str]]


class Bond(NamedTuple):
    type: str
    title: str
    values: Mapping[str, str]
    ref: str
    is_wisp: bool | None


def bond(
    tracker: Tracker, formulas: Library, names: tuple[str, str], how: Bond, *, dry_run: bool
) -> Bonded:
    """A dry run checks the operands and values, and leaves out the ids that it would make."""
    bond_edge(how.type)
    if names[0] == names[1]:
        raise _bond_to_itself(names[0])
    cooked = {name: _formula(tracker, formulas, name, how.values) for name in names}

    def operands(board: Board) -> tuple[Operand, Operand]:
        return cooked[names[0]] or board.find(names[0]), cooked[names[1]] or board.find(names[1])

    if dry_run:
        return tracker.read(lambda board: _preview(board, *operands(board), how))
    return tracker.write(lambda session: _join(session, *operands(session.board), how))


def _formula(
    tracker: Tracker, formulas: Library, name: str, values: Mapping[str, str]
) -> Blueprint | None:
    """A full id outranks a formula, which outranks the start of an id."""
    if tracker.read(lambda board: board.by_id(name)):
        return None
    try:
        return blueprints.from_formula(formulas.cook(name, values))
    except FormulaNotFound as missing:
        try:
            tracker.read(lambda board: board.find(name))
        except NotFound:
            message = f"'{name}' not found as issue or formula"
            raise Refusal(message, hint=missing.hint) from None
        return None


def _molecules(*operands: Operand) -> list[Bead]:
    return [each for each in operands if isinstance(each, Bead) and not is_proto(each)]


def _drafts(board: Board, first: Operand, second: Operand, how: Bond) -> list[Draft]:
    proto = second if _molecules(first) else first
    blueprint = blueprints.from_proto(board, proto) if isinstance(proto, Bead) else proto
    return blueprint.filled(how.values)


def _preview(board: Board, first: Operand, second: Operand, how: Bond) -> Bonded:
    molecules = _molecules(first, second)
    if not molecules:
        return _bonded("", PROTO_RESULT, how)
    bonded = _bonded(molecules[0].id, MOLECULE_RESULT, how)
    if len(molecules) == 1:
        _root_id(molecules[0], how)
        bonded["spawned"] = len(_drafts(board, first, second, how))
    else:
        links.link(board, "", molecules[1], molecules[0], bond_edge(how.type), one_per_pair=False)
    return bonded


def _join(session: Session, first: Operand, second: Operand, how: Bond) -> Bonded:
    molecules, edge_type = _molecules(first, second), bond_edge(how.type)
    if not molecules:
        compound = _compound(session, _stored(session, first), _stored(session, second), how)
        return _bonded(compound.id, PROTO_RESULT, how)
    base = molecules[0]
    bonded = _bonded(base.id, MOLECULE_RESULT, how)
    if len(molecules) == 2:
        _link(session, molecules[1], base, edge_type)
        return bonded
    ids = stamping.stamp(
        session,
        _drafts(session.board, first, second, how),
        is_wisp=base.ephemeral if how.is_wisp is None else how.is_wisp,
        root_id=_root_id(base, how),
        anchor=(base, edge_type),
    )
    bonded["spawned"], bonded["id_mapping"] = len(ids), ids
    return bonded


def _root_id(base: Bead, how: Bond) -> str:
    if not how.ref:
        return ""
    name = Substitution(how.values)(how.ref)
    if not re.fullmatch(r"[A-Za-z0-9_.-]+", name):
        raise Refusal(
            f'invalid --ref "{name[:80]}": only letters, digits, "_", "." and "-" are allowed',
            hint="give each of its placeholders a value with --var",
        )
    return f"{base.id}.{name}"


def _stored(session: Session, proto: Operand) -> Bead:
    if isinstance(proto, Bead):
        return proto
    stamping.store_proto(session, proto.drafts, force=False)
    return session.board.find(proto.drafts[0].key)


def _compound(session: Session, first: Bead, second: Bead, how: Bond) -> Bead:
    if first.uid == second.uid:
        raise _bond_to_itself(first.id)
    sources = [{"source_id": proto.id, "bond_type": how.type} for proto in (first, second)]
    fields = {
        "title": how.title or fitted(f"Compound: {first.title} + {second.title}"),
        "description": f"Compound proto bonding {first.id} and {second.id}",
        "issue_type": EPIC,
        "priority": min(first.priority, second.priority),
        "is_template": True,
        "bonded_from": jsontext.dump(sources),
    }
    uid = session.random(UID_BYTES)
    session.emit(creation.create(session.board, session.author, uid, fields, labels=[TEMPLATE]))
    for proto in (first, second):
        _link(session, proto, session.board[uid], PARENT_CHILD)
    if bond_edge(how.type) != PARENT_CHILD:
        _link(session, second, first, bond_edge(how.type))
    return session.board[uid]


def _bond_to_itself(name: str) -> Refusal:
    return Refusal(f"cannot bond {name} to itself", hint="name two different ones")


def _link(session: Session, bead: Bead, target: Bead, edge_type: str) -> None:
    board = session.board
    session.emit(
        links.link(board, session.actor, board[bead.uid], target, edge_type, one_per_pair=False)
    )


def _bonded(result_id: str, result_type: str, how: Bond) -> Bonded:
    return {"result_id": result_id, "result_type": result_type, "bond_type": how.type}
