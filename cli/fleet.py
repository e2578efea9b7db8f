"""Where commands meet confirmed claims and server mode. It imports nothing until they do."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

import click

from beadlog.eventstore.errors import Failure, Refusal
from beadlog.projections.config import TRUE_WORDS

if TYPE_CHECKING:
    from collections.abc import Callable

    from beadlog.cli.app import App

T = TypeVar("T")

CONFIRM_KEY = "claim.confirm"

confirm_flag = click.option(
    "--confirm/--no-confirm",
    default=None,
    help=f"Succeed only once the remote has accepted it. The default is the key {CONFIRM_KEY}.",
)


def confirm_claims(app: App, choice: bool | None = None, *, is_claiming: bool = True) -> None:
    """From here on the command's writes go through the remote, if asked or configured to."""
    if not is_claiming:
        if choice:
            raise Refusal("--confirm needs --claim", hint="only claims are confirmed")
        return
    workspace = app.workspace
    if choice is None:
        setting = workspace.config.get(CONFIRM_KEY)
        setting = setting or app.tracker.read(lambda board: board.setting(CONFIRM_KEY))
        choice = (setting or "").lower() in TRUE_WORDS
    if choice:
        workspace.tracker = app.confirmed_tracker


def confirming_if_needed(app: App, operation: Callable[[], T]) -> T:
    """A confirmed claim is renewed and reclaimed through the remote, where others will see it."""
    try:
        return operation()
    except Refusal as refusal:
        if refusal.code != "needs_confirmation":
            raise
    confirm_claims(app, True)
    return operation()


def connect_to_server(app: App) -> None:
    from beadlog.sync.server import connect, server_of

    # Commands that read the logs directly, such as `bd log`, catch up here.
    if (server := server_of(connect(app.workspace))) and app.command_name in _READ_THE_LOGS:
        server.freshen("tracker")
        server.freshen("bookbag")


def pass_on_to_server(app: App) -> None:
    """What a sync or a bundle brought in has not been through the server yet."""
    from beadlog.sync.server import server_of

    if server := server_of(app.workspace):
        try:
            server.exchange()
        except Failure as failure:
            app.output.warn(f"{failure.message}; the next write passes these events on")


def settle_lost_reply(app: App) -> None:
    from beadlog.sync.unconfirmed import DoubtFile

    if not app.is_read_only and DoubtFile(app.workspace).is_worth_a_try():
        try:
            app.confirmed_tracker.arbiter.settle()
        except Failure as failure:
            app.output.warn(f"an earlier write is still unanswered: {failure.message}")


_READ_THE_LOGS = (
    *("log", "verify", "anchor", "report", "diff", "events tail", "events export", "redact"),
    *("sync", "dolt push", "bundle create", "backup sync"),
)
