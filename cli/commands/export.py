"""`bd export`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import OUTPUT_FILE, refuses_empty
from beadlog.projections.values.nouns import counted
from beadlog.sync.files.bd_export import export_file


@parsing.command("export")
@click.option(
    "-o", "--output", metavar="FILE", type=OUTPUT_FILE, help="Write this file, whole or not at all."
)
@click.option("--all", "everything", is_flag=True, help="Also templates, wisps, infra, memories.")
@click.option("--include-infra", is_flag=True, help="Also agents, roles and messages.")
@click.option("--include-memories", is_flag=True, help="Also memories.")
@click.option("--no-memories", is_flag=True, hidden=True)
@click.option("--scrub", is_flag=True, help="Leave out issues titled like tests.")
@click.option("--exclude-owner", multiple=True, help="Leave out what this actor created.")
@refuses_empty("exclude_owner")
def command(
    app: App,
    output: str | None,
    *,
    everything: bool,
    include_infra: bool,
    include_memories: bool,
    no_memories: bool,
    scrub: bool,
    exclude_owner: tuple[str, ...],
) -> None:
    """Export issues as bd's JSONL.

    \b
    Examples:
      bd export -o .beads/issues.jsonl
      bd export --all | gzip > backup.jsonl.gz
    """
    path = None if output == "-" else output
    report = export_file(
        app.workspace,
        path or app.output.json_stream(),
        everything=everything,
        include_infra=include_infra,
        include_memories=(include_memories or everything) and not no_memories,
        scrub=scrub,
        exclude_owners=exclude_owner,
        tracker=app.tracker,
    )
    if path and not app.flags.get("quiet"):
        memories = (
            f" and {counted(report.memories, 'memory', 'memories')}" if report.memories else ""
        )
        app.output.note(f"Exported {counted(report.issues, 'issue')}{memories} to {path}")
