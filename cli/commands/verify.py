"""`bd verify`."""

from collections.abc import Iterator
from contextlib import suppress

import click
from msgspec import to_builtins

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.cli.output import one_line
from beadlog.cli.render.history import local_time
from beadlog.cli.shared.audit import anchor_flags, kept_anchor, source_of
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.verify import Problem
from beadlog.projections.audit.verification import Audit, Checks, audit_of, check_workspace
from beadlog.sync.maintenance.verify import check_source

_PROBLEMS_SHOWN = 20


@parsing.command("verify")
@click.argument("source", required=False)
@click.option(
    "--stream",
    "streams",
    multiple=True,
    callback=parsing.comma_list,
    help="Only tracker, or only bookbag.",
)
@anchor_flags
@needs("fresh_logs")
def command(
    app: App, source: str | None, streams: list[str], anchor: str | None, signers: str | None
) -> None:
    """Check every byte of the history, and list what an auditor would ask about.

    SOURCE is a bundle file, a git URL or a remote's name, to check instead of this workspace.
    Exits 1 on damage; findings are not damage.
    """
    kept = kept_anchor(anchor, signers)
    if source is None:
        checks = check_workspace(source_of(app), streams)
    else:
        checks = _check_elsewhere(app, source, streams)
    if kept:
        kept.check(checks)
    audit = audit_of(checks)
    app.output.result(to_builtins(audit), *_lines(audit))
    if not audit.ok:
        app.output.note(*_complaints(audit.problems))
        raise click.exceptions.Exit(1)


def _check_elsewhere(app: App, source: str, streams: list[str]) -> Checks:
    if app.flags.get("at"):
        raise Refusal("cannot use --at with a SOURCE", hint="sync from it into a workspace first")
    workspace = None
    with suppress(Refusal):
        workspace = app.workspace
    return check_source(source, streams, workspace)


def _lines(audit: Audit) -> Iterator[str]:
    if audit.ok:
        yield f"✓ Verified {audit.events} events"
    else:
        yield f"✗ Verification failed: {len(audit.problems)} problem(s) in {audit.events} events"
    for name, stream in audit.streams.items():
        yield f"  {name}: {stream.events} events from {stream.writers} clone(s)"
    yield f"  state digest: {audit.state_digest}"
    yield from (f"Note: {note}" for note in audit.notes)
    if audit.findings:
        yield f"\nFindings ({len(audit.findings)}), which are not damage:"
    for each in audit.findings:
        what = one_line(f"{each.id} [{each.kind}] {each.message}")
        yield f"  {each.event[:12]} {local_time(each.time)} {what}"


def _complaints(problems: list[Problem]) -> Iterator[str]:
    for problem in problems[:_PROBLEMS_SHOWN]:
        offset = "" if problem.offset is None else f" at offset {problem.offset}"
        yield f"Error: {problem.file}{offset} ({problem.stream}): {problem.message}"
    if len(problems) > _PROBLEMS_SHOWN:
        yield f"... and {len(problems) - _PROBLEMS_SHOWN} more, which --json lists"
    if any(problem.offset is not None for problem in problems):
        yield "Hint: nothing was changed; `bd doctor --fix` restores or salvages a damaged log"
    elif problems[0].file.endswith(".checkpoint"):
        yield "Hint: the log is sound; delete that file, and it is rebuilt"
    elif problems[0].event:
        yield "Hint: compare with another clone; `bd sync` brings back events that it still has"
    else:
        yield f"Hint: do not rely on {problems[0].file}; ask whoever made it for a sound copy"
