"""Rules that turn drafts into beads: one creation event each, edges included."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any

from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Change, digest, encode
from beadlog.projections.streams import LOCAL, TRACKER
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import LOCAL_EDGES, UID_BYTES, Created, Edge, Linked
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.operations import checks
from beadlog.projections.tracker.rules import creation, deletion
from beadlog.projections.tracker.rules.acceptance import BOOKBAG_GATE
from beadlog.projections.tracker.rules.authors import Author
from beadlog.projections.tracker.rules.values import MAX_NAME_CHARACTERS
from beadlog.projections.tracker.session import Session
from beadlog.projections.workflows.blueprints import Draft
from beadlog.projections.workflows.trees import TEMPLATE, is_proto, members


def stamp(
    session: Session,
    drafts: Sequence[Draft],
    *,
    is_wisp: bool = False,
    root_id: str = "",
    anchor: tuple[Bead, str] | None = None,
) -> dict[str, str]:
    """Create an instance, and give each draft's new id.

    The ids are fresh hashes, or lie under `root_id`. With `anchor`, the root gets an edge of
    that type to that bead.
    """
    ids = _ids_under(root_id, drafts) if root_id else {}
    overrides = {"ephemeral": True} if is_wisp else {}
    return _create(session, drafts, overrides, ids, lambda key: session.random(UID_BYTES), anchor)


def store_proto(session: Session, drafts: Sequence[Draft], *, force: bool) -> None:
    """Create a proto, whose ids are the drafts' keys."""
    root = drafts[0]
    if (former := session.board.by_id(root.key)) is not None:
        if not is_proto(former):
            raise Refusal(f"{root.key} already exists, and is not a proto", hint="use --prefix")
        if not force:
            raise Refusal(f"proto {root.key} already exists", hint="--force replaces it")
        _drop_proto(session, former, {draft.key for draft in drafts})
    board, content = session.board, digest(encode(drafts))
    labelled = [root._replace(labels=(*root.labels, TEMPLATE)), *drafts[1:]]
    ids = {draft.key: draft.key for draft in drafts}
    # Clones that store the same proto make the same beads, so a merge leaves one copy.
    _create(
        session,
        labelled,
        {"is_template": True},
        ids,
        lambda key: _unused_uid(board, content + key.encode()),
        None,
    )


def _drop_proto(session: Session, root: Bead, needed_ids: set[str]) -> None:
    """Real work that was filed under a proto is no part of it, and stays."""
    beads = members(session.board, root)
    own = [bead for bead in beads if bead is root or bead.is_template or bead.id in needed_ids]
    planned = deletion.delete(session.board, own, actor=session.actor)
    session.emit(planned.changes)
    session.warnings += planned.warnings()


def shared_uid(board: Board, name: bytes) -> bytes:
    """A uid that every clone derives from `name`, and that no deleted bead has used up."""
    return next(uid for uid in _uids(name) if board.get(uid) or board.state.record(uid) is None)


def _unused_uid(board: Board, name: bytes) -> bytes:
    """Nor may a live bead have it, such as a step of this proto that was renamed."""
    return next(uid for uid in _uids(name) if board.state.record(uid) is None)


def _uids(name: bytes) -> Iterator[bytes]:
    return (digest(b"workflows\0%d\0%b" % (attempt, name))[:UID_BYTES] for attempt in count())


def check_free(board: Board, issue_id: str) -> None:
    if not issue_id.isprintable() or " " in issue_id or len(issue_id) > MAX_NAME_CHARACTERS:
        raise Refusal(
            f"{issue_id[:300]!r} cannot be an id",
            hint=f"use names with no spaces, and {MAX_NAME_CHARACTERS} characters in all",
        )
    if board.by_id(issue_id):
        raise Refusal(f"issue {issue_id} already exists", hint="choose another name")


def _ids_under(root_id: str, drafts: Sequence[Draft]) -> dict[str, str]:
    stem = drafts[0].key + "."
    steps = {draft.key: f"{root_id}.{draft.key.removeprefix(stem)}" for draft in drafts[1:]}
    return {drafts[0].key: root_id, **steps}


def _create(
    session: Session,
    drafts: Sequence[Draft],
    overrides: Mapping[str, Any],
    given_ids: Mapping[str, str],
    uid_for: Callable[[str], bytes],
    anchor: tuple[Bead, str] | None,
) -> dict[str, str]:
    board = session.board
    made: dict[str, tuple[Change, Created]] = {}
    taken: set[str] = set()
    for index, draft in enumerate(drafts):
        # A microsecond apart, so that `ready` offers steps in the order of their formula.
        fields = {**draft.fields, **overrides, "created_at": board.now - len(drafts) + 1 + index}
        change, body = _creation(board, session.author, uid_for(draft.key), draft, fields)
        if given_ids:
            check_free(board, given_ids[draft.key])
            body = replace(body, id=given_ids[draft.key])
        while body.id in taken:  # The board knows none of this batch yet.
            change, body = _creation(
                board, session.author, session.random(UID_BYTES), draft, fields
            )
        taken.add(body.id)
        made[draft.key] = change, body
        is_work = fields.get("issue_type") != "gate" and not fields.get("is_template")
        if is_work and draft is not drafts[0]:
            with session.warning_of(draft.key):
                checks.check_new(session, fields)
    changes = []
    for draft in drafts:
        edges = [
            Edge(target.subject, link.type, its.id, board.now, session.actor, link.metadata)
            for link in draft.links
            if link.key in made
            for target, its in (made[link.key],)
        ]
        change, body = made[draft.key]
        if body.fields.await_type == BOOKBAG_GATE and (step := made.get(body.fields.await_id)):
            body = replace(body, fields=replace(body.fields, await_id=step[1].id))
        if anchor and draft is drafts[0]:
            edge = Edge(anchor[0].uid, anchor[1], anchor[0].id, board.now, session.actor)
            if anchor[0].is_local and change.stream == TRACKER:
                changes.append(Change(LOCAL, LOCAL_EDGES + change.subject, Linked(edge)))
            else:
                edges.append(edge)
        changes.append(replace(change, body=replace(body, edges=tuple(edges))))
    session.emit(changes)
    return {key: body.id for key, (_, body) in made.items()}


def _creation(
    board: Board, author: Author, uid: bytes, draft: Draft, fields: Mapping[str, Any]
) -> tuple[Change, Created]:
    prefix = board.prefix + ("-wisp" if fields.get("ephemeral") else "-mol")
    try:
        [change] = creation.create(board, author, uid, fields, labels=draft.labels, prefix=prefix)
    except Refusal as refusal:
        raise Refusal(f"{draft.key}: {refusal.message}", hint=refusal.hint) from None
    assert isinstance(change.body, Created)
    return change, change.body
