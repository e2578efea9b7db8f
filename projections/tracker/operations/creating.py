"""Creating and deleting issues."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Unpack

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.operations import checks
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.session import Session, Sessions
from beadlog.projections.tracker.vocabulary import PARENT_CHILD, check_kinds
from beadlog.projections.values.arguments import listed

if TYPE_CHECKING:
    from beadlog.projections.tracker.board import Board
    from beadlog.projections.tracker.plans.plan import Plan
    from beadlog.projections.tracker.reports import Deletion
    from beadlog.projections.tracker.shapes import Issue, IssueFields

Validation = Literal["warn", "error"] | None


class Creating(Sessions):
    def create(
        self,
        title: str,
        *,
        id: str | None = None,
        prefix: str | None = None,
        parent: str | None = None,
        labels: Iterable[str] = (),
        inherit_labels: bool = True,
        depends_on: Iterable[str] = (),
        waits_for: str | None = None,
        waits_for_gate: str = "all-children",
        metadata: Any = None,
        force: bool = False,
        validation: Validation = None,
        storage_class: str | None = None,
        **fields: Unpack[IssueFields],
    ) -> Issue:
        """Each of `depends_on` is `ID` or `TYPE:ID`; `blocks:ID` makes ID wait for the new one.

        With `validation="error"`, missing sections are refused whatever the settings say. With
        `"warn"`, what the settings would refuse is a warning.
        """
        from beadlog.projections.tracker.rules import creation, values

        if id is not None and parent:
            raise Refusal("cannot specify both --id and --parent", hint="a child is numbered")
        check_kinds(fields)
        if storage_class:
            _apply_storage_class(storage_class, fields)
        given = {"title": title, "metadata": values.metadata_text(metadata), **fields}
        own_labels, dependencies = values.checked_labels(labels), listed(depends_on)

        def decide(session: Session) -> Issue:
            board, uid = session.board, session.random(UID_BYTES)
            above = values.checked_parent(board, parent) if parent else None
            inherited = above.labels if above and inherit_labels else ()
            session.emit(
                creation.create(
                    board,
                    session.author,
                    uid,
                    given,
                    issue_id=id,
                    prefix=values.checked_prefix(board, prefix) if prefix else None,
                    parent=above,
                    labels=[*own_labels, *inherited],
                    force=force,
                )
            )
            session.warnings += values.doubts_about_labels(own_labels)
            advisory = {"warn": checks.VALIDATION, "error": ()}.get(
                validation or "", board.locality.advisory_guards
            )
            checks.check_new(session, given, advisory, is_strict=validation == "error")
            if board.category(board[uid].status) == "done":
                from beadlog.projections.tracker.rules.acceptance import refuse_created_closed

                refuse_created_closed(board, board[uid])
            if above or dependencies or waits_for:
                from beadlog.projections.tracker.rules import links

                actor = session.actor
                if above:
                    session.emit(links.link(board, actor, board[uid], above, PARENT_CHILD))
                for spelling in dependencies:
                    session.emit(links.link_as_spelt(board, actor, board[uid], spelling))
                if waits_for:
                    session.emit(links.wait(board, actor, board[uid], waits_for, waits_for_gate))
            return records.issue(board, board[uid])

        return self.write(decide)

    def create_plan(self, plan: Plan, *, validation: Validation = None) -> dict[str, Issue]:
        """Create all of a plan's issues and edges, or none. The result is by the plan's keys."""
        from beadlog.projections.tracker.plans.plan import carry_out

        create = partial(self.create, validation=validation)
        return self.write(lambda session: carry_out(session, plan, create))

    def delete(
        self,
        ids: Sequence[str],
        *,
        cascade: bool = False,
        dry_run: bool = False,
        orphan: bool = True,
    ) -> Deletion:
        """Delete for good, on every clone that syncs. The history stays in the log.

        `cascade` also takes their children and what waits for them, but for work that another
        actor has claimed. Without `orphan`, it is refused if an issue that stays depends on one
        that goes.
        """
        from beadlog.projections.tracker.rules import deletion

        def plan(board: Board) -> Deletion:
            beads = [board.find(each) for each in listed(ids)]
            along = deletion.dependents_of(board, beads) if cascade else []
            actor = self.access.identity.actor
            return deletion.delete(board, beads, along=along, actor=actor, orphan=orphan)

        return self.remove(plan, dry_run=dry_run)

    def remove(self, plan: Callable[[Board], Deletion], *, dry_run: bool = False) -> Deletion:
        """Carry out a plan of `rules.deletion`, and warn of the live work that it meets."""

        def decide(session: Session) -> Deletion:
            planned = plan(session.board)
            session.emit(planned.changes)
            session.warnings += planned.warnings()
            return planned

        if not dry_run:
            return self.write(decide)
        planned = self.read(plan)
        for warning in planned.warnings():
            self._outside.warn(warning)
        return planned


def _apply_storage_class(name: str, fields: IssueFields) -> None:
    """`unversioned` only waives the promise of a history, so it is kept as `versioned` is."""
    is_local = fields.get("ephemeral") or fields.get("no_history") or fields.get("wisp_type")
    if name not in ("versioned", "unversioned", "ephemeral"):
        raise Refusal(
            f"invalid storage class {name[:80]!r}", hint="use versioned, unversioned or ephemeral"
        )
    if name != "ephemeral" and is_local:
        raise Refusal(
            f"an issue of the storage class {name} syncs, and this one is to stay on this clone",
            hint="leave out the class, or --ephemeral, --no-history and --wisp-type",
        )
    if name == "ephemeral" and not is_local:
        fields["ephemeral"] = True
