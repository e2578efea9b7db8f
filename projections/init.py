"""Creates a workspace. `sync/maintenance/init.py` adds the issues that a project already has."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from beadlog.eventstore.errors import Refusal, StorageFailure
from beadlog.projections.project import layout
from beadlog.projections.project.discovery import NotMovedOver
from beadlog.projections.project.write_guard import refuse_unless_writable
from beadlog.projections.streams import TRACKER
from beadlog.projections.tracker.events import setting_subject
from beadlog.projections.tracker.fold.indexes import PREFIX_COUNT
from beadlog.projections.tracker.rules.ids import clean_prefix
from beadlog.projections.tracker.rules.settings import change_setting

if TYPE_CHECKING:
    from beadlog.eventstore.event import Change
    from beadlog.projections.stores import Stores
    from beadlog.projections.tracker.board import Board
    from beadlog.projections.tracker.session import Session

_LONGEST_PREFIX = 64
_PREFIX_KEY = "issue_prefix"


class AlreadyInitialized(Refusal):
    def __init__(self, beads_dir: str) -> None:
        super().__init__(
            f"this workspace is already initialized: {beads_dir}",
            hint="just use it; `bd sync` fetches other clones' work",
        )


def is_initialized(workspace: Stores) -> bool:
    return workspace.location.has_events


def checked_prefix(prefix: str) -> str:
    if len(prefix) > _LONGEST_PREFIX:
        raise Refusal(f"the prefix is over {_LONGEST_PREFIX} characters", hint="shorten it")
    return clean_prefix(prefix)


def initialize(workspace: Stores, prefix: str | None) -> None:
    if workspace.location.awaits_moving_over:
        raise NotMovedOver(workspace.location.files_dir)
    if is_initialized(workspace):
        raise AlreadyInitialized(workspace.beads_dir)
    settle_in(workspace, prefix)


def settle_in(workspace: Stores, prefix: str | None) -> str:
    """Record the prefix, which it returns, and write the files that git should track."""
    refuse_unless_writable(workspace.location, workspace.environ, read_only=workspace.read_only)
    given = checked_prefix(prefix) if prefix else None
    configured, fallback = workspace.config.get("issue-prefix"), workspace.default_prefix

    def record(session: Session) -> str:
        guess = fallback if configured else _commonest_prefix(session.board, fallback)
        session.emit(_first_prefix(session.board, given, guess))
        if given not in (None, session.board.prefix):
            session.warnings.append(
                f"the project's prefix is {session.board.prefix} already, and stays so; "
                f"`bd rename-prefix {given}` changes it for every clone"
            )
        return session.board.prefix

    chosen = workspace.tracker.write(record)
    try:
        layout.write_tracked_files(workspace.location.files_dir, chosen)
    except OSError as error:
        raise StorageFailure("create the workspace", error) from None
    return chosen


def _first_prefix(board: Board, given: str | None, guess: str) -> list[Change]:
    """The earliest stands, so that a newcomer never changes a team's prefix by joining it."""
    history = board.view.history(TRACKER, setting_subject(_PREFIX_KEY))
    if given and history and all(board.view.is_own(TRACKER, event.hash) for event in history):
        return change_setting(board, _PREFIX_KEY, given)
    value = given or guess
    return change_setting(board, _PREFIX_KEY, value, is_default=True, is_asked_for=bool(given))


def _commonest_prefix(board: Board, fallback: str) -> str:
    """Poured issues and wisps have `-mol` or `-wisp` after their project's prefix."""
    counts = Counter[str]()
    for key, count in board.counts(PREFIX_COUNT).items():
        prefix = key.decode()
        if prefix != fallback:
            prefix = prefix.removesuffix("-wisp").removesuffix("-mol")
        if prefix and count:
            counts[prefix] += count
    return max(counts, key=counts.__getitem__, default=fallback)
