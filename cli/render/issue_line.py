"""Issues as lines of text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from beadlog.cli.output import one_line, shortened

if TYPE_CHECKING:
    from beadlog.cli.app import App
    from beadlog.cli.output import Output
    from beadlog.cli.render.terminal import Style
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
_STATUS_STYLES: dict[str, Style] = {
    "in_progress": "yellow",
    "blocked": "red",
    "deferred": "blue",
    "closed": "green",
}
_PRIORITY_STYLES: tuple[Style, ...] = ("red", "yellow", "", "dim", "dim")
_TYPE_STYLES: dict[str, Style] = {"bug": "red", "epic": "magenta"}
_TITLE_CHARACTERS = 255


def titled(app: App, issue: Issue) -> str:
    """`ID — T`, with the title cut as the config says."""
    setting = app.workspace.config.get("output.title-length") or ""
    limit = int(setting) if setting.isdecimal() and len(setting) < 10 else _TITLE_CHARACTERS
    return f"{issue['id']} — {shortened(issue['title'], limit)}" if limit else issue["id"]


def status_icon(issue: Issue, output: Output | None = None) -> str:
    icon = STATUS_ICONS.get(issue["status"], "?")
    return output.paint(icon, _STATUS_STYLES.get(issue["status"], "")) if output else icon


def priority_badge(issue: Issue, output: Output | None = None) -> str:
    badge = f"● P{issue['priority']}"
    return output.paint(badge, _PRIORITY_STYLES[issue["priority"]]) if output else badge


def type_badge(issue: Issue, output: Output | None = None, *, upper: bool = False) -> str:
    """Only bugs and epics stand out."""
    if (kind := issue["issue_type"]) not in _TYPE_STYLES:
        return ""
    badge = f"[{kind.upper() if upper else kind}]"
    return (output.paint(badge, _TYPE_STYLES[kind]) if output else badge) + " "


def row_cells(issue: Issue, output: Output | None = None) -> tuple[str, str]:
    """A listing's line in two columns: which issue, and what about it."""
    issue_id, title = one_line(issue["id"]), one_line(issue["title"])
    if output:
        issue_id = output.paint(issue_id, "cyan")
        title = output.paint(title, "dim" if issue["status"] == "closed" else "")
    return (
        f"{status_icon(issue, output)} {issue_id}",
        f"{priority_badge(issue, output)} {type_badge(issue, output)}{title}",
    )


def row_line(issue: Issue, output: Output | None = None) -> str:
    return " ".join(row_cells(issue, output))


def edge_sentence(app: App, first: str, verb: str, second: str) -> str:
    """`A (its title) VERB B (its title)`. An id from another project has no title here."""
    ids = (first, second)
    beads = app.tracker.read(lambda board: list(map(board.by_id, ids)))
    return f" {verb} ".join(
        f"{each} ({one_line(bead.title)})" if bead else each
        for each, bead in zip(ids, beads, strict=True)
    )
