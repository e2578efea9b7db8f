"""A project, opened on this clone alone. `beadlog.Client` adds what needs a remote."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

from beadlog.eventstore.errors import Failure
from beadlog.eventstore.store import Surroundings
from beadlog.projections.project import discovery
from beadlog.projections.stores import ROSTER_KEY, Stores, log_warning

if TYPE_CHECKING:
    from datetime import datetime

    from beadlog.eventstore.verify import Problem
    from beadlog.projections.bookbag.model import Round
    from beadlog.projections.history import Past
    from beadlog.projections.repositories import Shipments
    from beadlog.projections.tracker.board import Board, Locality
    from beadlog.projections.tracker.fold.model import Bead
    from beadlog.projections.workflows.gate_examiner import GateExaminer
    from beadlog.projections.workflows.service import Workflows


class Workspace(Stores):
    advisory_guards = frozenset({"gate", "validation"})
    """These only warn in `tracker.create` and `tracker.close`, which were released without them."""
    left_out: Sequence[Problem] = ()
    """If this is a copy of a source, what was too damaged there to be copied."""

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str] = ".",
        *,
        actor: str | None = None,
        read_only: bool = False,
        database: str | None = None,
        environ: Mapping[str, str] | None = None,
        surroundings: Surroundings | None = None,
        roster: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Open the workspace that `bd` would use if it were started in `path`."""
        environ = os.environ if environ is None else environ
        warn = surroundings.warn if surroundings else log_warning
        location = discovery.find_location(os.fspath(path), environ, database, warn)
        workspace = cls(
            location, actor=actor, read_only=read_only, environ=environ, surroundings=surroundings
        )
        if roster is not None:
            workspace.config.overrides[ROSTER_KEY] = os.path.abspath(roster)
        return workspace

    @classmethod
    def init(
        cls,
        path: str | os.PathLike[str] = ".",
        *,
        prefix: str | None = None,
        actor: str | None = None,
        database: str | None = None,
        environ: Mapping[str, str] | None = None,
        surroundings: Surroundings | None = None,
    ) -> Self:
        """Create a workspace in `path`, and open it. Nothing is committed to git."""
        environ = os.environ if environ is None else environ
        warn = surroundings.warn if surroundings else log_warning
        location = discovery.plan_location(os.fspath(path), environ, database, warn)
        workspace = cls(location, actor=actor, environ=environ, surroundings=surroundings)
        workspace._initialize(prefix)
        return workspace

    @cached_property
    def workflows(self) -> Workflows:
        from beadlog.projections.workflows.service import Workflows

        return Workflows(self)

    def at(self, point: datetime | str) -> Past:
        """The tracker and the bookbag as of a time, or as the writer of an event knew them."""
        from beadlog.projections.history import Past

        return Past(self, point)

    @cached_property
    def locality(self) -> Locality:
        from beadlog.projections.tracker.board import Locality

        return Locality(
            default_prefix=lambda: self.default_prefix,
            config=self.config.get,
            is_shipped=lambda target: self._shipments.is_shipped(target),
            why_unmet=lambda board, gate: self._gates.why_unmet(board, gate),
            why_unaccepted=self._why_unaccepted,
            last_judged=self._last_judged,
            actor=lambda: self.identity.actor,
            advisory_guards=self.advisory_guards,
        )

    def _why_unaccepted(self, id: str) -> str:
        def ask() -> str:
            try:
                return "; ".join(self.bookbag.check_everywhere(id)["missing"])
            except Failure as failure:
                return f"the bookbag cannot tell: {failure.message}"

        return self.outside.ask(("acceptance", id), ask, guess="")

    def _last_judged(self, board: Board, bead: Bead) -> int:
        from beadlog.projections.bookbag.queries import bags_of

        def ask() -> list[Round]:
            bags = self.bookbag.access.read(lambda v: bags_of(v.projection, bead.uid, bead.id))
            return [bag.current for bag in bags if bag.current]

        rounds: list[Round] = self.outside.ask(("rounds", bead.uid), ask, guess=[])
        times = (r.changed_at if r.is_students_turn else board.now + 1 for r in rounds)
        return max(times, default=0)

    def _initialize(self, prefix: str | None) -> None:
        from beadlog.projections.init import initialize

        initialize(self, prefix)

    @cached_property
    def _shipments(self) -> Shipments:
        from beadlog.projections.repositories import Shipments

        return Shipments(self)

    @cached_property
    def _gates(self) -> GateExaminer:
        from beadlog.projections.workflows.gate_examiner import GateExaminer

        return GateExaminer(self)
