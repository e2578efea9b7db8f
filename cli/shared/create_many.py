"""`create -f` and `create --graph`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from beadlog.cli.app import App
from beadlog.cli.flags.inputs import at_most_one, read_source, source_name
from beadlog.cli.render.issue_line import row_line
from beadlog.projections.tracker.plans.from_json import read_graph
from beadlog.projections.tracker.plans.from_markdown import read_markdown


def create_many(app: App, flags: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
    """`defaults` are the fields given as flags, for the issues that do not set them."""
    at_most_one(file=flags["file"], graph=flags["graph"], id=flags["id"])
    path, tracker, output = flags["file"] or flags["graph"], app.tracker, app.output
    read = read_markdown if flags["file"] else read_graph
    plan = read(read_source(path), source_name(path)).with_defaults(defaults)
    if plan.ignored:
        output.warn(f"unknown fields of the plan were left out: {', '.join(plan.ignored)}")
    create = partial(tracker.create_plan, plan, validation="error" if flags["validate"] else None)
    if flags["dry_run"]:
        issues = tracker.rehearse(create)
        for issue in issues.values():
            issue["id"] = ""
        heading = f"⚠ [DRY RUN] Would create {len(issues)} issues:"
    else:
        issues = create()
        heading = f"✓ Created {len(issues)} issues from {source_name(path)}:"
    ids = {key: issue["id"] for key, issue in issues.items()}
    value = list(issues.values()) if flags["file"] else {"ids": ids}
    if flags["silent"]:
        output.answer(value, *ids.values())
    else:
        keys = (f"{key} -> " if flags["graph"] else "" for key in issues)
        rows = zip(keys, issues.values(), strict=True)
        output.result(value, heading, *(f"  {key}{row_line(issue, output)}" for key, issue in rows))
