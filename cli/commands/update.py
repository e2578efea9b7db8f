"""`bd update`."""

from typing import Any

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.field_flags import field_flags, given_fields
from beadlog.cli.lines import titled

_LABELS: dict[str, Any] = {"multiple": True, "callback": parsing.comma_list}


@parsing.command("update")
@click.argument("ids", nargs=-1)
@click.option("--title", help="A new title.")
@field_flags
@click.option(
    "--claim", is_flag=True, help="Take it: assign it to you and start it, if it is free."
)
@click.option("--add-label", "add_labels", **_LABELS, help="Labels to add.")
@click.option("--remove-label", "remove_labels", **_LABELS, help="Labels to remove.")
@click.option("--parent", help="Move it under this issue; empty for none.")
@click.option("--force", is_flag=True, help="Override the guards on closing and reassigning.")
def command(app: App, ids: tuple[str, ...], **flags: Any) -> None:
    """Change issues."""
    ids = app.ids_or_last_touched(ids)
    changes = given_fields(flags)
    changes |= {n: flags[n] for n in ("title", "parent", "append_notes") if flags[n] is not None}
    changes |= {
        name: flags[name] for name in ("claim", "add_labels", "remove_labels") if flags[name]
    }
    if not changes:
        app.output.result([], "No updates specified")
        return
    tracker = app.tracker
    done, refused = tracker.each(
        ids, lambda id: tracker.update(id, force=flags["force"], **changes)
    )
    if done:
        app.touch(done[0]["id"])
        app.output.result(done, *(f"✓ Updated issue: {titled(app, issue)}" for issue in done))
    app.output.refusals("update", len(ids), refused)
