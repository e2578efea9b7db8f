"""Molecules: `workflows.molecules`."""

import os
from collections.abc import Mapping
from typing import TypedDict

from msgspec import json

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.model import Bead
from beadlog.projections.workflows import bonding, distilling, position, structure, surveys
from beadlog.projections.workflows.library import JSON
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

    def show(self, id: str, *, parallel: bool = False) -> structure.Structure:
        """A molecule's issues and the edges among them."""
        return self._tracker.read(lambda b: structure.structure(b, b.find(id), parallel=parallel))

    def ready(self, id: str) -> structure.ReadySteps:
        """Its issues that nothing blocks, the root and gates included."""
        return self._tracker.read(lambda board: structure.ready_steps(board, board.find(id)))

    def current(
        self, id: str = "", *, agent: str = "", steps: slice = slice(None)
    ) -> list[position.Position]:
        """Where a molecule stands or, with no id, each that the agent is working on."""
        agent = agent or self._tracker.access.identity.actor
        return self._tracker.read(
            lambda b: [position.position(b, root, agent, steps) for root in _meant(b, id, agent)]
        )

    def progress(self, id: str = "") -> position.Progress | None:
        """Counts of the direct children. None if there is no id and no active molecule."""
        agent = "" if id else self._tracker.access.identity.actor
        return self._tracker.read(
            lambda b: next((position.progress(b, root) for root in _meant(b, id, agent)), None)
        )

    def advance(self, closed_id: str, *, claim: bool = True) -> position.Advance | None:
        """Find the step after a closed one, and claim it. None if that was in no molecule."""
        return self._tracker.write(
            lambda session: position.advance(session, session.board.find(closed_id), claim=claim)
        )

    def last_activity(self, id: str) -> position.Activity:
        return self._tracker.read(lambda board: position.last_activity(board, board.find(id)))

    def gated(self) -> list[surveys.Resumable]:
        """Molecules with a ready step behind a closed gate, and no hooked issue."""
        return self._tracker.read(surveys.resumable)

    def stale(
        self, *, blocking: bool = False, unassigned: bool = False, include_childless: bool = False
    ) -> list[surveys.Stale]:
        """Unclosed epics and molecules whose children are all closed."""
        found = self._tracker.read(lambda b: surveys.stale(b, include_childless=include_childless))
        found = [each for each in found if each["blocking_count"] or not blocking]
        return [each for each in found if "assignee" not in each or not unassigned]


def _meant(board: Board, id: str, agent: str) -> list[Bead]:
    return [board.find(id)] if id else position.active_molecules(board, agent)
