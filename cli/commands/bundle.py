"""`bd bundle`."""

import os

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import OUTPUT_FILE, needs
from beadlog.cli.shared import sync
from beadlog.eventstore.errors import Refusal
from beadlog.projections.streams import SYNCED_STREAMS
from beadlog.projections.values.nouns import counted
from beadlog.sync.bundle import apply_bundle, create_bundle

_stream = click.option("--stream", type=click.Choice(SYNCED_STREAMS), help="Only this stream.")


@click.group("bundle", cls=parsing.Group)
def command() -> None:
    """Carry events between clones in a file."""


@command.command()
@click.argument("file", type=OUTPUT_FILE)
@_stream
@click.pass_obj
@needs("fresh_logs")
def create(app: App, file: str, stream: str | None) -> None:
    """Write the whole history of the tracker and the bookbag to FILE."""
    if app.flags.get("at"):
        raise Refusal("a bundle holds the whole history", hint="leave out --at")
    counts = create_bundle(app.workspace, _path(app, file), [stream] if stream else SYNCED_STREAMS)
    total = sum(counts.values())
    app.output.result(
        {"path": file, "events": total, "streams": counts},
        f"✓ Wrote {counted(total, 'event')} to {file}",
    )


@command.command()
@click.argument("file")
@_stream
@needs("writing")
@click.pass_obj
def apply(app: App, file: str, stream: str | None) -> None:
    """Merge the events in FILE into this clone."""
    path, streams = _path(app, file), [stream] if stream else SYNCED_STREAMS
    workspace = sync.workspace_or_new(app)
    sync.run_and_report(app, workspace, lambda: apply_bundle(workspace, path, streams))


def _path(app: App, file: str) -> str:
    return os.path.join(app.directory, file) if app.flags.get("directory") else file
