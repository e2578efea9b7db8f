"""`bd backup`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.cli.shared.sync import run_and_report, workspace_or_new
from beadlog.projections.values.nouns import counted
from beadlog.sync import backup
from beadlog.sync.bundle import read_bundle


@click.group("backup", cls=parsing.Group, aliases={"add": "init", "rm": "remove"})
@needs("own_clone")
def command() -> None:
    """Keep the whole history in a bundle in another folder."""


@command.command()
@click.argument("path")
@click.pass_obj
def init(app: App, path: str) -> None:
    """Choose the folder that this clone backs up to."""
    before = backup.backup_file(app.workspace)
    folder = backup.init_backup(app.workspace, path)
    app.output.change(
        before != backup.backup_file(app.workspace),
        {"path": folder},
        f"✓ Backups go to {folder}; `bd backup sync` makes one",
        f"Backups go to {folder} already",
    )


@command.command()
@click.pass_obj
@needs("fresh_logs")
def sync(app: App) -> None:
    """Bring the backup up to date."""
    saved = backup.sync_backup(app.workspace)
    app.output.result(saved, f"✓ Backed up {counted(saved['events'], 'event')} to {saved['path']}")


@command.command()
@click.pass_obj
def status(app: App) -> None:
    """Check the backup, and say how far behind it is."""
    state = backup.backup_status(app.workspace)
    lines = ["No backup is configured; `bd backup init PATH` chooses a folder."]
    if state["configured"]:
        lines = [
            f"Backup: {state['path']}",
            f"  last sync {state['last_sync'] or 'never'}; {counted(state['events'], 'event')} "
            f"saved, {state['behind']:,} not yet",
        ]
    app.output.result(state, *lines)


@command.command()
@click.argument("path", required=False)
@click.option("--dry-run", is_flag=True, help="Only check the backup.")
@click.option("--force", is_flag=True, expose_value=False, help="A restore overwrites nothing.")
@click.pass_obj
def restore(app: App, path: str | None, dry_run: bool) -> None:
    """Merge a backup into this clone. Later work stays."""
    workspace = workspace_or_new(app)
    if dry_run:
        file = backup.locate_backup(workspace, path)
        total = sum(map(len, read_bundle(file).values()))
        app.output.result(
            {"path": file, "events": total, "dry_run": True},
            f"Would merge {counted(total, 'event')} from {file}",
        )
    else:
        run_and_report(app, workspace, lambda: backup.restore_backup(workspace, path))


@command.command()
@click.pass_obj
def remove(app: App) -> None:
    """Stop backing up. The backup itself is kept."""
    path = backup.remove_backup(app.workspace)
    app.output.result({"path": path, "removed": True}, f"✓ No longer backing up; {path} is kept")
