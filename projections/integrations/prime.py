"""The text that starts an agent's session: guidance, and the project's memories."""

import os

from beadlog.eventstore.errors import Failure
from beadlog.projections.integrations import guidance
from beadlog.projections.project.discovery import NotMovedOver
from beadlog.projections.project.textfiles import read_text
from beadlog.projections.tracker.memories import memories
from beadlog.projections.tracker.session import Sessions
from beadlog.projections.workspace import Workspace


def prime_text(
    workspace: Workspace,
    *,
    brief: bool = False,
    stealth: bool = False,
    memories_only: bool = False,
    use_override: bool = True,
    tracker: Sessions | None = None,
) -> str:
    """Markdown. A session must start whatever is broken, so a failure becomes part of the text."""
    if memories_only:
        return _memories(workspace, tracker)
    try:
        override = _override(workspace) if use_override else None
        is_local = stealth or workspace.config.is_on("no-git-ops")
    except Failure as failure:
        return "\n".join((_standard(brief=brief, is_local=stealth), _trouble(failure)))
    text = _standard(brief=brief, is_local=is_local) if override is None else override
    return "\n".join(filter(None, (text, _memories(workspace, tracker))))


def _standard(*, brief: bool, is_local: bool) -> str:
    parts = [guidance.HEADING + "\n", guidance.RULES]
    if not brief:
        parts += [guidance.COMMANDS, guidance.NOT_SYNCING if is_local else guidance.SYNCING]
    return "\n".join(parts)


def _override(workspace: Workspace) -> str | None:
    paths = [os.path.join(workspace.location.files_dir, "PRIME.md")]
    if home := workspace.environ.get("HOME") or workspace.environ.get("USERPROFILE"):
        shared = workspace.environ.get("XDG_CONFIG_HOME") or os.path.join(home, ".config")
        paths.append(os.path.join(shared, "beads", "PRIME.md"))
    return next((read_text(path) for path in paths if os.path.isfile(path)), None)


def _memories(workspace: Workspace, tracker: Sessions | None) -> str:
    if workspace.location.awaits_moving_over:
        return _trouble(NotMovedOver(workspace.location.files_dir))
    try:
        found = memories(tracker or workspace.tracker)
    except Failure as failure:
        return _trouble(failure)
    entries = (f"\n### {key}\n{value}\n" for key, value in found.items())
    return f"## Persistent Memories ({len(found)})\n{''.join(entries)}" if found else ""


def _trouble(failure: Failure) -> str:
    return f"## bd needs attention\n\n{failure.message}\n\nHint: {failure.hint}\n"
