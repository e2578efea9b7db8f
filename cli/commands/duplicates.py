"""`bd duplicates`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.cli.output import one_line
from beadlog.projections.tracker.duplicates import find_duplicates, merge_duplicates


@parsing.command("duplicates")
@click.option("--auto-merge", is_flag=True, help="Close all but the best connected of each group.")
@click.option("--dry-run", is_flag=True, help="Only show what --auto-merge would do.")
@needs("writing", with_switch="auto_merge")
def command(app: App, auto_merge: bool, dry_run: bool) -> None:
    """Find unclosed issues with identical content."""
    is_merging = auto_merge and not dry_run
    groups = (merge_duplicates if is_merging else find_duplicates)(app.tracker)
    lines = [f"🔍 Found {len(groups)} duplicate group(s):" if groups else "No duplicates found!"]
    for number, group in enumerate(groups, 1):
        lines += ["", f"━━ Group {number}: {one_line(group['title'])}"]
        lines += (
            f"{'→' if each['is_merge_target'] else ' '} {each['id']} ({each['status']}, "
            f"P{each['priority']}, weight={each['weight']}, {each['references']} refs)"
            for each in group["issues"]
        )
    if groups:
        advice = "`bd duplicates --auto-merge` keeps those marked → and closes the others"
        lines += ["", f"✓ Merged {len(groups)} group(s)" if is_merging else advice]
    app.output.answer({"duplicate_groups": len(groups), "groups": groups}, *lines)
