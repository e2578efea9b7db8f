"""The text that starts an agent's session: its own work, guidance, and the project's memories."""

import os
from collections.abc import Callable

from beadlog.eventstore.errors import Failure, Refusal
from beadlog.projections.integrations import guidance, memory_digest
from beadlog.projections.integrations.my_work import my_work
from beadlog.projections.project.discovery import NotMovedOver
from beadlog.projections.project.textfiles import read_text
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.session import Sessions
from beadlog.projections.workspace import Workspace

# Of a hook's answer that passes 10,000 characters, Claude Code shows only the first 2,000.
MOST_CHARACTERS, FIRST_CHARACTERS = 9_000, 2_000
_LEAST_FOR_MEMORIES = 500
_CAP_KEYS = ("prime.max-memories", "prime.max-memory-chars")
_CUT = "\n\n(PRIME.md is cut here; `bd prime --full` has all of it.)\n"


def prime_text(
    workspace: Workspace,
    *,
    brief: bool = False,
    stealth: bool = False,
    memories_only: bool = False,
    use_override: bool = True,
    tracker: Sessions | None = None,
    full: bool = False,
    with_work: bool = True,
    with_memories: bool = True,
    max_memories: int | None = None,
    max_memory_chars: int | None = None,
) -> str:
    """Markdown. A session must start whatever is broken, so a failure becomes part of the text.

    It has at most `MOST_CHARACTERS`, unless it is `full` or the memories have a cap of their own.
    """
    troubles: dict[str, None] = {}

    def part(make: Callable[[], str]) -> str:
        try:
            return make()
        except Failure as failure:
            troubles[f"## bd needs attention\n\n{failure.message}\n\nHint: {failure.hint}\n"] = None
            return ""

    def memories(room: int | None) -> str:
        _refuse_if_not_moved_over(workspace)
        found = (tracker or workspace.tracker).read(Board.memories)
        caps = [max_memories, max_memory_chars]
        if room is not None:
            caps = [_cap(workspace, key, cap) for key, cap in zip(_CAP_KEYS, caps, strict=True)]
            if caps == [None, None]:
                return memory_digest.within(found, room)
        return memory_digest.capped(found, caps[0] or 0, caps[1] or 0)

    def work() -> str:
        _refuse_if_not_moved_over(workspace)
        room = FIRST_CHARACTERS - len(guidance.HEADING) - 2
        return my_work(workspace, tracker, room, syncs=_syncs(workspace, stealth=stealth))

    if memories_only:
        return _joined(part(lambda: memories(None)), *troubles)
    mine = part(work) if with_work else ""
    override = part(lambda: _override(workspace)) if use_override else ""
    if override:
        room = MOST_CHARACTERS - _LEAST_FOR_MEMORIES - len(_joined(mine, *troubles, _CUT))
        parts = [mine, override if full or len(override) <= room else override[:room] + _CUT]
    else:
        ending = "" if brief else part(lambda: _ending(workspace, stealth=stealth))
        commands = "" if brief else guidance.COMMANDS
        parts = [guidance.HEADING + "\n", mine, guidance.RULES, commands, ending]
    if with_memories:
        room = MOST_CHARACTERS - len(_joined(*parts, *troubles)) - 1
        parts.append(part(lambda: memories(None if full else room)))
    return _joined(*parts, *troubles)


def _joined(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def _syncs(workspace: Workspace, *, stealth: bool) -> bool:
    return not (stealth or workspace.config.is_on("no-git-ops"))


def _ending(workspace: Workspace, *, stealth: bool) -> str:
    return guidance.SYNCING if _syncs(workspace, stealth=stealth) else guidance.NOT_SYNCING


def _override(workspace: Workspace) -> str:
    """An empty file asks for no guidance, which is not the same as having no file."""
    paths = [os.path.join(workspace.location.files_dir, "PRIME.md")]
    if home := workspace.environ.get("HOME") or workspace.environ.get("USERPROFILE"):
        shared = workspace.environ.get("XDG_CONFIG_HOME") or os.path.join(home, ".config")
        paths.append(os.path.join(shared, "beads", "PRIME.md"))
    return next((read_text(path) or "\n" for path in paths if os.path.isfile(path)), "")


def _cap(workspace: Workspace, key: str, given: int | None) -> int | None:
    if given is not None or not (value := workspace.config.get(key)):
        return given
    if not value.isdecimal() or len(value) > 18:
        raise Refusal(f"invalid {key} {value[:40]!r}", hint="give a whole number, or 0 for all")
    return int(value)


def _refuse_if_not_moved_over(workspace: Workspace) -> None:
    if workspace.location.awaits_moving_over:
        raise NotMovedOver(workspace.location.files_dir)
