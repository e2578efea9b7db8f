"""`bd epic`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.cli.output import one_line

if TYPE_CHECKING:
    from beadlog.projections.tracker.shapes import EpicProgress


@click.group("epic", cls=parsing.Group)
def command() -> None:
    """Follow epics, and close those that are done."""


@command.command()
@click.option("--eligible-only", is_flag=True, help="Only those whose children are all closed.")
@click.pass_obj
def status(app: App, eligible_only: bool) -> None:
    """Show how far each unclosed epic with children has come."""
    epics = app.tracker.epics(eligible_only=eligible_only)
    app.output.answer(epics, *(map(_progress, epics) if epics else ["No open epics found"]))


@command.command("close-eligible")
@click.option("--dry-run", is_flag=True, help="Only say which would be closed.")
@click.option("-r", "--reason", default="", help="Instead of `All children completed`.")
@needs("writing")
@click.pass_obj
def close_eligible(app: App, dry_run: bool, reason: str) -> None:
    """Close the epics whose children are all closed."""
    eligible = app.tracker.epics(eligible_only=True)
    if not eligible:
        app.output.result([], "No epics eligible for closure")
    elif dry_run:
        heading = f"Would close {len(eligible)} epic(s):"
        app.output.answer(eligible, heading, *map(_progress, eligible))
    else:
        closed = [epic["id"] for epic in app.tracker.close_eligible_epics(reason)]
        for left in sorted({each["epic"]["id"] for each in eligible}.difference(closed)):
            app.output.warn(f"{left} is pinned or blocked, and stays open")
        app.output.result(
            {"closed": closed, "count": len(closed)},
            f"✓ Closed {len(closed)} epic(s)",
            *(f"  - {each}" for each in closed),
        )


def _progress(report: EpicProgress) -> str:
    epic, total, closed = report["epic"], report["total_children"], report["closed_children"]
    mark, remark = ("✓", "; eligible for closure") if report["eligible_for_close"] else ("○", "")
    return (
        f"{mark} {epic['id']} {one_line(epic['title'])}\n"
        f"   Progress: {closed}/{total} children closed ({closed * 100 // (total or 1)}%){remark}"
    )
