"""`bd statuses`."""

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.render.issue_line import STATUS_ICONS
from beadlog.cli.render.terminal import aligned
from beadlog.projections.tracker.queries.glossary import describe_statuses


@parsing.command("statuses")
def command(app: App) -> None:
    """List the valid statuses and their categories."""
    statuses, rows = app.tracker.read(describe_statuses), []
    for each in statuses["built_in_statuses"]:
        each["icon"] = STATUS_ICONS[each["name"]]
        rows.append((each["icon"], each["name"], f"[{each['category']}]", each["description"]))
    custom = [
        f"{each['name']} [{each['category']}]" for each in statuses.get("custom_statuses", ())
    ]
    app.output.answer(
        statuses,
        "Built-in statuses:",
        *aligned(rows, indent="  "),
        "",
        f"Custom statuses: {', '.join(custom) or 'none; see `bd config set status.custom`'}",
    )
