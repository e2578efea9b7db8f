"""`--confirm` and `--ttl`, on the commands that claim."""

import click

from beadlog.cli.app import App
from beadlog.cli.flags.times import Duration
from beadlog.eventstore.errors import Refusal

confirm_flag = click.option(
    "--confirm/--no-confirm",
    default=None,
    help="Succeed only once the remote has accepted it. The default is the key claim.confirm.",
)
ttl_flag = click.option(
    "--ttl",
    type=Duration(),
    help="How long the claim's lease lasts after each write of yours; 5m by default.",
)


def confirm_claims(app: App, choice: bool | None, *, is_claiming: bool = True) -> None:
    if choice and not is_claiming:
        raise Refusal("--confirm needs --claim", hint="only claims are confirmed")
    if choice is not None:
        app.workspace.confirm_claims(choice)
