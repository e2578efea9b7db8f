"""`--confirm`, on the commands that claim."""

import click

from beadlog.cli.app import App
from beadlog.eventstore.errors import Refusal

confirm_flag = click.option(
    "--confirm/--no-confirm",
    default=None,
    help="Succeed only once the remote has accepted it. The default is the key claim.confirm.",
)


def confirm_claims(app: App, choice: bool | None, *, is_claiming: bool = True) -> None:
    if choice and not is_claiming:
        raise Refusal("--confirm needs --claim", hint="only claims are confirmed")
    if choice is not None:
        app.workspace.confirm_claims(choice)
