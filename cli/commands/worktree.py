"""`bd worktree`."""

import os

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs, refuses_empty
from beadlog.cli.render.terminal import aligned
from beadlog.projections.project.worktrees import Worktrees


@click.group("worktree", cls=parsing.Group)
@needs("own_clone")
def command() -> None:
    """Make and remove git worktrees. They all share this project's issues."""


@command.command()
@click.argument("path")
@click.option("--branch", help="Its branch; by default the last part of the path.")
@refuses_empty("path", "branch")
@click.pass_obj
def create(app: App, path: str, branch: str | None) -> None:
    """Make a worktree, on a branch that is made if need be."""
    app.refuse_if_read_only()
    made = _worktrees(app).create(path, branch)
    app.output.result(made, f"✓ Created worktree: {made['path']}", f"  Branch: {made['branch']}")


@command.command("list")
@click.pass_obj
def list_(app: App) -> None:
    """List the worktrees, and whether each shares the issues."""
    found = _worktrees(app).entries()
    rows = [(each["name"], each["path"], each["branch"], each["beads_state"]) for each in found]
    app.output.answer(found, *aligned([("NAME", "PATH", "BRANCH", "BEADS"), *rows]))


@command.command()
@click.argument("name")
@click.option("-f", "--force", is_flag=True, help="Even with work that is on no branch.")
@refuses_empty("name")
@click.pass_obj
def remove(app: App, name: str, force: bool) -> None:
    """Remove a worktree, by its name or path. Its branch stays."""
    app.refuse_if_read_only()
    path = _worktrees(app).remove(name, force=force)
    app.output.result({"removed": path}, f"✓ Removed worktree: {path}")


@command.command()
@click.pass_obj
def info(app: App) -> None:
    """Say which worktree this is."""
    here = _worktrees(app).describe_current()
    if not here["is_worktree"]:
        app.output.answer(here, "Not in a git worktree (this is the main repository)")
        return
    facts = (f"  Branch: {here['branch']}", f"  Main repo: {here['main_repo']}")
    app.output.answer(here, f"Worktree: {here['path']}", *facts)


def _worktrees(app: App) -> Worktrees:
    return Worktrees(app.directory, os.environ)
