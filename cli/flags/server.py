"""The flags by which `bd init` and `bd server use` name a PostgreSQL server."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import click

if TYPE_CHECKING:
    from beadlog.cli.app import App
    from beadlog.cli.flags.shapes import ServerFlags
    from beadlog.sync.postgres.address import Address

F = TypeVar("F", bound=Callable[..., None])


def server_flags(function: F) -> F:
    options = [
        click.option(
            "--server-host", "--server-socket", help="The server's host or socket folder."
        ),
        click.option("--server-port", help="Its port; 5432 by default."),
        click.option("--server-user", help="Who to connect as."),
    ]
    for option in reversed(options):
        function = option(function)
    return function


def given_address(app: App, url: str, flags: ServerFlags, default_database: str) -> Address:
    """The global flag `--database` names the database, which holds one project."""
    from beadlog.sync.postgres.address import parse_address

    host, port, user = flags["server_host"], flags["server_port"], flags["server_user"]
    address = parse_address(url, host=host, port=port, user=user, dbname=app.flags.get("database"))
    if "service" not in address.settings:
        address.settings.setdefault("dbname", default_database)
    return address
