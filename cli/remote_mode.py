"""Where commands meet confirmed claims and server mode. It imports nothing until they do."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

import click

from beadlog.eventstore.errors import Failure, Refusal
from beadlog.projections.project.config import TRUE_WORDS
from beadlog.projections.workspace import SERVER_KEY, SYNCED_STREAMS, Workspace

if TYPE_CHECKING:
    from collections.abc import Callable

    from beadlog.cli.app import App

T = TypeVar("T")

CONFIRM_KEY = "claim.confirm"
_ONE_COMMAND_S = 0.2
_CHANGE_THE_SERVER = ("server use", "server leave")
# These look at the logs themselves, so no read of the tracker or the bookbag catches up for them.
_READ_THE_LOGS = (
    *("log", "verify", "anchor", "report", "diff", "events tail", "events export", "redact"),
    *("history", "blame", "bookbag history", "sync", "sync status", "dolt push", "bundle create"),
    *("backup sync", "federation sync", "federation status"),
)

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
    from beadlog.sync.confirmed.server import connect, server_of

    if app.command_name in _CHANGE_THE_SERVER:
        return  # They must work even if the URL is broken, or psycopg is missing.
    if server := server_of(connect(app.workspace)):
        server.reads_share_s = _ONE_COMMAND_S
    if app.flags.get("at") and not app.flags.get("readonly"):
        # The past is folded from the logs, and its own workspace may not add to them.
        here = app.workspace
        with Workspace(here.location, environ=here.environ, surroundings=app.surroundings) as twin:
            catch_up(connect(twin))
    elif app.command_name in _READ_THE_LOGS:
        catch_up(app.workspace)


def catch_up(workspace: Workspace) -> None:
    """In server mode, bring the logs up to date for a command that reads them directly."""
    if workspace.config.get(SERVER_KEY):
        from beadlog.sync.confirmed.server import server_of

        if server := server_of(workspace):
            for stream in SYNCED_STREAMS:
                server.freshen(stream)


def pass_on_to_server(app: App) -> None:
    """What a sync or a bundle brought in has not been through the server yet."""
    from beadlog.sync.confirmed.server import server_of

    if server := server_of(app.workspace):
        try:
            server.exchange()
        except Failure as failure:
            app.output.warn(f"{failure.message}; the next write passes these events on")


def settle_lost_reply(app: App) -> None:
    from beadlog.sync.confirmed.pending import DoubtFile

    is_moving = app.command_name in _CHANGE_THE_SERVER
    if not (app.is_read_only or is_moving) and DoubtFile(app.workspace).is_worth_a_try():
        try:
            # The note may be that of a write that is under way, which a reader must not wait for.
            if not (arbiter := app.confirmed_tracker.arbiter).is_taken:
                arbiter.settle()
        except Failure as failure:
            app.output.warn(f"an earlier write is still unanswered: {failure.message}")
