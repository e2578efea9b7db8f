"""`bd lint`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.filters import filter_flags, given_filter
from beadlog.cli.needs import ISSUE
from beadlog.cli.output import one_line
from beadlog.projections.tracker.upkeep import lint
from beadlog.projections.values.nouns import counted


@parsing.command("lint")
@click.argument("ids", type=ISSUE, nargs=-1)
@filter_flags("issue_type", "statuses")
def command(
    app: App, ids: tuple[str, ...], *, issue_type: str | None, statuses: list[str] | None
) -> None:
    """Check open issues for the headings that their type calls for.

    A bug needs Steps to Reproduce; a bug, task, feature or story Acceptance Criteria; an epic
    Success Criteria. Findings exit 1, except with --json.
    """
    wanted = given_filter({"issue_type": issue_type, "statuses": statuses})
    checked, findings = lint(app.tracker, ids, wanted)
    total = sum(finding["warnings"] for finding in findings)
    lines = [f"Template warnings ({counted(len(findings), 'issue')}, {counted(total, 'warning')}):"]
    for finding in findings:
        lines += ["", f"{finding['id']} [{finding['type']}]: {one_line(finding['title'])}"]
        lines += (f"  ⚠ Missing: {heading}" for heading in finding["missing"])
    clean = [f"✓ No template warnings found ({counted(checked, 'issue')} checked)"]
    report = {"total": total, "issues": len(findings), "results": findings}
    app.output.answer(report, *(lines if findings else clean))
    if findings and not app.output.is_json:
        raise click.exceptions.Exit(1)
