"""`bd ready`."""

from __future__ import annotations

import gc
import os
from typing import TYPE_CHECKING, Unpack

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags import filters
from beadlog.cli.flags.claims import confirm_claims, confirm_flag, ttl_flag
from beadlog.cli.flags.inputs import at_most_one
from beadlog.cli.flags.table import ISSUE_COLUMNS, csv_flag
from beadlog.cli.flags.times import Duration
from beadlog.cli.needs import ISSUE, needs, refuses_empty
from beadlog.cli.shared import listings
from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.values.nouns import counted

if TYPE_CHECKING:
    from datetime import timedelta

    from beadlog.cli.flags.shapes import FilterFlags

_FILTERS = (
    "issue_type",
    "exclude_types",
    "priority",
    "assignee",
    "no_assignee",
    "parent",
    "mol_type",
    *filters.LABEL_FLAGS,
    "label_pattern",
    "label_regex",
    *filters.METADATA_FLAGS,
    "include_deferred",
    "include_ephemeral",
)
_ROWS = 100


@parsing.command("ready")
@filters.filter_flags(*_FILTERS)
@listings.limit_flag()
@listings.offset_flag
@click.option("-s", "--sort", default="priority", help="priority, oldest or hybrid.")
@click.option("--claim", is_flag=True, help="Take the first one that is unassigned.")
@confirm_flag
@ttl_flag
@click.option("--wait", type=Duration(), help="If there is none, wait up to this long for one.")
@click.option("--explain", is_flag=True, help="Say why each issue is ready or blocked.")
@click.option(
    "--mol", type=ISSUE, metavar="ID", help="Only the steps of this molecule, wisps included."
)
@click.option("--gated", is_flag=True, help="Molecules that can go on because a gate has closed.")
@click.option("--pretty/--plain", default=True, help="A tree, or a numbered list.")
@listings.brief_flag
@listings.max_rows_flag
@csv_flag(ISSUE_COLUMNS, not_with=("claim", "explain", "mol", "gated"))
@needs("routing_keys", "issues")
@needs("writing", with_switch="claim")
@refuses_empty(*_FILTERS, "mol", with_switch="claim")
def command(
    app: App,
    *,
    limit: int | None,
    offset: int,
    sort: str,
    claim: bool,
    confirm: bool | None,
    ttl: timedelta | None,
    wait: timedelta | None,
    explain: bool,
    mol: str | None,
    gated: bool,
    pretty: bool,
    brief: bool,
    max_rows: int | None,
    **flags: Unpack[FilterFlags],
) -> None:
    """Show open issues that nothing blocks."""
    at_most_one(claim=claim, explain=explain, mol=mol, gated=gated)
    at_most_one(claim=claim, assignee=flags.get("assignee"))
    if offset:
        at_most_one(offset=True, claim=claim, wait=wait, explain=explain, mol=mol, gated=gated)
    confirm_claims(app, confirm, is_claiming=claim)
    if ttl is not None and not claim:
        raise Refusal("--ttl needs --claim", hint="only a claim has a lease")
    if wait:
        at_most_one(wait=True, explain=explain, mol=mol, gated=gated)
        if app.flags.get("from"):
            raise Refusal("cannot use --wait with --from", hint="a source is read once; ask again")
        gc.enable()  # It is off for commands that live for milliseconds.
    wanted = app.workspace.with_directory_label(filters.given_filter(flags))
    if explain or gated or mol is not None:
        mode = "--explain" if explain else "--gated" if gated else "--mol"
        _warn_of_idle_flags(app, mode, limit, max_rows, {} if explain else flags)
    if claim and limit not in (None, 1):
        app.output.no_effect("--limit", "with --claim, which takes one issue")
    if claim:
        _claim(app, wanted, sort, ttl, wait)
    elif mol is not None:
        from beadlog.cli.shared.workflows import show_ready_steps

        show_ready_steps(app, mol)
    elif gated:
        from beadlog.cli.shared.workflows import show_gated

        show_gated(app)
    elif explain:
        from beadlog.cli.render.dependencies import explanation_lines

        report = app.tracker.explain(wanted, sort=sort)
        app.output.answer(report, *explanation_lines(app.output, report))
    else:
        page = listings.fetch_page(
            lambda n: app.tracker.ready(wanted, sort=sort, limit=n, wait=wait),
            _ROWS if limit is None else limit,
            max_rows,
            offset,
        )
        if app.output.is_json:
            _print_json(app, page.brief if brief else page, wanted)
        else:
            _print_text(app, page, wanted, is_tree=pretty)


def _warn_of_idle_flags(
    app: App, mode: str, limit: int | None, max_rows: int | None, flags: FilterFlags
) -> None:
    """bd takes these combinations, so its callers must not be refused."""
    idle = [flag for flag, value in (("--limit", limit), ("--max-rows", max_rows)) if value]
    idle += (filters.spelling_of(name) for name in _FILTERS if flags.get(name))
    for flag in idle:
        app.output.no_effect(flag, f"with {mode}")


def _claim(
    app: App, wanted: Filter, sort: str, ttl: timedelta | None, wait: timedelta | None
) -> None:
    from beadlog.cli.render.issue_line import titled

    if claimed := app.tracker.claim_ready(wanted, sort=sort, ttl=ttl, wait=wait):
        app.touch(claimed["id"])
        app.output.result([claimed], f"✓ Claimed issue: {titled(app, claimed)}")
    else:
        app.output.result([], "○ No ready work to claim")


def _print_json(app: App, page: listings.Page, wanted: Filter) -> None:
    beside = {}
    if page.is_cut and os.environ.get("BD_JSON_ENVELOPE") == "1":
        total = app.tracker.ready_count(wanted)
        beside["pagination"] = {"returned": len(page.rows), "total": total, "truncated": True}
    app.output.json(page.rows, beside=beside)
    page.note_if_cut(app)


def _print_text(app: App, page: listings.Page, wanted: Filter, *, is_tree: bool) -> None:
    from beadlog.cli.render.listing import numbered_lines, tree_lines
    from beadlog.projections.tracker.queries.ready import why_nothing_is_ready

    output = app.output
    if page.rows:
        total = app.tracker.ready_count(wanted) if page.is_cut else page.offset + len(page.rows)
        output.text(*(tree_lines if is_tree else numbered_lines)(output, page.rows), "")
        output.text(f"Ready: {counted(total, 'issue')} with no active blockers")
        if page.is_cut:
            output.text(page.notice)
    elif page.offset and (total := app.tracker.ready_count(wanted)):
        output.text(f"No ready work after the first {total}")
    elif wanted != Filter() and app.tracker.ready_count():
        output.text("✨ No ready work found (none matches the filters)")
    elif not (reasons := app.tracker.read(why_nothing_is_ready)):
        output.text(app.all_clear("No open issues"))
    elif reasons.keys() == {"blocked"}:
        output.text("✨ No ready work found (all issues have blocking dependencies)")
    else:
        counts = ", ".join(f"{number} {reason}" for reason, number in reasons.items())
        output.text(f"✨ No ready work found ({counts})")
