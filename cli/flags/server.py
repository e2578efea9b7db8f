"""The flags by which `bd init` and `bd server use` name a PostgreSQL server."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from beadlog.cli.app import App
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


def given_address(app: App, url: str, flags: dict[str, Any], default_database: str) -> Address:
    """The global flag `--database` names the database, which holds one project."""
    from beadlog.sync.postgres.address import parse_address

    place = {name: flags[f"server_{name}"] for name in ("host", "port", "user")}
    address = parse_address(url, **place, dbname=app.flags.get("database"))
    if "service" not in address.settings:
        address.settings.setdefault("dbname", default_database)
    return address
