"""`create -f` and `create --graph`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from beadlog.cli.app import App
from beadlog.cli.flags.inputs import read_source, source_name
from beadlog.cli.render.issue_line import row_line
from beadlog.projections.tracker.plans.from_json import read_graph
from beadlog.projections.tracker.plans.from_markdown import read_markdown
from beadlog.projections.values.nouns import counted


def create_many(
    app: App,
    defaults: Mapping[str, Any],
    *,
    file: str | None,
    graph: str | None,
    validate: bool,
    dry_run: bool,
    silent: bool,
) -> None:
    """`defaults` are the fields given as flags, for the issues that do not set them."""
    path, tracker, output = file or graph or "", app.tracker, app.output
    read = read_markdown if file else read_graph
    plan = read(read_source(path), source_name(path)).with_defaults(defaults)
    create = partial(tracker.create_plan, plan, validation="error" if validate else None)
    if dry_run:
        issues = tracker.rehearse(create)
        for issue in issues.values():
            issue["id"] = ""
        heading = f"⚠ [DRY RUN] Would create {counted(len(issues), 'issue')}:"
    else:
        issues = create()
        heading = f"✓ Created {counted(len(issues), 'issue')} from {source_name(path)}:"
    ids = {key: issue["id"] for key, issue in issues.items()}
    value = list(issues.values()) if file else {"ids": ids}
    if silent:
        output.answer(value, *ids.values())
    else:
        keys = (f"{key} -> " if graph else "" for key in issues)
        rows = zip(keys, issues.values(), strict=True)
        output.result(value, heading, *(f"  {key}{row_line(issue, output)}" for key, issue in rows))
