"""`bd delete`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.inputs import read_source
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.output import one_line
from beadlog.eventstore.errors import Refusal

if TYPE_CHECKING:
    from beadlog.projections.tracker.reports import Deletion


@parsing.command("delete")
@click.argument("ids", type=ISSUE, nargs=-1)
@click.option("-f", "--force", is_flag=True, help="Really delete; without it, only preview.")
@click.option("--cascade", is_flag=True, help="Also delete whatever depends on them.")
@click.option("--dry-run", is_flag=True, help="Only preview, even with --force.")
@click.option("--from-file", metavar="FILE", help="Read ids from a file, one a line.")
@parsing.idle_flag(
    "--hard", why="on the log, where only `bd redact` erases", is_flag=True, hidden=True
)
@needs("writing")
def command(
    app: App, ids: tuple[str, ...], force: bool, cascade: bool, dry_run: bool, from_file: str | None
) -> None:
    """Delete issues, on every clone that syncs. Their history stays in the log."""
    lines = map(str.strip, read_source(from_file).splitlines() if from_file else ())
    named = list(dict.fromkeys([*ids, *(line for line in lines if line and line[0] != "#")]))
    if not named:
        raise Refusal("no issue IDs provided", hint="name them, or give --from-file")
    app.tracker.read(lambda board: board.refuse_stray_words(ids))
    is_preview = dry_run or not force
    deletion = app.tracker.delete(named, cascade=cascade, dry_run=is_preview, orphan=force)
    is_single = len(named) == 1 and not cascade
    report = _report(deletion, is_single=is_single)
    if is_preview:
        report["would_delete"] = report.pop("deleted")
        report.pop("deleted_count", None)
        app.output.answer(report | {"dry_run": True}, *_preview(deletion))
        return
    what = deletion.beads[0].id if is_single else f"{len(deletion.beads)} issue(s)"
    app.output.result(report, f"✓ Deleted {what}", *_effects(deletion))


def _report(deletion: Deletion, *, is_single: bool) -> dict[str, Any]:
    ids = [bead.id for bead in deletion.beads]
    report: dict[str, Any] = {
        "deleted": ids[0] if is_single else ids,
        "dependencies_removed": deletion.dependencies_removed,
        "references_updated": deletion.references_updated,
    }
    if not is_single:
        report["deleted_count"] = len(ids)
        report["labels_removed"] = deletion.labels_removed
        report["events_removed"] = 0  # The log only grows.
        report["orphaned_issues"] = [bead.id for bead in deletion.orphans]
    return report


def _preview(deletion: Deletion) -> list[str]:
    return [
        "⚠️  DELETE PREVIEW",
        *(f"  {bead.id}: {one_line(bead.title)}" for bead in deletion.beads),
        *_effects(deletion),
        "Nothing was deleted. With --force, and no --dry-run, it is; that cannot be undone.",
    ]


def _effects(deletion: Deletion) -> list[str]:
    orphans = ", ".join(bead.id for bead in deletion.orphans)
    return [
        f"  Dependency links removed: {deletion.dependencies_removed}",
        f"  Issues whose text is updated: {deletion.references_updated}",
        *([f"  Orphaned: {orphans}"] if orphans else []),
    ]
