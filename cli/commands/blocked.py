"""`bd blocked`."""

from typing import Any

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.filter_flags import LABEL_FLAGS, filter_flags, given_filter
from beadlog.cli.lines import row_line


@parsing.command("blocked")
@filter_flags("parent", *LABEL_FLAGS)
def command(app: App, **flags: Any) -> None:
    """Show issues that wait for others."""
    issues = app.tracker.blocked(given_filter(flags))
    lines = [f"{row_line(each)}\n  Blocked by: {', '.join(each['blocked_by'])}" for each in issues]
    heading = f"🚫 Blocked issues ({len(issues)}):" if issues else "✨ No blocked issues"
    app.output.result(issues, heading, *lines)
