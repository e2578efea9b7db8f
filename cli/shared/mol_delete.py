"""The `bd mol` commands that delete."""

import sys
from datetime import timedelta
from typing import Any

import click
from click.core import ParameterSource

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.times import Duration
from beadlog.cli.flags.workflows import dry_run_flag, workflows
from beadlog.cli.needs import ISSUE, needs, refuses_empty
from beadlog.cli.output import one_line
from beadlog.eventstore.errors import Refusal
from beadlog.projections.values.nouns import counted
from beadlog.projections.workflows.wisps import Removal, Wisps


@parsing.command("squash")
@click.argument("issue_id", type=ISSUE)
@click.option("--summary", default="", help="The digest's text; by default a list of the steps.")
@click.option("--keep-children", is_flag=True, help="Do not delete the wisps.")
@dry_run_flag
@needs("writing")
def squash(app: App, issue_id: str, summary: str, keep_children: bool, dry_run: bool) -> None:
    """Replace a molecule's wisps by one permanent digest."""
    wisps = workflows(app).wisps
    if dry_run:
        found = wisps.squashable(issue_id)
        lines = (f"  - [{w['status']}] {one_line(w['title'])} ({w['id']})" for w in found)
        app.output.text(f"Dry run: would squash {len(found)} ephemeral children", *lines)
        return
    done = wisps.squash(issue_id, summary, keep_children=keep_children)
    squashed = counted(done["squashed_count"], "child", "children")
    line = f"✓ Squashed molecule: {squashed} → digest {done['digest_id']}"
    nothing = f"No ephemeral children found for molecule {done['molecule_id']}"
    app.output.result(done, line if done["digest_id"] else nothing)


@parsing.command("burn")
@click.argument("ids", type=ISSUE, nargs=-1, required=True)
@click.option("-y", "--yes", "--force", "force", is_flag=True, help="Do not ask first.")
@dry_run_flag
@needs("writing")
def burn(app: App, ids: tuple[str, ...], force: bool, dry_run: bool) -> None:
    """Delete molecules with all their steps, leaving no digest."""
    app.tracker.read(lambda board: board.refuse_stray_words(ids))
    wisps = workflows(app).wisps
    if dry_run or not (force or app.output.is_json):
        doomed = [each for id in ids for each in wisps.burn(id, dry_run=True).ids]
        heading = "Dry run: would burn" if dry_run else "About to burn"
        app.output.text(
            f"{heading} {counted(len(doomed), 'issue')}", *(f"  {each}" for each in doomed)
        )
        if dry_run or not _is_confirmed(app):
            return
    if len(ids) > 1:
        _burn_several(app, wisps, ids)
        return
    removal = wisps.burn(ids[0])
    shape = _burnt(removal) if removal.is_wisp else _deleted(removal)
    app.output.result(shape, _burn_line(removal))


@parsing.command("gc")
@click.option("--age", default="1h", type=Duration(), help="How long a wisp may be idle.")
@click.option("--all", "closed_too", is_flag=True, help="Idle closed wisps too.")
@click.option("--closed", is_flag=True, help="All closed wisps instead, whatever their age.")
@click.option("-f", "--force", is_flag=True, help="With --closed: really delete them.")
@click.option("--exclude-type", multiple=True, callback=parsing.comma_list, help="Types to spare.")
@dry_run_flag
@refuses_empty("exclude_type")
@needs("writing")
def collect(
    app: App,
    age: timedelta,
    closed_too: bool,
    closed: bool,
    force: bool,
    exclude_type: list[str],
    dry_run: bool,
) -> None:
    """Delete abandoned wisps."""
    wisps, dry_run = workflows(app).wisps, dry_run or (closed and not force)
    if (
        closed
        and click.get_current_context().get_parameter_source("age") == ParameterSource.COMMANDLINE
    ):
        app.output.no_effect("--age", "with --closed; `bd purge --older-than` goes by age")
    if closed:
        found = wisps.purge(exclude_types=exclude_type, dry_run=dry_run)
    else:
        found = wisps.collect(
            age, include_closed=closed_too, exclude_types=exclude_type, dry_run=dry_run
        )
    count, kind = len(found.ids), "closed" if closed else "abandoned"
    shape: dict[str, Any] = {} if closed else {"cleaned_ids": found.ids, "cleaned_count": 0}
    if not count:
        message = f"No {kind} wisps found"
        shape |= {"deleted_count": 0, "message": message} if closed else {}
        app.output.result(shape | ({"dry_run": True} if dry_run and not closed else {}), message)
    elif dry_run:
        advice = ["Use --force to delete them"] if closed and not force else []
        lines = [f"Would delete {count} {kind} wisp(s)", *(f"  {id}" for id in found.ids), *advice]
        app.output.answer(shape | {"candidates": count, "dry_run": True}, *lines)
    else:
        app.output.result(_deleted(found), f"✓ Deleted {count} {kind} wisp(s)")


def _is_confirmed(app: App) -> bool:
    app.output.text("Continue? [y/N]")
    app.output.flush()
    if sys.stdin is not None and sys.stdin.readline().strip().lower() in ("y", "yes"):
        return True
    app.output.text("Canceled.")
    return False


def _burn_several(app: App, wisps: Wisps, ids: tuple[str, ...]) -> None:
    done, refused = wisps.burn_each(ids)
    for issue_id, refusal in refused:
        app.output.warn(f"{issue_id}: {refusal.message}")
    total = sum(len(removal.ids) for removal in done)
    app.output.result(
        {"results": [*map(_burnt, done)], "total_deleted": total, "failed_count": len(refused)},
        *map(_burn_line, done),
    )
    if refused:
        message = f"{len(refused)} of {len(ids)} molecules were not burned"
        raise Refusal(message, hint=refused[0][1].hint)


def _burn_line(removal: Removal) -> str:
    return f"✓ Burned {removal.ids[0]}: {counted(len(removal.ids), 'issue')} deleted"


def _burnt(removal: Removal) -> dict[str, Any]:
    ids = removal.ids
    return {"molecule_id": ids[0], "deleted_ids": ids, "deleted_count": len(ids)}


def _deleted(removal: Removal) -> dict[str, Any]:
    return {
        "deleted": removal.ids,
        "deleted_count": len(removal.ids),
        "dependencies_removed": removal.dependencies,
        "labels_removed": removal.labels,
        "events_removed": removal.events,
        "references_updated": removal.references_updated,
        "orphaned_issues": removal.orphans,
    }
