"""`bd batch`."""

from typing import Any

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.inputs import read_source
from beadlog.cli.needs import needs
from beadlog.projections.tracker.scripts import run_script


@parsing.command("batch")
@click.option("-f", "--file", "path", default="-", help="The script; else standard input.")
@click.option("--dry-run", is_flag=True, help="Try every line, and store nothing.")
@parsing.idle_flag("-m", "--message", why="here, where there is no commit to name")
@needs("writing")
def command(app: App, path: str, dry_run: bool) -> None:
    """Run several writes as one transaction: all of them or none.

    \b
    One a line; double quotes group words, and # starts a comment line:
      close ID [REASON]
      update ID KEY=VALUE...      (status, priority, title, assignee, force)
      create TYPE PRIORITY TITLE
      dep add A B [TYPE]
      dep remove A B
    """
    results = run_script(app.tracker, read_source(path), dry_run=dry_run)
    outcome = "would succeed (dry run, nothing stored)" if dry_run else "committed"
    app.output.result(
        {"operations": len(results), "status": "ok", "results": results}
        | ({"dry_run": True} if dry_run else {}),
        f"batch: {len(results)} operations {outcome}",
        *map(_line, results),
    )


def _line(result: dict[str, Any]) -> str:
    remark = "" if result.get("changed", True) else " (no change)"
    return f"  line {result['line']}: {result['op']} {result['target']}{remark}"
