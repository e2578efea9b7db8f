"""What `prime` and the editors' hooks share. None of them may get in the way of a session."""

import os
import sys
from contextlib import suppress
from typing import Any

from msgspec import json

from beadlog.cli.app import App
from beadlog.eventstore.event import digest
from beadlog.projections.project import layout
from beadlog.projections.project.console import is_terminal
from beadlog.projections.project.discovery import NoWorkspace
from beadlog.projections.workspace import Workspace


def workspace_if_any(app: App) -> Workspace | None:
    try:
        return app.open(app.location)
    except NoWorkspace:
        return None


def hook_output(event: str, context: str) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}}


class AgentSession:
    """The session that a hook's event, which is JSON on standard input, is about."""

    def __init__(self, app: App) -> None:
        event = _read_event()
        roots = event.get("workspace_roots")
        folder = roots[0] if isinstance(roots, list) and roots else event.get("cwd")
        if isinstance(folder, str) and os.path.isdir(folder):
            app.flags.setdefault("directory", folder)
        self._workspace = workspace_if_any(app)
        name = str(event.get("session_id") or event.get("conversation_id"))
        self._marker = "refresh-" + digest(name.encode()).hex()[:16]

    def context(self) -> str:
        from beadlog.projections.integrations.prime import prime_text

        return prime_text(self._workspace) if self._workspace else ""

    def note_compaction(self) -> None:
        """A hook that runs at compaction cannot add context, so the next one must."""
        if self._workspace and not self._workspace.read_only:
            cache = os.path.join(self._workspace.beads_dir, layout.CACHE)
            with suppress(OSError):
                os.makedirs(cache, exist_ok=True)
                open(os.path.join(cache, self._marker), "wb").close()

    def take_compaction(self) -> bool:
        """Whether the session was compacted since this was last asked."""
        with suppress(OSError):
            if self._workspace:
                os.remove(os.path.join(self._workspace.beads_dir, layout.CACHE, self._marker))
                return True
        return False


def _read_event() -> dict[str, Any]:
    if sys.stdin is not None and not is_terminal(sys.stdin):
        with suppress(OSError, ValueError, RecursionError):
            data = sys.stdin.buffer.read().removeprefix(b"\xef\xbb\xbf")
            return json.decode(data, type=dict[str, Any])
    return {}
