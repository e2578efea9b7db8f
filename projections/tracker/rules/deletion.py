"""Deleting and renaming, which also touch the beads around."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Change
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.mentions import mentioned
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.reports import Deletion, Tie
from beadlog.projections.tracker.rules.editing import change
from beadlog.projections.tracker.rules.live_work import STRUCTURAL_TYPES, LiveWork

MENTIONING_FIELDS = ("description", "design", "acceptance_criteria", "notes")


def delete(
    board: Board,
    named: Sequence[Bead],
    *,
    along: Sequence[Bead] = (),
    actor: str = "",
    orphan: bool = True,
) -> Deletion:
    """What is named goes. So does what comes `along`, unless another actor's claim rests on it."""
    live = LiveWork(board)
    doomed = {bead.uid: bead for bead in (*named, *along)}
    implied = doomed.keys() - {bead.uid for bead in named}
    spared = live.held(
        (bead for bead in along if bead.uid in implied),
        doomed,
        lambda tie: tie.claimant not in ("", actor),
    )
    doomed = {uid: bead for uid, bead in doomed.items() if uid not in spared}
    severed: list[Tie] = []
    for bead in doomed.values():
        outside = (t for t in live.ties(bead) if not (t.holder and t.holder.uid in doomed))
        severed += islice((t for t in outside if not t.claimant or t.claimant != actor), 1)
    return _of(board, doomed, orphan=orphan)._replace(spared=[*spared.values()], severed=severed)


def clear_away(board: Board, candidates: Sequence[Bead]) -> Deletion:
    """For a command that picks beads by itself: whatever live work rests on stays."""
    going = {bead.uid: bead for bead in candidates}
    spared = LiveWork(board).held(candidates, going)
    doomed = {uid: bead for uid, bead in going.items() if uid not in spared}
    return _of(board, doomed)._replace(spared=[*spared.values()])


def dependents_of(board: Board, beads: Sequence[Bead]) -> list[Bead]:
    """What waits for these beads or is part of them, and so on. Associations are not followed."""
    found, seen = list(beads), {bead.uid for bead in beads}
    for bead in found:
        for kind, uid in board.incoming(bead):
            if kind in STRUCTURAL_TYPES and uid not in seen:
                seen.add(uid)
                found.append(board[uid])
    return found[len(beads) :]


def _of(board: Board, doomed: Mapping[bytes, Bead], *, orphan: bool = True) -> Deletion:
    beads = list(doomed.values())
    dependents = [uid for bead in beads for _, uid in board.incoming(bead) if uid not in doomed]
    orphans = {uid: board[uid] for uid in dependents}
    if orphans and not orphan:
        _refuse_to_orphan(board, beads, orphans)
    outgoing = [target for bead in beads for _, target in board.edges(bead)]
    linked = orphans | {bead.uid: bead for bead in outgoing if bead and bead.uid not in doomed}
    # A synced bead's text is not rewritten for the sake of a wisp that no other clone has seen.
    marks = {bead.id: f"[deleted:{bead.id}]" for bead in beads}
    synced_marks = {bead.id: marks[bead.id] for bead in beads if not bead.is_local}
    edits = rewrite_mentions((b for b in linked.values() if b.is_local), marks)
    edits += rewrite_mentions((b for b in linked.values() if not b.is_local), synced_marks)
    changes = [*edits, *keep_rivals_apart(board, beads)]
    changes += (change(bead, events.Deleted()) for bead in beads)
    edges = len(dependents) + len(outgoing)
    return Deletion(beads, list(orphans.values()), edges, len(edits), changes)


def _refuse_to_orphan(board: Board, beads: Sequence[Bead], orphans: Mapping[bytes, Bead]) -> None:
    for bead in beads:
        if staying := sorted(
            {orphans[uid].id for _, uid in board.incoming(bead) if uid in orphans}
        ):
            raise Refusal(
                f"issue {bead.id} has dependents not in deletion set: {', '.join(staying[:20])}",
                hint="use --cascade to delete them too, or --force to leave them without it",
            )


def keep_rivals_apart(board: Board, leaving: Sequence[Bead]) -> list[Change]:
    """Fix the suffixed ids of beads that wanted a vacated id, lest it come to mean one of them."""
    gone = {bead.uid for bead in leaving}
    rivals = {uid for bead in leaving for uid in board.state.indexes.holders(bead.id)} - gone
    beads = (board[uid] for uid in sorted(rivals))
    return [change(bead, events.Renamed(bead.id, is_automatic=True)) for bead in beads]


def rewrite_mentions(
    beads: Iterable[Bead], renames: Mapping[str, str], fields: Sequence[str] = MENTIONING_FIELDS
) -> list[Change]:
    """Name the ids to replace. A copy of the text could undo an edit, or a redaction."""
    changes = []
    for bead in beads if renames else ():
        found = {name: renames.keys() & mentioned(getattr(bead, name)) for name in fields}
        if names := tuple(name for name in fields if found[name]):
            pairs = tuple(sorted({(id, renames[id]) for name in names for id in found[name]}))
            body = events.Updated((), events.Fields(), mentions=pairs, mentioned_in=names)
            changes.append(change(bead, body))
    return changes
