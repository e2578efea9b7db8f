"""`bd hooks`."""

import os
from contextlib import suppress

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import means_empty, needs
from beadlog.cli.render import terminal
from beadlog.eventstore.errors import Refusal
from beadlog.projections.integrations import git_hooks
from beadlog.projections.project.discovery import NoWorkspace
from beadlog.sync.maintenance.git_hooks import run_chained_hook, run_hook


@click.group("hooks", cls=parsing.Group)
@needs("own_clone")
def command() -> None:
    """Install, list and run git hooks. None is required."""


@command.command()
@click.option("--shared", is_flag=True, help="Keep them in .beads-hooks, to be committed.")
@click.option("--beads", is_flag=True, help="Keep them in .beads/hooks, to be committed.")
@click.option("--force", "--chain", is_flag=True, expose_value=False, hidden=True)
@click.pass_obj
def install(app: App, shared: bool, beads: bool) -> None:
    """Add a block to each hook; the rest of the hook stays."""
    app.refuse_if_read_only()
    before = git_hooks.hook_files(app.directory, os.environ)
    folder = git_hooks.install_hooks(
        app.directory, os.environ, "beads" if beads else "shared" if shared else None
    )
    app.output.change(
        before != git_hooks.hook_files(app.directory, os.environ),
        {"success": True, "path": folder, "hooks": git_hooks.HOOKS, "shared": shared},
        f"✓ Git hooks installed in {folder}",
        f"Git hooks installed in {folder} already",
    )


@command.command()
@click.pass_obj
def uninstall(app: App) -> None:
    """Take the block out of each hook."""
    app.refuse_if_read_only()
    removed = git_hooks.uninstall_hooks(app.directory, os.environ)
    line = f"✓ Git hooks uninstalled: {', '.join(removed)}" if removed else "No hook had a block"
    app.output.result({"success": True, "hooks": removed}, line)


@command.command("list")
@click.pass_obj
def list_hooks(app: App) -> None:
    """Show which hooks call bd."""
    hooks = git_hooks.list_hooks(app.directory, os.environ)
    rows = [
        ("✓", hook.name, "outdated" if hook.outdated else "installed")
        if hook.installed
        else ("○", hook.name, "not installed")
        for hook in hooks
    ]
    # The keys are capitalised in bd.
    records = [{key.title(): value for key, value in hook._asdict().items()} for hook in hooks]
    app.output.answer({"hooks": records}, "Git hooks status:", *terminal.aligned(rows, indent="  "))


@command.command(context_settings={"ignore_unknown_options": True})
@click.argument("name")
@click.argument("arguments", nargs=-1)
@means_empty("arguments")
@needs("own_clone")
@click.pass_obj
def run(app: App, name: str, arguments: tuple[str, ...]) -> None:
    """Do a hook's work. Only a failing NAME.old hook of your own stops git."""
    if name not in git_hooks.HOOKS:
        app.output.warn(f"bd has nothing to do in a hook called {name}")
        return
    with suppress(Refusal, OSError):
        if not run_chained_hook(app.directory, os.environ, name, arguments):
            raise click.exceptions.Exit(git_hooks.CHAINED_HOOK_FAILED)
    try:
        run_hook(app.workspace, name)
    except NoWorkspace:
        pass
    except Exception as error:  # Even a bug of ours is no reason to lose someone's commit.
        app.output.warn(f"bd skipped its {name} hook: {error}")
