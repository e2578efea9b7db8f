"""`bd count`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags import filters
from beadlog.cli.flags.inputs import at_most_one
from beadlog.cli.output import one_line

if TYPE_CHECKING:
    from beadlog.cli.flags.shapes import FilterFlags


@parsing.command("count")
@filters.filter_flags("statuses", "priority", "assignee", "no_assignee", "issue_type", "ids")
@filters.filter_flags(*filters.LABEL_FLAGS, "no_labels", *filters.RANGE_FLAGS, "include_infra")
@filters.filter_flags(*filters.TITLE_FLAGS, *filters.TEXT_FLAGS, *filters.HISTORY_FLAGS)
@click.option("--by-status", is_flag=True, help="A count for each status.")
@click.option("--by-priority", is_flag=True, help="A count for each priority.")
@click.option("--by-type", is_flag=True, help="A count for each type.")
@click.option("--by-assignee", is_flag=True, help="A count for each assignee.")
@click.option("--by-label", is_flag=True, help="A count for each label.")
def command(
    app: App,
    *,
    by_status: bool,
    by_priority: bool,
    by_type: bool,
    by_assignee: bool,
    by_label: bool,
    **flags: Unpack[FilterFlags],
) -> None:
    """Count issues, closed ones included."""
    by = {
        "status": by_status,
        "priority": by_priority,
        "type": by_type,
        "assignee": by_assignee,
        "label": by_label,
    }
    at_most_one(**{f"by_{name}": is_asked for name, is_asked in by.items()})
    wanted = filters.given_filter(flags)
    group = next((name for name, is_asked in by.items() if is_asked), None)
    if group is None:
        count = app.tracker.count(wanted)
        app.output.answer({"count": count}, str(count))
        return
    total, groups = app.tracker.count_by(group, wanted)
    app.output.answer(
        {"total": total, "groups": [{"group": name, "count": n} for name, n in groups.items()]},
        f"Total: {total}",
        "",
        *(f"{one_line(name)}: {n}" for name, n in groups.items()),
    )
