"""The start of `prime`: what an agent needs to take up its work again."""

from __future__ import annotations

import os
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from beadlog.projections.project import bookmarks, layout
from beadlog.projections.stores import SERVER_KEY
from beadlog.projections.streams import BOOKBAG, SYNCED_STREAMS
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.fold import indexes
from beadlog.projections.tracker.queries.losses import MOST_LOSSES_READ, recent_losses
from beadlog.projections.tracker.queries.records import ordered_comments
from beadlog.projections.tracker.vocabulary import IN_PROGRESS
from beadlog.projections.values.nouns import counted
from beadlog.projections.values.times import format_time

if TYPE_CHECKING:
    from collections.abc import Iterator

    from beadlog.projections.tracker.board import Board
    from beadlog.projections.tracker.fold.model import Bead
    from beadlog.projections.tracker.session import Sessions
    from beadlog.projections.workspace import Workspace

_MOST_HELD_READ, _MOST_NAMED = 12, 3
# How many issues a list has, and how long a quoted text is: the first of these that fits is used.
_SIZES = ((4, 600), (4, 300), (3, 200), (3, 120), (2, 120), (1, 120), (1, 40))
_SHARED_NAME = (
    "Other worktrees share this name, so these claims may be another agent's: "
    "set `BEADS_ACTOR` to a name of your own."
)


class _Held(NamedTuple):
    bead: Bead
    lease: str


class _Tracked(NamedTuple):
    held: list[_Held]
    """The one that was last worked on first."""
    lost: list[tuple[Bead, str]]
    conflicted: list[str]


def my_work(workspace: Workspace, past: Sessions | None, room: int, *, syncs: bool) -> str:
    """Markdown that fits in `room` characters. It reads a bounded number of rows."""
    actor = workspace.identity.actor
    tracked = (past or workspace.tracker).read(lambda board: _tracked(board, actor))
    verdicts: dict[bytes, str] = {}
    notices: list[str] = []
    conflicted = tracked.conflicted
    if past is None and _has_bookbag(workspace):
        from beadlog.projections.integrations.judging import judging

        verdicts, notices, disputed = judging(workspace, [each.bead for each in tracked.held])
        conflicted = list(dict.fromkeys(conflicted + disputed))
    if conflicted:
        more = " and more" if len(conflicted) > _MOST_NAMED else ""
        named = ", ".join(_start(id, 60) for id in conflicted[:_MOST_NAMED])
        notices.append(f"Merges left conflicts on {named}{more}: see `bd conflicts`.")
    if syncs and past is None and (unsent := _unsent(workspace)):
        notices.append(f"{counted(unsent, 'change')} here since the last `bd sync`.")
    who = f"## Your work\n\nYou are {_start(actor, 80)}."
    if _is_name_shared(workspace):
        who += " " + _SHARED_NAME
    for count, width in _SIZES:
        held = "\n".join(_held_lines(tracked.held, verdicts, count, width))
        lost = "\n".join(_lost_lines(tracked.lost, count, width))
        text = "\n\n".join(filter(None, (who, held, lost, "\n".join(notices)))) + "\n"
        if len(text) <= room:
            return text
    return text[: room - 2] + "…\n"


def _tracked(board: Board, actor: str) -> _Tracked:
    mine = indexes.facet(indexes.BY_ASSIGNEE, actor)
    keys = chain.from_iterable(
        board.state.indexes.listing.keys(mine + shelf + status.encode() + b"\0")
        for shelf in (indexes.LISTED, indexes.UNLISTED)
        for status in (IN_PROGRESS, "hooked")
    )
    beads = [board[key[-UID_BYTES:]] for key in islice(keys, _MOST_HELD_READ)]
    beads.sort(key=lambda bead: -max(bead.updated_at, bead.holder_wrote_at))
    return _Tracked(
        [_Held(bead, _lease(board, bead)) for bead in beads],
        [(bead, loss.told) for bead, loss in recent_losses(board, actor)],
        _conflicted(board),
    )


def _lease(board: Board, bead: Bead) -> str:
    if (lease := board.lease(bead)) is None:
        return ""
    if lease.expires_at <= board.now:
        return f" (its lease has run out: `bd heartbeat {bead.id}`)"
    return f" (lease until {format_time(lease.expires_at)})"


def _conflicted(board: Board) -> list[str]:
    """Those within one bead or setting; to find the others would be to read every bead."""
    ids = [alias for _, alias in islice(board.state.indexes.aliases.scan(), _MOST_NAMED + 1)]
    for subject in islice(board.state.conflicted.keys(), _MOST_NAMED + 1):
        from beadlog.projections.tracker.queries.conflicts import of_subject

        ids += (conflict.entry["id"] for conflict in of_subject(board, subject))
    return list(dict.fromkeys(ids))


def _held_lines(
    held: list[_Held], verdicts: dict[bytes, str], count: int, width: int
) -> Iterator[str]:
    yield "You hold these; `bd show ID` has the rest:" if held else "You hold no issue."
    for bead, lease in held[:count]:
        yield f"- {bead.id}: {_start(bead.title, min(width, 100))}{lease}"
        if bead.notes.strip():
            yield f"  Latest notes: {_end(bead.notes, width)}"
        for comment in ordered_comments(bead)[-1:]:
            author = _start(comment.author, 40)
            yield f"  Latest comment, by {author}: {_start(comment.text, width // 2)}"
        if bead.uid in verdicts:
            yield f"  `bd bookbag show {bead.id}`: {_start(verdicts[bead.uid], max(width, 80))}"
    if len(held) > count:
        yield "- and more: `bd list --status in_progress,hooked --assignee YOUR_NAME`"


def _lost_lines(lost: list[tuple[Bead, str]], count: int, width: int) -> Iterator[str]:
    if lost:
        yield "Stop work on these; `bd note ID` hands over what you did:"
    for bead, told in lost[:count]:
        yield f"- {bead.id} ({_start(bead.title, min(width, 50))}): {_start(told, 120)}"
    if len(lost) > count:
        more = " and maybe more; `bd show ID` says so" if len(lost) == MOST_LOSSES_READ else ""
        yield f"- and {', '.join(bead.id for bead, _ in lost[count:])}{more}"


def _start(text: str, width: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1] + "…"


def _end(notes: str, width: int) -> str:
    """A note is added as a line at the end."""
    line = " / ".join(filter(None, (" ".join(each.split()) for each in notes.splitlines())))
    return line if len(line) <= width else "…" + line[1 - width :]


def _has_bookbag(workspace: Workspace) -> bool:
    folder = os.path.join(workspace.beads_dir, layout.LOG, BOOKBAG)
    return os.path.isdir(folder) or bool(workspace.config.get(SERVER_KEY))


def _unsent(workspace: Workspace) -> int:
    if workspace.config.get(SERVER_KEY):
        return 0
    disk = workspace.surroundings.disk
    return sum(bookmarks.count_unsent(workspace.beads_dir, name, disk) for name in SYNCED_STREAMS)


def _is_name_shared(workspace: Workspace) -> bool:
    if workspace.identity.is_named or (checkout := workspace.checkout) is None:
        return False
    return os.path.isdir(os.path.join(checkout.common_dir, "worktrees"))
