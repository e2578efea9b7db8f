"""`bd migrate`, which has only a report to give."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.eventstore.errors import Refusal
from beadlog.projections.setup import info
from beadlog.projections.values.nouns import counted


@parsing.command("migrate", context_settings={"ignore_unknown_options": True})
@click.option("--inspect", is_flag=True, expose_value=False, help="It only ever reports.")
@click.option("--dry-run", is_flag=True, expose_value=False, help="It never changes anything.")
@click.option("-y", "--yes", "--force", is_flag=True, expose_value=False, help="It never asks.")
@click.argument("others", nargs=-1, metavar="")
@needs("own_clone")
def command(app: App, others: tuple[str, ...]) -> None:
    """Report on the stored format, which never needs migrating."""
    if others not in ((), ("schema",)):
        raise Refusal(
            f"`bd migrate {others[0]}` is not offered by beadlog: a log is never rewritten",
            hint="`bd init` moves over from bd; `bd migrate` reports the format",
            code="not_offered",
        )
    report = info.migration_report(app.open(app.location))
    state = report["current_state"]
    app.output.answer(
        report,
        f"Format version {state['schema_version']}, {counted(state['issue_count'], 'issue')}.",
        *(report["warnings"] or ["Nothing needs migrating."]),
    )
