"""`bd count`."""

from __future__ import annotations

from typing import Any

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags import filters
from beadlog.cli.flags.inputs import at_most_one
from beadlog.cli.output import one_line

_GROUPS = ("status", "priority", "type", "assignee", "label")


@parsing.command("count")
@filters.filter_flags("statuses", "priority", "assignee", "no_assignee", "issue_type", "ids")
@filters.filter_flags(*filters.LABEL_FLAGS, "no_labels", *filters.RANGE_FLAGS, "include_infra")
@filters.filter_flags(*filters.TITLE_FLAGS, *filters.TEXT_FLAGS, *filters.HISTORY_FLAGS)
@click.option("--by-status", is_flag=True, help="A count for each status.")
@click.option("--by-priority", is_flag=True, help="A count for each priority.")
@click.option("--by-type", is_flag=True, help="A count for each type.")
@click.option("--by-assignee", is_flag=True, help="A count for each assignee.")
@click.option("--by-label", is_flag=True, help="A count for each label.")
def command(app: App, **flags: Any) -> None:
    """Count issues, closed ones included."""
    at_most_one(**{f"by_{name}": flags[f"by_{name}"] for name in _GROUPS})
    wanted = filters.given_filter(flags)
    group = next((name for name in _GROUPS if flags[f"by_{name}"]), None)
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
