"""`bd repo`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.projections.values.nouns import counted
from beadlog.sync.files import repo_copies


@click.group("repo", cls=parsing.Group)
@needs("own_clone")
def command() -> None:
    """See other repositories' issues here, as copies that never leave this clone."""


@command.command()
@click.argument("path")
@click.pass_obj
def add(app: App, path: str) -> None:
    """Add a repository, by a git URL or by its path from this one's root."""
    repo_copies.add_repository(app.workspace, path)
    app.output.result({"added": True, "path": path}, f"✓ Added {path}; `bd repo sync` reads it")


@command.command()
@click.argument("path")
@click.pass_obj
def remove(app: App, path: str) -> None:
    """Remove a repository, and the copies of its issues."""
    deleted = repo_copies.remove_repository(app.workspace, path)
    app.output.result(
        {"removed": True, "path": path, "issues_deleted": deleted},
        f"✓ Removed {path} and {counted(deleted, 'copied issue')}",
    )


@command.command("list")
@click.pass_obj
def list_repositories(app: App) -> None:
    """List the repositories."""
    primary = app.workspace.config.get("repos.primary") or "."
    others = repo_copies.additional(app.workspace)
    lines = [f"Primary: {primary}", *(f"Additional: {path}" for path in others)]
    app.output.answer({"primary": primary, "additional": others}, *lines)


@command.command()
@click.pass_obj
def sync(app: App) -> None:
    """Bring the copies up to date."""
    done = repo_copies.hydrate(app.workspace)
    mark = "✓" if done.repos_synced else "○"
    app.output.result(
        {"synced": True, **done._asdict()},
        f"{mark} Imported {counted(done.issues_imported, 'issue')} "
        f"from {counted(done.repos_synced, 'repo')}; {done.repos_skipped} skipped",
    )
