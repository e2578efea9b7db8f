"""`bd migrate`, of which only `--inspect` has a meaning here."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.eventstore.errors import Refusal
from beadlog.projections.setup import info
from beadlog.projections.values.nouns import counted


@parsing.command("migrate", context_settings={"ignore_unknown_options": True})
@click.option("--inspect", is_flag=True, help="Report the format, and what still has to move over.")
@click.argument("others", nargs=-1, metavar="")
def command(app: App, inspect: bool, others: tuple[str, ...]) -> None:
    """Report on the stored format, which never needs migrating."""
    if others or not inspect:
        raise Refusal(
            "`bd migrate` is not offered by beadlog: a log is never rewritten",
            hint="`bd init` moves over from bd; `bd migrate --inspect` reports the format",
            code="not_offered",
        )
    report = info.migration_report(app.open(app.location))
    state = report["current_state"]
    app.output.answer(
        report,
        f"Format version {state['schema_version']}, {counted(state['issue_count'], 'issue')}.",
        *(report["warnings"] or ["Nothing needs migrating."]),
    )
