"""`bd sync`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.inputs import at_most_one
from beadlog.cli.needs import needs
from beadlog.cli.shared import sync
from beadlog.sync.exchange import ATTEMPTS


@click.group("sync", cls=parsing.Group, invoke_without_command=True)
@click.option("--remote", help="A remote's name, or a git URL. The default is origin.")
@click.option(
    "--attempts",
    type=click.IntRange(1, 1000),
    default=ATTEMPTS,
    help="How often to race for the remote's main ref, before writing beside it.",
)
@click.option("--no-pull", is_flag=True, help="Only send.")
@click.option("--no-push", is_flag=True, help="Only receive.")
@click.option(
    "--no-adopt",
    is_flag=True,
    envvar="BD_NO_REMOTE_ADOPT",
    help="Use one of git's remotes only if it is named.",
)
@click.option("--flush-only", is_flag=True, help="Write the JSONL export, and sync nothing.")
@parsing.idle_flag(
    "--strategy",
    why="on a merge, which never stops to choose a side",
    type=click.Choice(["ours", "theirs"]),
)
@click.option("-y", "--yes", is_flag=True, expose_value=False, help="sync never asks.")
@click.pass_context
@needs("own_clone", "fresh_logs")
def command(
    context: click.Context,
    remote: str | None,
    *,
    attempts: int,
    no_pull: bool,
    no_push: bool,
    no_adopt: bool,
    flush_only: bool,
) -> None:
    """Pull other clones' work from the git remote, then push this clone's."""
    if flush_only:
        at_most_one(flush_only=flush_only, remote=remote)
        _flush(context.obj)
    elif context.invoked_subcommand is None:
        sync.run_sync(
            context.obj,
            remote,
            attempts=attempts,
            pull=not no_pull,
            push=not no_push,
            adopt_origin=not no_adopt,
        )


@command.command()
@click.option("--remote", help="Only this remote.")
@click.pass_obj
@needs("fresh_logs")
def status(app: App, remote: str | None) -> None:
    """Show what is still to be sent to each remote. Uses no network."""
    parent = click.get_current_context().parent
    sync.show_status(app, remote or (parent.params["remote"] if parent else None))


def _flush(app: App) -> None:
    from beadlog.sync.files.auto_export import flush

    app.refuse_if_read_only()
    path = flush(app.workspace)
    app.output.result({"status": "flushed", "path": path}, f"✓ Exported to {path}")
