"""`workspace.workflows`. Each part is imported when it is first used."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from beadlog.projections.stores import Stores
    from beadlog.projections.tracker.service import Tracker
    from beadlog.projections.workflows.formula_files import Library
    from beadlog.projections.workflows.gates import Gates
    from beadlog.projections.workflows.merge_slot import MergeSlot
    from beadlog.projections.workflows.molecules import Molecules
    from beadlog.projections.workflows.swarms import Swarms
    from beadlog.projections.workflows.wisps import Wisps


class Workflows:
    def __init__(self, workspace: Stores, tracker: Tracker | None = None) -> None:
        """Give `workspace.at(point).tracker` to look at the past."""
        self._workspace = workspace
        self._tracker = tracker or workspace.tracker

    @cached_property
    def formulas(self) -> Library:
        from beadlog.projections.workflows.formula_files import Library

        here = self._workspace
        warn = here.surroundings.warn
        return Library.around(here.location.start, here.location.files_dir, here.environ, warn)

    @cached_property
    def molecules(self) -> Molecules:
        from beadlog.projections.workflows.molecules import Molecules

        return Molecules(self._tracker, self.formulas)

    @cached_property
    def wisps(self) -> Wisps:
        from beadlog.projections.workflows.wisps import Wisps

        return Wisps(self._workspace, self._tracker)

    @cached_property
    def gates(self) -> Gates:
        from beadlog.projections.workflows.gates import Gates

        return Gates(self._workspace, self._tracker)

    @cached_property
    def swarms(self) -> Swarms:
        from beadlog.projections.workflows.swarms import Swarms

        return Swarms(self._tracker)

    @cached_property
    def merge_slot(self) -> MergeSlot:
        from beadlog.projections.workflows.merge_slot import MergeSlot

        return MergeSlot(self._tracker)
