"""`bd server`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.server import given_address, server_flags
from beadlog.cli.needs import needs
from beadlog.projections.values.nouns import counted
from beadlog.sync.confirmed.server import join_server, leave_server, server_of

if TYPE_CHECKING:
    from beadlog.cli.flags.shapes import ServerFlags


@click.group("server", cls=parsing.Group)
@needs("own_clone")
def command() -> None:
    """Move this workspace to a PostgreSQL server, or back."""


@command.command()
@click.argument("url", default="")
@server_flags
@click.pass_obj
@needs("no_server")
def use(app: App, /, url: str, **flags: Unpack[ServerFlags]) -> None:
    """Exchange everything with a server, and write through it from now on."""
    address = given_address(app, url, flags, app.workspace.default_prefix)
    report = join_server(app.workspace, address)
    app.output.result(
        {"mode": "server", "url": address.url, "sent": report.sent, "received": report.received},
        f"✓ Using {address.url}: {counted(report.sent, 'event')} sent, {report.received} received",
    )


@command.command()
@click.option("--force", is_flag=True, help="Leave without fetching, as when the server is gone.")
@click.pass_obj
@needs("no_server")
def leave(app: App, force: bool) -> None:
    """Fetch everything, and go back to writing on this clone alone."""
    report = leave_server(app.workspace, force=force)
    received = report.received if report else 0
    app.output.result(
        {"mode": "embedded", "received": received},
        f"✓ Left the server, which keeps its copy: {counted(received, 'event')} received",
    )


@command.command()
@click.pass_obj
def status(app: App) -> None:
    """Say which mode this workspace is in. Exits 1 if its server does not answer."""
    if (server := server_of(app.workspace)) is None:
        app.output.result({"mode": "embedded"}, "Embedded: writes go to this clone's log")
        return
    server.check()
    url = server.mailbox.label
    app.output.result({"mode": "server", "url": url}, f"Server: {url} answers")
