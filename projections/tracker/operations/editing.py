"""Changing an issue's fields, labels, notes and comments."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Unpack

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import NotFound
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.session import Session, Sessions
from beadlog.projections.tracker.vocabulary import CLOSED, DEFERRED, IN_PROGRESS, OPEN
from beadlog.projections.values import jsontext
from beadlog.projections.values.arguments import listed

if TYPE_CHECKING:
    from datetime import datetime, timedelta

    from beadlog.projections.tracker.fold.model import Bead
    from beadlog.projections.tracker.shapes import CommentRecord, Issue, IssueFields


class Editing(Sessions):
    def update(
        self,
        id: str,
        *,
        title: str | None = None,
        claim: bool = False,
        ttl: timedelta | None = None,
        append_notes: str | None = None,
        add_labels: Iterable[str] = (),
        remove_labels: Iterable[str] = (),
        set_labels: Iterable[str] | None = None,
        parent: str | None = None,
        metadata: Any = ...,
        unset_metadata: Iterable[str] = (),
        if_assignee: str | None = None,
        if_status: str | None = None,
        if_revision: str | None = None,
        force: bool = False,
        one_per_pair: bool = False,
        **fields: Unpack[IssueFields],
    ) -> Issue:
        """`parent=""` leaves every parent. A `metadata` object is merged; other JSON replaces.

        With `one_per_pair`, a parent that the issue is linked to in another way is refused.
        """
        from beadlog.projections.tracker.rules import editing, guards, values

        if ttl is not None and not claim:
            raise Refusal("--ttl needs --claim", hint="`bd heartbeat --ttl` changes a lease")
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
        unset = listed(unset_metadata)

        def decide(session: Session) -> Issue:
            board, actor = session.board, session.actor
            try:
                bead = board.find(id)
            except NotFound:
                if claim:
                    guards.require_confirmation(board)  # The remote may have it.
                raise
            uid = bead.uid
            guards.refuse_template(bead)
            guards.expect(bead, assignee=if_assignee, status=if_status, revision=if_revision)
            if claim:
                from beadlog.projections.tracker.rules import lifecycle

                session.emit(lifecycle.claim(board, actor, bead))
                if ttl is not None:
                    from beadlog.projections.tracker.rules import leases

                    session.emit(leases.grant(board, actor, board[uid], ttl))
                if given.get("status", IN_PROGRESS) != IN_PROGRESS:
                    board.warn(f"the status {given['status']} ends the claim of {bead.id} at once")
            session.warnings += values.doubts_about_labels(add + (only or []))
            for label in set(add).intersection(remove):
                board.warn(f"the label {label!r} is both added and removed, so it is removed")
            session.warnings += [] if force else _overwritten(bead, given)
            # Cleared key by key, lest a key that another clone has just set go with them.
            cleared = [*jsontext.members(bead.metadata)] if given.get("metadata") == "" else []
            if changed := {n: v for n, v in given.items() if not (cleared and n == "metadata")}:
                _set_fields(session, board[uid], changed, force=force)
            if append_notes is not None:
                session.emit(editing.add_note(board[uid], append_notes))
            if add or remove or only is not None:
                dropped = [] if only is None else [x for x in bead.labels if x not in only + add]
                session.emit(editing.relabel(board[uid], add + (only or []), remove + dropped))
            if keys or unset or cleared:
                session.emit(editing.set_metadata(board[uid], keys, cleared or unset))
            if parent is not None:
                from beadlog.projections.tracker.rules import links

                above = values.checked_parent(board, parent) if parent else None
                session.emit(
                    links.reparent(board, actor, board[uid], above, one_per_pair=one_per_pair)
                )
            if bead.is_local and not (board[uid].ephemeral or board[uid].no_history):
                from beadlog.projections.tracker.operations.promotion import make_permanent

                make_permanent(session, board[uid])
            return records.issue(board, board[uid])

        return self.write(decide)

    def claim(self, id: str, *, ttl: timedelta | None = None) -> Issue:
        """Assign a free issue to the actor and start it, as one compare-and-set."""
        return self.update(id, claim=True, ttl=ttl)

    def note(self, id: str, text: str) -> Issue:
        """Add a line to the notes. Lines added at once, here or on other clones, all stay."""
        return self.update(id, append_notes=text)

    def defer(self, id: str, until: datetime | None = None, reason: str = "") -> Issue:
        """Put an issue aside, until a time or until `undefer`. A reason is added to the notes."""
        note = reason.strip() or None
        return self.update(id, status=DEFERRED, defer_until=until, append_notes=note)

    def undefer(self, id: str) -> Issue:
        """Bring a deferred issue back."""

        def decide(session: Session) -> Issue:
            bead = session.board.find(id)
            if bead.status != DEFERRED and not bead.is_woken:
                raise Refusal(
                    f"{bead.id} is not deferred (status: {bead.status})",
                    hint=f'`bd update {bead.id} --defer ""` clears a date alone',
                )
            return self.update(bead.id, status=OPEN, defer_until=None)

        return self.write(decide)

    def label(self, id: str, add: Iterable[str] = (), remove: Iterable[str] = ()) -> Issue:
        """Add and remove labels. Unlike `update` it takes templates, and refuses `provides:`."""
        from beadlog.projections.tracker.rules import editing, values

        added, removed = values.unreserved_labels(add), values.checked_labels(remove)
        if not added and not removed:
            raise Refusal("label cannot be empty", hint="give the label last")

        def decide(session: Session) -> Issue:
            bead = session.board.find(id)
            session.warnings += values.doubts_about_labels(added)
            session.emit(editing.relabel(bead, added, removed))
            return records.issue(session.board, session.board[bead.uid])

        return self.write(decide)

    def propagate_label(self, parent: str, label: str) -> list[Issue]:
        """Add a label to each direct child."""

        def decide(session: Session) -> list[Issue]:
            children = session.board.children(session.board.find(parent))
            return [self.label(each, [label]) for each in sorted(child.id for child in children)]

        return self.write(decide)

    def comment(self, id: str, text: str, *, author: str | None = None) -> CommentRecord:
        """Add a comment, by the actor unless `author` says otherwise."""
        from beadlog.projections.tracker.rules import editing

        def decide(session: Session) -> CommentRecord:
            board, nonce = session.board, session.random(UID_BYTES)
            bead = board.find(id)
            session.emit(editing.add_comment(board, bead, author or session.actor, text, nonce))
            return records.comment_record(bead, board[bead.uid].comments[-1])

        return self.write(decide)

    def edit_comment(
        self, id: str, comment_id: str, text: str | None
    ) -> tuple[CommentRecord, list[str]]:
        """Give a comment new text, or delete it with None.

        Returns the comment, and the hashes of the events that still hold its earlier texts.
        """
        from beadlog.projections.tracker.rules import editing

        def decide(session: Session) -> tuple[CommentRecord, list[str]]:
            bead = session.board.find(id)
            comment = editing.find_comment(bead, comment_id)
            holders = editing.events_with_text_of(session.board, bead, comment)
            session.emit(editing.edit_comment(bead, comment.id, text))
            record = records.comment_record(bead, comment)
            record["text"] = text or ""
            return record, holders

        return self.write(decide)


def _overwritten(bead: Bead, given: dict[str, Any]) -> Iterator[str]:
    """Notes and metadata are built up by many hands, so replacing them whole deserves a word."""
    earlier = f"`bd history {bead.id}` has what was there"
    if "notes" in given and bead.notes.strip() not in str(given["notes"] or ""):
        yield f"the notes of {bead.id} were replaced; {earlier}, and --append-notes adds a line"
    if given.get("metadata") and bead.metadata.startswith("{"):
        yield f"the metadata of {bead.id} was replaced, as the new one is no object; {earlier}"


def _set_fields(session: Session, bead: Bead, given: dict[str, Any], *, force: bool) -> None:
    """A status that starts or ends the work passes the checks of `claim` or of `close`."""
    from beadlog.projections.tracker.rules import editing, guards

    board, actor, status = session.board, session.actor, given.get("status")
    if not isinstance(status, str):
        session.emit(editing.update(board, actor, bead, given, force=force))
        return
    from beadlog.projections.tracker.operations import checks
    from beadlog.projections.tracker.rules import lifecycle

    is_forced = False
    if status == IN_PROGRESS:
        doubts = lifecycle.doubts_about_starting(board, actor, bead, given.get("assignee"))
        session.warnings += [] if force else doubts
    elif status != bead.status and board.category(status) == "done":
        advisory = guards.EVERY_GUARD - guards.FINISHING
        checks.check_reason(session, given.get("close_reason") or "", advisory)
        is_forced = checks.check_closing(session, bead, force=force, advisory=advisory)
    changes = editing.update(board, actor, bead, given, force=force, is_forced=is_forced)
    if session.emit(changes) and status == CLOSED:
        session.emit(lifecycle.close_finished_roots(session.board, bead))
