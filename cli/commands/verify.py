"""`bd verify`."""

import gc
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import click
from msgspec import to_builtins
from msgspec.structs import asdict

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.table import csv_flag
from beadlog.cli.needs import needs
from beadlog.cli.output import one_line
from beadlog.cli.render.history import local_time
from beadlog.cli.shared.audit import anchor_flags, kept_anchor, source_of
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.verify import Problem
from beadlog.projections.audit.findings import Finding
from beadlog.projections.audit.removals import Removed
from beadlog.projections.audit.verification import Audit, Checks, audit_of, check_workspace
from beadlog.projections.history import Past
from beadlog.projections.trust.proofs import in_words
from beadlog.projections.values.nouns import counted
from beadlog.sync.maintenance.verify import check_source

if TYPE_CHECKING:
    from beadlog.projections.trust.roster import Roster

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
@click.option("--strict", is_flag=True, help="Exit 1 on findings too, as a CI job may want.")
@csv_flag(Finding.__struct_fields__)
@needs("fresh_logs")
def command(
    app: App,
    source: str | None,
    streams: list[str],
    anchor: str | None,
    signers: str | None,
    strict: bool,
) -> None:
    """Check every byte of the history, and list what an auditor would ask about.

    SOURCE is a bundle file, a git URL or a remote's name, to check instead of this workspace.
    Exits 1 on damage; findings are not damage. With a roster, it also checks names and roles.
    """
    if source is not None and app.flags.get("from"):
        raise Refusal("SOURCE and --from name two sources", hint="leave one of them out")
    gc.enable()  # Each small replay of an audit is a cycle of references.
    kept = kept_anchor(anchor, signers)
    roster, past = _roster(app), None
    if source is None:
        here = source_of(app)
        checks, past = check_workspace(here, streams), here if isinstance(here, Past) else None
    else:
        checks = _check_elsewhere(app, source, streams)
    if kept:
        kept.check(checks)
    audit = audit_of(checks, roster, past)
    shown = audit.findings if app.output.columns else audit
    app.output.result(to_builtins(shown), *_lines(audit, has_roster=roster is not None))
    if not audit.ok:
        app.output.note(*_complaints(audit.problems))
        raise click.exceptions.Exit(1)
    if strict and audit.findings:
        app.output.note(
            f"Error: {counted(len(audit.findings), 'finding')}, and --strict allows none"
        )
        raise click.exceptions.Exit(1)


def _roster(app: App) -> "Roster | None":
    """A SOURCE can be checked with no workspace."""
    try:
        workspace = app.workspace
    except Refusal:
        if app.flags.get("from"):
            raise
        from beadlog.projections.trust.roster import Roster

        path = app.flags.get("roster") or os.environ.get("BD_ROSTER")
        return Roster.read(path) if path else None
    return workspace.read_roster()


def _check_elsewhere(app: App, source: str, streams: list[str]) -> Checks:
    if app.flags.get("at"):
        raise Refusal("cannot use --at with a SOURCE", hint="write `--from SOURCE` instead")
    workspace = None
    with suppress(Refusal):
        workspace = app.workspace
    return check_source(source, streams, workspace)


def _lines(audit: Audit, *, has_roster: bool) -> Iterator[str]:
    if audit.ok:
        yield f"✓ Verified {counted(audit.events, 'event')}"
    else:
        problems = counted(len(audit.problems), "problem")
        yield f"✗ Verification failed: {problems} in {counted(audit.events, 'event')}"
    for name, stream in audit.streams.items():
        writers = counted(stream.writers, "writer")
        yield f"  {name}: {counted(stream.events, 'event')} from {writers}"
        if stream.proofs and (has_roster or stream.proofs.keys() != {"unsigned"}):
            yield "    " + ", ".join(f"{n} {in_words(kind)}" for kind, n in stream.proofs.items())
    if audit.has_bookbag is False:
        yield "    no bookbag at all: nothing was ever submitted, or the judgments were left out"
    yield f"  removed: {_in_words(audit.removed)}"
    yield f"  state digest: {audit.state_digest}"
    yield from (f"Note: {note}" for note in audit.notes)
    if audit.findings:
        yield f"\nFindings ({len(audit.findings)}), which are not damage:"
    for each in audit.findings:
        what = one_line(f"{each.id} [{each.kind}] {each.message}")
        yield f"  {each.event[:12]} {local_time(each.time)} {what}"


def _in_words(removed: Removed) -> str:
    nouns = {name[:-1].replace("_", " "): n for name, n in asdict(removed).items()}
    return ", ".join(counted(n, noun) for noun, n in nouns.items() if n) or "nothing"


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
