"""`bd types`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.render.terminal import aligned
from beadlog.projections.tracker.queries.glossary import describe_types
from beadlog.projections.tracker.upkeep import required_sections


@parsing.command("types")
@click.option("--sections", is_flag=True, help="Show the headings that `lint` asks of each.")
def command(app: App, sections: bool) -> None:
    """List the valid issue types."""
    if sections:
        described = required_sections()
        rows = [(each["name"], ", ".join(each.get("sections", ["(none)"]))) for each in described]
        app.output.answer(described, "Required sections by type:", *aligned(rows, indent="  "))
        return
    types, lines = app.tracker.read(describe_types), []
    for heading, key in (("Core work types:", "core_types"), ("System types:", "system_types")):
        rows = [(each["name"], each["description"]) for each in types[key]]
        lines += [heading, *aligned(rows, indent="  "), ""]
    custom = ", ".join(types.get("custom_types", ())) or "none; see `bd config set types.custom`"
    app.output.answer(types, *lines, f"Custom types: {custom}")
