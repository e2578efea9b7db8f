"""`bd list`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import click
from msgspec.structs import replace

from beadlog import NotFound
from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags import filters
from beadlog.cli.flags.table import ISSUE_COLUMNS, csv_flag
from beadlog.cli.needs import needs
from beadlog.cli.shared import listings
from beadlog.eventstore.errors import Refusal

if TYPE_CHECKING:
    from beadlog.cli.flags.shapes import FilterFlags
    from beadlog.projections.tracker.shapes import Issue

    class ListFlags(FilterFlags):
        limit: int | None
        offset: int
        max_rows: int | None
        deps: str | None
        sort: str | None
        form: str | None
        ready: bool
        reverse: bool
        tree: bool
        pretty: bool
        long: bool
        watch: bool
        skip_labels: bool
        brief: bool


_NOT_WITH_READY = (
    "ids",
    *filters.RANGE_FLAGS,
    *filters.TITLE_FLAGS,
    *filters.TEXT_FLAGS,
    *filters.HISTORY_FLAGS,
    *filters.SCHEDULE_FLAGS,
)


@parsing.command("list")
@filters.filter_flags("statuses", "include_closed", "issue_type", "exclude_types", "priority")
@filters.filter_flags("assignee", "no_assignee", "spec_prefix", *filters.LABEL_FLAGS)
@filters.filter_flags("label_pattern", "label_regex", "no_labels", *filters.METADATA_FLAGS)
@filters.filter_flags(*_NOT_WITH_READY, "parent", "no_parent", "pinned", "no_pinned")
@filters.filter_flags("mol_type", "wisp_type", "include_templates", "include_gates")
@filters.filter_flags("include_infra", "include_ephemeral")
@click.option("--ready", is_flag=True, help="Only what `bd ready` gives, or would in --status.")
@listings.limit_flag()
@listings.offset_flag
@listings.sort_flags
@click.option("--tree/--flat", default=True, help="Children below their parents, or not.")
@click.option("--pretty", is_flag=True, help="The same as --tree.")
@click.option(
    "--deps",
    type=click.Choice(["scheduling", "all"]),
    is_flag=False,
    flag_value="scheduling",
    help="Name each issue's blockers, and list them before it; --deps=all names every edge.",
)
@click.option("--long", is_flag=True, help="Several lines for each issue.")
@click.option("--format", "form", help="dot, digraph, json, or a template such as '{{.ID}}'.")
@click.option("-w", "--watch", is_flag=True, help="Print the list again whenever it changes.")
@click.option("--no-pager", is_flag=True, expose_value=False, help="Accepted; there is no pager.")
@click.option("--skip-labels", is_flag=True, help="Leave labels out; JSON is {issues, meta}.")
@listings.brief_flag
@listings.max_rows_flag
@csv_flag(ISSUE_COLUMNS, not_with=("form", "watch", "skip_labels"))
@needs("routing_keys", "issues")
def command(app: App, **flags: Unpack[ListFlags]) -> None:
    """List issues, the most urgent and newest first."""
    if flags["form"] and flags["form"].lower() in (
        "json",
        "text",
    ):  # As the global flag of that name.
        app.flags["format"], flags["form"] = flags["form"], None
    for name in _NOT_WITH_READY if flags["ready"] else ():
        if flags.get(name):
            raise Refusal(
                f"--ready cannot be combined with {filters.spelling_of(name)}",
                hint="leave one of them out",
            )
    wanted = app.workspace.with_directory_label(filters.given_filter(flags))
    limit = flags["limit"]
    if limit is None:
        wants_all = bool(flags.get("include_closed") or flags["form"])
        limit = listings.default_limit(app, wants_all=wants_all)
    descendants = _is_tree(flags) and not app.output.is_json and not flags["form"]
    if flags["deps"] and not descendants:
        app.output.no_effect("--deps", "but on the tree")
    if flags.get("wisp_type") and not (wanted.include_ephemeral or wanted.include_infra):
        app.output.warn("wisps are left out without --include-ephemeral")

    def rows(most: int | None) -> list[Issue]:
        return app.tracker.list(
            wanted,
            limit=most,
            sort=flags["sort"],
            reverse=flags["reverse"],
            ready=flags["ready"],
            descendants=descendants,
        )

    def fetch() -> listings.Page:
        try:
            return listings.fetch_page(rows, limit, flags["max_rows"], flags["offset"])
        except NotFound as absent:
            if not (wanted.parent and app.output.is_json):
                raise
            # Orchestrators ask bd for the children of issues that are gone, and get none.
            app.output.warn(absent.message)
            return listings.Page([], is_cut=False)

    if flags["watch"]:
        from beadlog.cli.shared.watch import watch

        watch(app, fetch, lambda page: _show(app, page, flags))
    else:
        _show(app, fetch(), flags)


def _is_tree(flags: ListFlags) -> bool:
    return (flags["tree"] or flags["pretty"]) and not flags["long"]


def _show(app: App, page: listings.Page, flags: ListFlags) -> None:
    output = app.output
    if flags["skip_labels"]:
        page = replace(page, rows=listings.without(page.rows, ["labels"]))
    if flags["brief"]:
        page = page.brief
    if flags["form"]:
        from beadlog.cli.render.list_formats import formatted

        output.raw("".join(f"{line}\n" for line in formatted(page.rows, flags["form"])))
    elif output.is_json and flags["skip_labels"]:
        issues = [{**row, "labels": []} for row in page.rows]
        output.json({"issues": issues, "meta": {"skip_labels": True, "count": len(issues)}})
    elif output.is_json:
        output.json(page.rows)
    else:
        from beadlog.cli.render.listing import page_lines

        output.text(
            *page_lines(
                output, page, is_tree=_is_tree(flags), is_long=flags["long"], deps=flags["deps"]
            )
        )
        return
    page.note_if_cut(app)
