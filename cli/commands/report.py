"""`bd report`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import OUTPUT_FILE, needs
from beadlog.cli.shared.audit import anchor_flags, kept_anchor, source_of, write_file
from beadlog.projections.audit.report import report_parts
from beadlog.projections.audit.verification import audit_of, check_workspace
from beadlog.projections.history import Past
from beadlog.projections.values.nouns import counted


@parsing.command("report")
@click.option(
    "-o",
    "--output",
    "path",
    metavar="FILE",
    type=OUTPUT_FILE,
    required=True,
    help="The page; - for stdout.",
)
@anchor_flags
@needs("fresh_logs")
def command(app: App, path: str, anchor: str | None, signers: str | None) -> None:
    """Write one HTML page on which to explore the findings, events, issues and judgments.

    The page is written even if verification fails; the exit code is then 1.
    """
    kept, source = kept_anchor(anchor, signers), source_of(app)
    checks = check_workspace(source)
    if kept:
        kept.check(checks)
    audit = audit_of(
        checks, app.workspace.read_roster(), source if isinstance(source, Past) else None
    )
    with report_parts(source, checks, audit) as parts:
        if path == "-":
            for part in parts:
                app.output.raw(part)
        else:
            write_file(app, path, parts)
    if path != "-":
        findings = len(audit.findings)
        app.output.result(
            {"file": path, "ok": audit.ok, "events": audit.events, "findings": findings},
            f"✓ Wrote {path}: {counted(audit.events, 'event')}, {counted(findings, 'finding')}",
        )
    if not audit.ok:
        app.output.note("Error: the history failed verification", "Hint: `bd verify` says where")
        raise click.exceptions.Exit(1)
