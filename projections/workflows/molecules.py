"""Molecules: `workflows.molecules`."""

import os
from collections.abc import Mapping
from typing import TypedDict

from msgspec import json

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.workflows import (
    bonding,
    distilling,
    molecule_progress,
    molecule_queries,
    molecule_structure,
)
from beadlog.projections.workflows.formula_files import JSON
from beadlog.projections.workflows.pouring import SEQUENTIAL, Pouring


class Distilled(TypedDict):
    formula_name: str
    formula_path: str
    steps: int
    variables: list[str]


class Molecules(Pouring):
    def bond(
        self,
        first: str,
        second: str,
        type: str = SEQUENTIAL,
        *,
        title: str = "",
        values: Mapping[str, str] | None = None,
        ref: str = "",
        ephemeral: bool | None = None,
        dry_run: bool = False,
    ) -> bonding.Bonded:
        """Join two issues or formulas. What is poured takes the molecule's phase by default."""
        how = bonding.Bond(type, title, values or {}, ref, ephemeral)
        return bonding.bond(self._tracker, self._formulas, (first, second), how, dry_run=dry_run)

    def distill(
        self,
        id: str,
        name: str = "",
        values: Mapping[str, str] | None = None,
        *,
        folder: str = "",
        dry_run: bool = False,
    ) -> Distilled:
        """Write a formula that repeats an epic, with `values` turned back into variables."""
        if name != os.path.basename(name) or name.startswith(".") or "\0" in name:
            raise Refusal(f'invalid formula name "{name}"', hint="give the folder with --output")
        formula = self._tracker.read(
            lambda board: distilling.distill(board, board.find(id), name, values or {})
        )
        if edges := self._tracker.read(lambda board: distilling.left_out(board, board.find(id))):
            self._formulas.warn(f"the formula does not have these edges: {', '.join(edges)}")
        folder = os.path.abspath(folder or self._formulas.writable_folder())
        path = os.path.join(folder, formula.name + JSON)
        if not dry_run:
            self._formulas.save(path, json.format(json.encode(formula)).decode() + "\n")
        return {
            "formula_name": formula.name,
            "formula_path": path,
            "steps": len(formula.steps),
            "variables": list(formula.vars),
        }

    def show(self, id: str, *, parallel: bool = False) -> molecule_structure.Structure:
        """A molecule's issues and the edges among them."""
        return self._tracker.read(
            lambda b: molecule_structure.structure(b, b.find(id), parallel=parallel)
        )

    def ready(self, id: str) -> molecule_structure.ReadySteps:
        """Its issues that nothing blocks, the root and gates included."""
        return self._tracker.read(
            lambda board: molecule_structure.ready_steps(board, board.find(id))
        )

    def current(
        self, id: str = "", *, agent: str = "", steps: slice = slice(None)
    ) -> list[molecule_progress.Position]:
        """Where a molecule stands or, with no id, each that the agent is working on."""
        agent = agent or self._tracker.access.identity.actor
        return self._tracker.read(
            lambda b: [
                molecule_progress.position(b, root, agent, steps) for root in _meant(b, id, agent)
            ]
        )

    def progress(self, id: str = "") -> molecule_progress.Progress | None:
        """Counts of the direct children. None if there is no id and no active molecule."""
        agent = "" if id else self._tracker.access.identity.actor
        return self._tracker.read(
            lambda b: next(
                (molecule_progress.progress(b, root) for root in _meant(b, id, agent)), None
            )
        )

    def advance(self, closed_id: str, *, claim: bool = True) -> molecule_progress.Advance | None:
        """Find the step after a closed one, and claim it. None if that was in no molecule."""
        return self._tracker.write(
            lambda session: molecule_progress.advance(
                session, session.board.find(closed_id), claim=claim
            )
        )

    def last_activity(self, id: str) -> molecule_progress.Activity:
        return self._tracker.read(
            lambda board: molecule_progress.last_activity(board, board.find(id))
        )

    def gated(self) -> list[molecule_queries.Resumable]:
        """Molecules with a ready step behind a closed gate, and no hooked issue."""
        return self._tracker.read(molecule_queries.resumable)

    def stale(
        self, *, blocking: bool = False, unassigned: bool = False, include_childless: bool = False
    ) -> list[molecule_queries.Stale]:
        """Unclosed epics and molecules whose children are all closed."""
        found = self._tracker.read(
            lambda b: molecule_queries.stale(b, include_childless=include_childless)
        )
        found = [each for each in found if each["blocking_count"] or not blocking]
        return [each for each in found if "assignee" not in each or not unassigned]


def _meant(board: Board, id: str, agent: str) -> list[Bead]:
    return [board.find(id)] if id else molecule_progress.active_molecules(board, agent)
