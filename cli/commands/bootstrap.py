"""`bd bootstrap`."""

import click
from msgspec import to_builtins

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.cli.render.import_summary import summary_lines
from beadlog.cli.shared import sync
from beadlog.sync.maintenance.bootstrap import set_up

_WORDS = {
    "sync": ("Would pull from the remote", "Pulled from the remote"),
    "restore": ("Would restore the backup", "Restored the backup"),
    "jsonl-import": ("Would import the export", "Imported the export"),
    "init": ("Would create an empty workspace", "Created an empty workspace"),
    "none": ("Nothing to do", "Nothing to do"),
}


@parsing.command("bootstrap")
@click.option("--remote", help="A remote's name, or a git URL. The default is origin.")
@click.option("--dry-run", is_flag=True, help="Only say what would be done.")
@click.option(
    "-y", "--yes", "--non-interactive", is_flag=True, expose_value=False, help="It never asks."
)
@needs("own_clone")
def command(app: App, remote: str | None, dry_run: bool) -> None:
    """Set up this clone from the remote, a backup or the tracked export. Removes nothing."""
    workspace = sync.workspace_or_new(app)
    with sync.ending_git_on_signals():
        done = set_up(workspace, remote, dry_run=dry_run)
    plan = {
        "action": done.action,
        "reason": done.reason,
        "source": done.source,
        "beads_dir": workspace.beads_dir,
        "dry_run": dry_run,
    }
    if done.report:
        sync.show_report(app, workspace, done.report, beside=plan)
    else:
        planned, finished = _WORDS[done.action]
        headline = f"{planned if dry_run else '✓ ' + finished}: {done.reason}"
        if done.imported:
            plan["imported"] = to_builtins(done.imported)
        app.output.result(plan, headline, *(summary_lines(done.imported) if done.imported else ()))
