"""Gives issues new ids. Edges name uids, so only the mentions in text have to follow."""

import re
from collections.abc import Sequence

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Change, digest
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.filters import EVERYTHING
from beadlog.projections.tracker.fold.indexes import prefix_of
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import listing
from beadlog.projections.tracker.rules import deletion, ids
from beadlog.projections.tracker.rules.editing import change
from beadlog.projections.tracker.rules.settings import change_setting
from beadlog.projections.tracker.session import Session, Sessions

_REWRITTEN = ("title", *deletion.MENTIONING_FIELDS)


def rename(tracker: Sessions, id: str, new_id: str) -> str:
    """Change one issue's id, and its mentions in every issue. Gives the full former id."""

    def decide(session: Session) -> str:
        board = session.board
        bead = board.find(id)
        if new_id == bead.id:
            raise Refusal(f"the old and the new id are both {new_id}", hint="give another id")
        ids.check_explicit_id(board, new_id, force=True)
        session.emit(_changes(board, list(listing.listed(board, EVERYTHING)), {bead.id: new_id}))
        return bead.id

    return tracker.write(decide)


def rename_prefix(
    tracker: Sessions, prefix: str, *, repair: bool = False, dry_run: bool = False
) -> tuple[str, dict[str, str]]:
    """Move every issue under a new prefix. Gives the old prefix, and the new id of each old one.

    Issues under some third prefix are refused, unless `repair` moves them too.
    """
    new = prefix.removesuffix("-")
    if not re.fullmatch(r"[a-z]([a-z0-9-]{0,62}[a-z0-9])?", new):
        raise Refusal(
            f"invalid prefix {prefix[:80]!r}",
            hint="start with a lower-case letter, then use such letters, digits and hyphens",
        )

    def plan(board: Board) -> tuple[list[Bead], dict[str, str]]:
        if new == board.prefix and not repair:
            raise Refusal(f"the prefix is {new} already", hint="--repair brings other ids under it")
        beads = list(listing.listed(board, EVERYTHING))
        return beads, _new_ids(board, beads, new, repair=repair)

    def decide(session: Session) -> tuple[str, dict[str, str]]:
        board = session.board
        old, (beads, renames) = board.prefix, plan(board)
        session.emit(
            [*_changes(board, beads, renames), *change_setting(board, "issue_prefix", new)]
        )
        return old, renames

    if dry_run:
        return tracker.read(lambda board: (board.prefix, plan(board)[1]))
    return tracker.write(decide)


def _new_ids(board: Board, beads: Sequence[Bead], new: str, *, repair: bool) -> dict[str, str]:
    known = sorted((board.prefix, new), key=len, reverse=True)
    prefixes = {
        bead.id: next((p for p in known if bead.id.startswith(p + "-")), prefix_of(bead.id))
        for bead in beads
    }
    if (others := sorted(set(prefixes.values()) - set(known))) and not repair:
        raise Refusal(
            f"multiple prefixes detected: {', '.join([board.prefix, *others[:10]])}",
            hint=f"`bd rename-prefix {new} --repair` brings them all under one",
        )
    taken = {issue_id for issue_id, prefix in prefixes.items() if prefix == new}
    renames = {}
    for issue_id in sorted(prefixes.keys() - taken, key=lambda i: (prefixes[i] not in known, i)):
        wanted = f"{new}-{issue_id.removeprefix(prefixes[issue_id] + '-')}"
        seed = issue_id.encode()
        while wanted in taken:
            wanted = ids.top_level_id(board, new, seed := digest(seed))
            if wanted in taken:
                wanted += f"-{seed[:2].hex()}"
        taken.add(wanted)
        renames[issue_id] = wanted
    return renames


def _changes(board: Board, beads: Sequence[Bead], renames: dict[str, str]) -> list[Change]:
    moving = [bead for bead in beads if bead.id in renames]
    # As in a deletion, a synced issue's text is not rewritten for the sake of a wisp.
    synced = {bead.id: renames[bead.id] for bead in moving if not bead.is_local}
    return [
        *deletion.rewrite_mentions((b for b in beads if b.is_local), renames, _REWRITTEN),
        *deletion.rewrite_mentions((b for b in beads if not b.is_local), synced, _REWRITTEN),
        *deletion.keep_rivals_apart(board, moving),
        *(change(bead, events.Renamed(renames[bead.id])) for bead in moving),
    ]
