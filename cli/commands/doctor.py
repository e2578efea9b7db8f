"""`bd doctor`."""

from collections.abc import Iterator

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.render import terminal
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.release import BD_VERSION
from beadlog.projections.tracker.cleanup import filler_issues
from beadlog.projections.values.nouns import counted
from beadlog.sync.maintenance.doctor import DATA_CHECKS, Check, diagnose

_MARKS: dict[str, tuple[str, terminal.Style]] = {
    "ok": ("✓", "green"),
    "warning": ("⚠", "yellow"),
    "error": ("✗", "red"),
}


@parsing.command("doctor")
@click.argument("path", required=False)
@click.option("--fix", is_flag=True, help="Repair what needs no choice. No event is lost.")
@click.option("--dry-run", is_flag=True, help="Only say what --fix would do.")
@click.option("--source", "--from", help="A bundle, git URL or remote to restore a log from.")
@click.option(
    "--check",
    type=click.Choice(["validate", "pollution"]),
    help="Check only the data, or look for issues that tests left.",
)
@click.option("--clean", is_flag=True, help="With --check=pollution and --yes, delete them.")
@click.option("-y", "--yes", is_flag=True, help="Confirm --clean. --fix needs no confirmation.")
@click.option("--deep", "--agent", is_flag=True, expose_value=False, hidden=True)
def command(
    app: App,
    path: str | None,
    *,
    fix: bool,
    dry_run: bool,
    source: str | None,
    check: str | None,
    clean: bool,
    yes: bool,
) -> None:
    """Check the logs, cache, git setup and dependencies, and repair them."""
    source = app.flags.pop("from", None) or source  # Its own flag, written before the command.
    if path:
        app.flags["directory"] = path
    if check == "pollution":
        _pollution(app, clean=clean and not dry_run, is_confirmed=yes)
        return
    if clean:
        raise Refusal("--clean needs --check=pollution", hint="use --fix for other repairs")
    checks = diagnose(
        app.open(app.location),
        fix=fix and not dry_run,
        source=source,
        only=DATA_CHECKS if check else None,
    )
    is_ok = all(each.status != "error" for each in checks)
    report = {"path": app.location.beads_dir, "checks": checks, "overall_ok": is_ok}
    app.output.answer(report | {"cli_version": BD_VERSION}, *_lines(app, checks))
    # beads-mcp discards the report of a --check that exits 1.
    if not is_ok and not (check and app.output.is_json):
        failed = ", ".join(each.name for each in checks if each.status == "error")
        raise Refusal(f"these checks failed: {failed}")


def _lines(app: App, checks: list[Check]) -> Iterator[str]:
    widest = max(len(check.name) for check in checks)
    for check in checks:
        if check.status == "ok" and not check.fixed and app.flags.get("quiet"):
            continue
        mark = app.output.paint(*_MARKS[check.status])
        yield f"{mark} {check.name.ljust(widest)}  {check.message}"
        yield from (f"    Fixed: {line}" for line in check.fixed)
        if check.fix:
            yield f"    {'`bd doctor --fix` will' if check.is_fixable else 'To fix:'} {check.fix}"


def _pollution(app: App, *, clean: bool, is_confirmed: bool) -> None:
    if clean and not is_confirmed:
        raise Refusal("--clean deletes issues", hint="look at them without it, then add --yes")
    found = filler_issues(app.tracker, delete=clean)
    app.output.answer(
        {"polluted_count": len(found), "issues": found, "deleted": len(found) if clean else 0},
        f"{'Deleted' if clean else 'Found'} {counted(len(found), 'issue')} that may be a test's",
        *(f"  {issue['id']}: {issue['title']}" for issue in found),
    )
