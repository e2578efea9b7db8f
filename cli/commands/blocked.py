"""`bd blocked`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.filters import LABEL_FLAGS, filter_flags, given_filter
from beadlog.cli.flags.table import ISSUE_COLUMNS, csv_flag
from beadlog.cli.needs import needs

if TYPE_CHECKING:
    from beadlog.cli.flags.shapes import FilterFlags


@parsing.command("blocked")
@filter_flags("parent", *LABEL_FLAGS)
@csv_flag((*ISSUE_COLUMNS, "blocked_by", "blocked_by_count"))
@needs("issues")
def command(app: App, **flags: Unpack[FilterFlags]) -> None:
    """Show issues that wait for others."""
    issues, output = app.tracker.blocked(given_filter(flags)), app.output
    if output.is_json or not issues:
        output.answer(issues, app.all_clear("No blocked issues"))
        return
    from beadlog.cli.render.listing import flat_lines

    output.text(f"🚫 Blocked issues ({len(issues)}):", "")
    for issue, line in zip(issues, flat_lines(output, issues), strict=True):
        count, blockers = issue["blocked_by_count"], " ".join(issue["blocked_by"])
        output.text(line, f"  Blocked by {count} open dependencies: [{blockers}]")
