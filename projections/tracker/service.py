"""The tracker's everyday operations: `workspace.tracker`. Each call is one transaction."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Unpack

from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.projections import jsontext
from beadlog.projections.tracker import readiness, records
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.rules import editing, guards, lifecycle, links, values
from beadlog.projections.tracker.session import Session, Sessions
from beadlog.projections.tracker.vocabulary import BLOCKS, PARENT_CHILD

if TYPE_CHECKING:
    import builtins

    from beadlog.projections.tracker.board import Board
    from beadlog.projections.tracker.model import Bead
    from beadlog.projections.tracker.rules.deletion import Deletion
    from beadlog.projections.tracker.shapes import CommentRecord, EdgeRecord, Issue, IssueFields


class Tracker(Sessions):
    """Wherever an id is taken, the start of one will do."""

    def create(
        self,
        title: str,
        *,
        id: str | None = None,
        parent: str | None = None,
        labels: Iterable[str] = (),
        inherit_labels: bool = True,
        depends_on: Iterable[str] = (),
        metadata: Any = None,
        force: bool = False,
        **fields: Unpack[IssueFields],
    ) -> Issue:
        from beadlog.projections.tracker.rules import creation

        if id is not None and parent:
            raise Refusal("cannot specify both --id and --parent", hint="a child is numbered")
        given = {"title": title, "metadata": values.metadata_text(metadata), **fields}
        own_labels, blockers = values.checked_labels(labels), list(depends_on)

        def decide(session: Session) -> Issue:
            board, uid = session.board, session.random(UID_BYTES)
            above = _parent(board, parent) if parent else None
            inherited = above.labels if above and inherit_labels else ()
            session.emit(
                creation.create(
                    board,
                    session.author,
                    uid,
                    given,
                    issue_id=id,
                    parent=above,
                    labels=[*own_labels, *inherited],
                    force=force,
                )
            )
            if above:
                session.emit(links.link(board, session.actor, board[uid], above, PARENT_CHILD))
            for blocker in blockers:
                self.link(board[uid].id, blocker)
            return records.issue(board, board[uid])

        return self.write(decide)

    def update(
        self,
        id: str,
        *,
        title: str | None = None,
        claim: bool = False,
        append_notes: str | None = None,
        add_labels: Iterable[str] = (),
        remove_labels: Iterable[str] = (),
        set_labels: Iterable[str] | None = None,
        parent: str | None = None,
        metadata: Any = ...,
        unset_metadata: Iterable[str] = (),
        if_assignee: str | None = None,
        if_status: str | None = None,
        force: bool = False,
        **fields: Unpack[IssueFields],
    ) -> Issue:
        """`parent=""` leaves every parent. A `metadata` object is merged; other JSON replaces."""
        given: dict[str, Any] = dict(fields) if title is None else {"title": title, **fields}
        keys: dict[str, str] = {}
        if metadata is not ...:
            text = values.metadata_text(metadata)
            if text.startswith("{"):
                keys = jsontext.members(text)
            elif text or jsontext.dump(metadata).strip() == "null":
                given["metadata"] = text
        add, remove = values.checked_labels(add_labels), values.checked_labels(remove_labels)
        only = None if set_labels is None else values.checked_labels(set_labels)
        unset = list(unset_metadata)

        def decide(session: Session) -> Issue:
            board, actor = session.board, session.actor
            bead = board.find(id)
            uid = bead.uid
            guards.refuse_template(bead)
            guards.expect(bead, assignee=if_assignee, status=if_status)
            if claim:
                session.emit(lifecycle.claim(board, actor, bead))
            if given:
                session.emit(editing.update(board, actor, board[uid], given, force=force))
            if append_notes is not None:
                session.emit(editing.add_note(board[uid], append_notes))
            if add or remove or only is not None:
                dropped = [] if only is None else [x for x in bead.labels if x not in only + add]
                session.emit(editing.relabel(board[uid], add + (only or []), remove + dropped))
            if keys or unset:
                session.emit(editing.set_metadata(board[uid], keys, unset))
            if parent is not None:
                above = _parent(board, parent) if parent else None
                session.emit(links.reparent(board, actor, board[uid], above))
            return records.issue(board, board[uid])

        return self.write(decide)

    def claim(self, id: str) -> Issue:
        return self.update(id, claim=True)

    def claim_ready(self, wanted: Filter | None = None, *, sort: str = "priority") -> Issue | None:
        """Claim the first ready issue that nobody is assigned to, if there is one."""
        free = replace(wanted or Filter(), no_assignee=True)

        def decide(session: Session) -> Issue | None:
            board = session.board
            bead = next((b for b in readiness.ready(board, free, sort) if _is_writable(b)), None)
            if bead is None:
                return None
            session.emit(lifecycle.claim(board, session.actor, bead))
            return records.row(board, board[bead.uid])

        return self.write(decide)

    def close(
        self, id: str, reason: str = "Closed", *, session_id: str = "", force: bool = False
    ) -> Issue:
        """Closing a closed issue changes nothing, and the result has `already_closed`."""

        def decide(session: Session) -> Issue:
            board = session.board
            bead = board.find(id)
            closing = lifecycle.close(
                board, session.actor, bead, reason, session=session_id, force=force
            )
            if session.emit(closing):
                session.emit(lifecycle.close_finished_roots(board, bead))
            issue = records.issue(board, board[bead.uid])
            if not closing:
                issue["already_closed"] = True
            return issue

        return self.write(decide)

    def reopen(self, id: str, reason: str = "") -> Issue:
        def decide(session: Session) -> Issue:
            bead = session.board.find(id)
            session.emit(lifecycle.reopen(bead, reason))
            return records.issue(session.board, session.board[bead.uid])

        return self.write(decide)

    def delete(
        self, ids: Sequence[str], *, cascade: bool = False, dry_run: bool = False
    ) -> Deletion:
        """Delete for good, on every clone that syncs. The history stays in the log."""
        from beadlog.projections.tracker.rules import deletion

        def plan(board: Board) -> Deletion:
            named = [ids] if isinstance(ids, str) else ids
            return deletion.delete(board, [board.find(each) for each in named], cascade=cascade)

        def decide(session: Session) -> Deletion:
            planned = plan(session.board)
            session.emit(planned.changes)
            return planned

        return self.read(plan) if dry_run else self.write(decide)

    def link(
        self,
        id: str,
        depends_on: str,
        type: str = BLOCKS,
        *,
        metadata: Mapping[str, Any] | None = None,
        check_cycles: bool = True,
    ) -> EdgeRecord:
        text = values.metadata_text(metadata)

        def decide(session: Session) -> EdgeRecord:
            board, actor = session.board, session.actor
            bead = board.find(id)
            target = links.find_target(board, bead, depends_on)
            session.emit(
                links.link(
                    board, actor, bead, target, type, metadata=text, check_cycles=check_cycles
                )
            )
            target_id = target if isinstance(target, str) else target.id
            edges = (records.edge_record(bead, *pair) for pair in board.edges(board[bead.uid]))
            return next(e for e in edges if (e["depends_on_id"], e["type"]) == (target_id, type))

        return self.write(decide)

    def unlink(self, id: str, depends_on: str) -> tuple[str, str]:
        """Remove any edges from one issue to another, and give their full ids."""

        def decide(session: Session) -> tuple[str, str]:
            board = session.board
            bead = board.find(id)
            is_dangling = any(e.target_id == depends_on and not t for e, t in board.edges(bead))
            target = depends_on if is_dangling else links.find_target(board, bead, depends_on)
            session.emit(links.unlink(board, bead, target))
            return bead.id, target if isinstance(target, str) else target.id

        return self.write(decide)

    def comment(self, id: str, text: str, *, author: str | None = None) -> CommentRecord:
        def decide(session: Session) -> CommentRecord:
            board, nonce = session.board, session.random(UID_BYTES)
            bead = board.find(id)
            session.emit(editing.add_comment(board, bead, author or session.actor, text, nonce))
            return records.comment_record(bead, board[bead.uid].comments[-1])

        return self.write(decide)

    def comments(self, id: str) -> builtins.list[CommentRecord]:
        return self.read(lambda board: records.comments(board.find(id)))

    def show(self, id: str) -> Issue:
        return self.read(lambda board: records.details(board, board.find(id)))

    def list(
        self,
        wanted: Filter | None = None,
        *,
        sort: str | None = None,
        reverse: bool = False,
        limit: int | None = None,
    ) -> builtins.list[Issue]:
        from beadlog.projections.tracker import listing

        def query(board: Board) -> builtins.list[Issue]:
            listing.check_filter(board, wanted or Filter())
            beads = listing.sort_beads(
                listing.listed(board, wanted or Filter()), sort, reverse=reverse
            )
            return _rows(board, beads, limit)

        return self.read(query)

    def ready(
        self, wanted: Filter | None = None, *, sort: str = "priority", limit: int | None = None
    ) -> builtins.list[Issue]:
        return self.read(
            lambda board: _rows(board, readiness.ready(board, wanted or Filter(), sort), limit)
        )

    def blocked(self, wanted: Filter | None = None) -> builtins.list[Issue]:
        def describe(board: Board, bead: Bead) -> Issue:
            issue, blockers = records.issue(board, bead), readiness.blocked_by(board, bead)
            issue["blocked_by_count"], issue["blocked_by"] = len(blockers), blockers
            return issue

        return self.read(
            lambda board: [describe(board, b) for b in readiness.blocked(board, wanted or Filter())]
        )


def _rows(board: Board, beads: Iterable[Bead], limit: int | None) -> list[Issue]:
    return [records.row(board, bead) for bead in islice(beads, limit or None)]


def _parent(board: Board, issue_id: str) -> Bead:
    if (parent := board.by_id(issue_id)) is None:
        raise Refusal(f"parent issue {issue_id} not found", hint="give the parent's full id")
    return parent


def _is_writable(bead: Bead) -> bool:
    return not bead.is_template and not bead.is_read_only
