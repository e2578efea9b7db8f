"""`bd anchor`."""

import click
from msgspec import to_builtins

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import OUTPUT_FILE, needs
from beadlog.cli.shared.audit import source_of, write_file
from beadlog.projections.audit.anchors import make_anchor
from beadlog.projections.values.nouns import counted


@parsing.command("anchor")
@click.option(
    "-o", "--output", "path", metavar="FILE", type=OUTPUT_FILE, help="Write it here, not to stdout."
)
@click.option("--key", metavar="SSH_KEY", help="Sign it with this SSH key.")
@needs("fresh_logs")
def command(app: App, path: str | None, key: str | None) -> None:
    """Record the newest events, so that `bd verify --anchor` can catch a rewritten history.

    Keep the file where those who can change the store cannot change it.
    """
    anchor = make_anchor(source_of(app))
    if key is not None:
        from beadlog.sync.maintenance.signing import sign

        anchor = sign(anchor, key)
    if path is None or path == "-":
        app.output.raw(anchor.as_text())
        return
    write_file(app, path, [anchor.as_text()])
    events = sum(each.events for each in anchor.streams.values())
    source = " --from SOURCE" if app.flags.get("from") else ""
    app.output.result(
        to_builtins(anchor) | {"file": path, "signed": bool(key)},
        f"✓ Anchored {counted(events, 'event')} in {path}{', signed' if key else ''}",
        f"  Keep it elsewhere, and check it with: bd verify{source} --anchor {path}",
    )
