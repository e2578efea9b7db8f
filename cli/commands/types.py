"""`bd types`."""

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.render.terminal import aligned
from beadlog.projections.tracker.queries.glossary import describe_types


@parsing.command("types")
def command(app: App) -> None:
    """List the valid issue types."""
    types, lines = app.tracker.read(describe_types), []
    for heading, key in (("Core work types:", "core_types"), ("System types:", "system_types")):
        rows = [(each["name"], each["description"]) for each in types[key]]
        lines += [heading, *aligned(rows, indent="  "), ""]
    custom = ", ".join(types.get("custom_types", ())) or "none; see `bd config set types.custom`"
    app.output.answer(types, *lines, f"Custom types: {custom}")
