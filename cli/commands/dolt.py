"""`bd dolt`, which agents' standing instructions call to sync."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.cli.shared import sync
from beadlog.eventstore.errors import Refusal
from beadlog.sync import remote_list
from beadlog.sync.git.errors import without_credentials
from beadlog.sync.remotes import SECTION

_NO_SERVER = "there is nothing to start or stop; just run bd"
_INSTEAD = {
    **dict.fromkeys(("start", "stop", "killall", "clean-databases"), _NO_SERVER),
    "test": "`bd doctor` checks the workspace",
    "set": "`bd config set` changes a setting",
}

_remote = click.option("--remote", help="A remote's name, or a git URL. The default is origin.")
_no_adopt = click.option(
    "--no-adopt",
    is_flag=True,
    envvar="BD_NO_REMOTE_ADOPT",
    help="Use a git remote only if it is named.",
)
_yes = click.option("-y", "--yes", is_flag=True, expose_value=False, help="It never asks.")


@click.group("dolt", cls=parsing.Group)
@needs("own_clone")
def command() -> None:
    """The halves of `bd sync`, and its remotes, under bd's names. There is no Dolt."""


@command.command()
@_remote
@_no_adopt
@_yes
@click.option("--force", is_flag=True, expose_value=False, help="A push never needs force.")
@click.pass_obj
@needs("fresh_logs")
def push(app: App, remote: str | None, no_adopt: bool) -> None:
    """Send the events that the remote lacks."""
    sync.run_sync(app, remote, pull=False, adopt_origin=not no_adopt)


@command.command()
@_remote
@_no_adopt
@_yes
@click.pass_obj
def pull(app: App, remote: str | None, no_adopt: bool) -> None:
    """Receive the events that this clone lacks."""
    sync.run_sync(app, remote, push=False, adopt_origin=not no_adopt)


@command.command()
@parsing.idle_flag("-m", "--message", why="here, where there is no commit to name")
@click.pass_obj
def commit(app: App) -> None:
    """Has nothing to do: each command is on disk before it succeeds."""
    app.output.result(
        {"committed": False, "path": app.workspace.beads_dir},
        "Nothing to commit: every change is already recorded.",
    )


@command.command()
@click.pass_obj
def status(app: App) -> None:
    """The same as `bd sync status`."""
    sync.show_status(app, None)


@command.command()
@click.pass_obj
def show(app: App) -> None:
    """Tell an editor that there is no SQL server, so that it asks `bd` for everything."""
    from beadlog.projections.setup import info

    context = info.context(app.workspace)
    app.output.answer(
        {"backend": context["backend"], "database": context["database"], "embedded": True},
        f"There is no Dolt server; the workspace is {context['beads_dir']}",
    )


@command.group("remote")
def remote_group() -> None:
    """Name remotes for the tracker, besides git's own."""


@remote_group.command()
@click.argument("name")
@click.argument("url")
@click.pass_obj
def add(app: App, name: str, url: str) -> None:
    """Add a git URL or path as a remote of this clone. It is not contacted."""
    is_new = name not in app.workspace.config.section(SECTION)
    remote_list.add_remote(app.workspace, name, url)
    shown = without_credentials(url)
    done, state = f"✓ Added remote {name}: {shown}", f"{name} is {shown} already"
    app.output.change(is_new, {"name": name, "url": shown}, done, state)


@remote_group.command("list")
@click.pass_obj
def list_(app: App) -> None:
    """List the remotes that sync can use."""
    urls = remote_list.list_remotes(app.workspace)
    app.output.result(
        [{"name": name, "url": url} for name, url in urls.items()],
        *([f"{name:<20} {url}" for name, url in urls.items()] or ["No remotes configured."]),
    )


@remote_group.command()
@click.argument("name")
@click.pass_obj
def remove(app: App, name: str) -> None:
    """Remove a remote that was added here. Its data stays where it is."""
    remote_list.remove_remote(app.workspace, name)
    app.output.result({"name": name, "removed": True}, f"✓ Removed remote {name}")


def _server_command(name: str, hint: str) -> click.Command:
    def refuse(arguments: tuple[str, ...]) -> None:
        raise Refusal(f"`bd dolt {name}` manages a Dolt server, and beadlog has none", hint=hint)

    return parsing.Command(
        name,
        callback=refuse,
        params=[click.Argument(["arguments"], nargs=-1)],
        context_settings={"ignore_unknown_options": True},
        hidden=True,
    )


for _name, _hint in _INSTEAD.items():
    command.add_command(_server_command(_name, _hint))
