"""`bd rename-prefix`."""

from itertools import islice

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.projections.tracker.renaming import rename_prefix
from beadlog.projections.values.nouns import counted

_SAMPLES = 5


@parsing.command("rename-prefix")
@click.argument("prefix")
@click.option("--dry-run", is_flag=True, help="Show what would change.")
@click.option("--repair", is_flag=True, help="Also move issues that have other prefixes.")
@needs("writing")
def command(app: App, prefix: str, dry_run: bool, repair: bool) -> None:
    """Change the prefix of every issue, and of new ones."""
    old, renames = rename_prefix(app.tracker, prefix, repair=repair, dry_run=dry_run)
    new, verb = prefix.removesuffix("-"), "Would rename" if dry_run else "✓ Renamed"
    app.output.result(
        {"old_prefix": old, "new_prefix": new, "issues_count": len(renames)}
        | ({"dry_run": True} if dry_run else {}),
        f"{verb} {counted(len(renames), 'issue')} from prefix '{old}' to '{new}'",
        *(f"  {before} -> {after}" for before, after in islice(renames.items(), _SAMPLES)),
        *([f"  and {len(renames) - _SAMPLES} more"] if len(renames) > _SAMPLES else []),
    )
