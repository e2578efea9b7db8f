"""Issues as lines of text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from beadlog.cli.output import one_line

if TYPE_CHECKING:
    from beadlog.cli.app import App
    from beadlog.projections.tracker.shapes import Issue

STATUS_ICONS = {
    "open": "○",
    "in_progress": "◐",
    "blocked": "●",
    "hooked": "◇",
    "deferred": "❄",
    "pinned": "📌",
    "closed": "✓",
}
_TITLE_CHARACTERS = 255


def titled(app: App, issue: Issue) -> str:
    """`ID — T`, with the title cut as the config says."""
    setting = app.workspace.config.get("output.title-length") or ""
    limit, title = (
        int(setting) if setting.isdecimal() else _TITLE_CHARACTERS,
        one_line(issue["title"]),
    )
    if not limit:
        return issue["id"]
    return f"{issue['id']} — {title if len(title) <= limit else title[: limit - 1] + '…'}"


def row_line(issue: Issue) -> str:
    badge = f"[{issue['issue_type']}] " if issue["issue_type"] in ("epic", "bug") else ""
    icon = STATUS_ICONS.get(issue["status"], "?")
    return f"{icon} {issue['id']} ● P{issue['priority']} {badge}{one_line(issue['title'])}"
