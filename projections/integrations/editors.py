"""Sets a coding agent up to use `bd`, by editing only our part of its files."""

import os
from typing import Any, NamedTuple

from beadlog.eventstore.errors import Refusal
from beadlog.projections.integrations.editor_files import Feature, Hooks, Instructions
from beadlog.projections.integrations.guidance import INSTRUCTIONS
from beadlog.projections.project.textfiles import read_if_present, rewrite_text

EDITORS = {
    "claude": "Claude Code: a SessionStart hook, and CLAUDE.md",
    "codex": "Codex: session and compaction hooks, and AGENTS.md",
    "cursor": "Cursor: session and compaction hooks, and a rule",
    "gemini": "Gemini CLI: GEMINI.md",
    "copilot": "GitHub Copilot: .github/copilot-instructions.md",
    "agents": "any agent that reads AGENTS.md (also called factory, mux and opencode)",
}
LAST_STEPS = {"codex": "Codex skips new or changed hooks until you trust them: type /hooks in it"}
"""What the user must still do."""
_ALIASES = dict.fromkeys(("factory", "mux", "opencode"), "agents")
_CURSOR_RULE = "---\ndescription: Issue tracking with bd\nalwaysApply: true\n---\n"


class Part(NamedTuple):
    in_project: str
    in_home: str | None
    content: Instructions | Hooks | Feature


class FileEdit(NamedTuple):
    path: str
    before: str
    after: str

    @property
    def is_needed(self) -> bool:
        return self.before != self.after


def plan_setup(
    editor: str, root: str, *, is_global: bool = False, stealth: bool = False, remove: bool = False
) -> list[FileEdit]:
    """What each file under `root` (a project, or with `is_global` a home folder) would become."""
    edits = []
    for part in _parts(editor, stealth):
        if relative := part.in_home if is_global else part.in_project:
            path = os.path.join(root, *relative.split("/"))
            text = read_if_present(path)
            change = part.content.removed if remove else part.content.added
            edits.append(FileEdit(path, text, change(text, path)))
    if not edits:
        raise Refusal(f"{editor} has no global setup", hint="leave out --global")
    return edits


def plan_instructions(path: str, body: str = INSTRUCTIONS) -> FileEdit:
    text = read_if_present(path)
    return FileEdit(path, text, Instructions(body).added(text, path))


def apply_edits(edits: list[FileEdit]) -> None:
    for edit in edits:
        if edit.is_needed and (edit.after or os.path.islink(edit.path)):
            rewrite_text(edit.path, edit.after)
        elif edit.is_needed:
            os.remove(edit.path)


def _parts(editor: str, stealth: bool) -> list[Part]:
    text = Instructions(INSTRUCTIONS)
    prime = "bd prime --stealth --hook-json" if stealth else "bd prime --hook-json"
    # A Codex that has no `compact` source is primed by the next prompt instead.
    codex = {
        "SessionStart": "startup|resume|clear|compact",
        "PostCompact": "",
        "UserPromptSubmit": "",
    }
    cursor = ("sessionStart", "preCompact", "postToolUse")

    def anywhere(path: str, content: Hooks | Feature) -> Part:
        return Part(path, path, content)

    recipes = {
        "claude": [
            anywhere(".claude/settings.json", Hooks({"SessionStart": _group(prime, "")})),
            Part("CLAUDE.md", None, text),
        ],
        "codex": [
            anywhere(
                ".codex/hooks.json",
                Hooks({event: _group(f"bd codex-hook {event}", m) for event, m in codex.items()}),
            ),
            anywhere(".codex/config.toml", Feature("hooks")),
            Part("AGENTS.md", None, text),
        ],
        "cursor": [
            anywhere(
                ".cursor/hooks.json",
                Hooks({e: {"command": f"bd cursor-hook {e}"} for e in cursor}, {"version": 1}),
            ),
            Part(".cursor/rules/beads.mdc", None, Instructions(INSTRUCTIONS, _CURSOR_RULE)),
        ],
        "gemini": [Part("GEMINI.md", None, text)],
        "copilot": [Part(".github/copilot-instructions.md", None, text)],
        "agents": [Part("AGENTS.md", None, text)],
    }
    if (parts := recipes.get(_ALIASES.get(editor, editor))) is None:
        raise Refusal(
            f'there is no setup for "{editor}"',
            hint=f"choose one of {', '.join(EDITORS)}; `bd onboard` prints text for any other",
        )
    return parts


def _group(command: str, matcher: str) -> dict[str, Any]:
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command}]}
