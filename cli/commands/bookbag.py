"""`bd bookbag`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, Unpack

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags import bookbag as flags
from beadlog.cli.flags.table import csv_flag
from beadlog.cli.needs import ID, needs
from beadlog.cli.output import one_line
from beadlog.cli.render import bookbag as text
from beadlog.eventstore.errors import Refusal
from beadlog.projections.bookbag.model import NEEDS, OUTCOMES
from beadlog.projections.bookbag.queries import shown_to
from beadlog.projections.values.nouns import counted

if TYPE_CHECKING:
    from beadlog.projections.bookbag.service import StudentFields

_COLUMNS = ("bead", "repo", "student", "timestamp", "submission")
_DECIDED = "Refuse if this is no longer the current submission."


T = TypeVar("T")
Arguments = ParamSpec("Arguments")


@click.group("bookbag", cls=parsing.Group)
def command() -> None:
    """Submit work, judge it, and accept or reject it.

    The bookbag shares only the bead's id with the tracker, and the id need not exist there.
    """


@command.command()
@click.option("--output", help="The artifact to be judged.")
@click.option("--file", "path", metavar="FILE", help="Read the artifact from a file; - is stdin.")
@click.option("--commit", metavar="REV", help="Submit this git commit; its diff is the artifact.")
@click.option("--base", metavar="REV", help="The branch that the commit is for, if not main.")
@click.option("--student", help="The student's name or role; by default the actor.")
@click.option("--task", help="What was asked for.")
@click.option("--domain", help="The field of work, such as python-coding.")
@click.option("--difficulty", help="easy, medium, hard, diploma or blocker.")
@click.option("--summary", help="What was done, in short.")
@click.option("--verification", help="How it was checked.")
@click.option("--lens", help="What the judges should look at.")
@click.option("--ac-met", multiple=True, help="An acceptance criterion that is met. Repeatable.")
@click.option("--files-changed", multiple=True, callback=parsing.comma_list, help="Their paths.")
@click.option("--blocker", "--blockers", "blockers", multiple=True, help="What stood in the way.")
@flags.writing
@needs("writing")
def submit(
    app: App,
    id: str,
    output: str | None,
    path: str | None,
    *,
    commit: str | None,
    base: str | None,
    repo: str | None,
    extra: dict[str, Any],
    **fields: Unpack[StudentFields],
) -> None:
    """Hand in an artifact. It starts a new round, which nobody has judged."""
    from beadlog.cli.flags.inputs import one_source

    if (artifact := one_source("output", output, path)) is None and commit is None:
        hint = "give --output TEXT, --file FILE or --commit REV"
        raise Refusal("there is nothing to submit", hint=hint)
    record = app.bookbag.submit(
        id, artifact, commit=commit, base=base, repo=repo, extra=extra, **fields
    )
    lines = [f"✓ Submitted {text.name(record)}: {record['submission']}"]
    if commit is not None:
        lines.append(
            f"  The diff from {record['base'][:12] or 'nothing'} to {record['commit'][:12]}"
        )
    app.output.result(record, *lines)


@command.command()
@click.option("--judge", required=True, metavar="cto|coo", help="Who speaks.")
@click.option("--verdict", required=True, metavar="PASS|FAIL", help="The judge's word.")
@click.option("--score", type=float, help="0 to 100; acceptance needs at least 50.")
@click.option("--confidence", type=float, help="0 to 1.")
@click.option(
    "--finding",
    "findings",
    multiple=True,
    help="'SEVERITY: description', or a finding as JSON, or a list of them. Repeatable.",
)
@click.option("--lens", help="What the judge looked at.")
@flags.submission("The submission that was judged; by default the current one.")
@flags.writing
@needs("writing")
def verdict(
    app: App,
    id: str,
    *,
    judge: str,
    verdict: str,
    score: float | None,
    confidence: float | None,
    findings: tuple[str, ...],
    lens: str | None,
    submission: str | None,
    repo: str | None,
    extra: dict[str, Any],
) -> None:
    """Give a judge's word on a submission."""
    said, changed = _outcome(
        app,
        app.bookbag.verdict,
        id,
        judge=judge,
        verdict=verdict,
        score=score,
        confidence=confidence,
        findings=findings,
        lens=lens,
        submission=submission,
        repo=repo,
        extra=extra,
    )
    line = (
        f"{said['judge']} says {said['verdict']} on {text.name(said)} ({said['submission'][:12]})"
    )
    app.output.change(changed, said, f"✓ {line}", f"{line} already")


@command.command()
@click.option("-r", "--reason", default="", help="Why; an override needs one.")
@click.option("--override", "--force", is_flag=True, help="Accept although the rule is not met.")
@flags.submission(_DECIDED)
@flags.writing
@needs("writing")
def accept(
    app: App,
    id: str,
    *,
    reason: str,
    override: bool,
    submission: str | None,
    repo: str | None,
    extra: dict[str, Any],
) -> None:
    """Accept, if both judges say PASS, no score is under 50 and no finding is CRITICAL."""
    record, changed = _outcome(
        app,
        app.bookbag.accept,
        id,
        reason=reason,
        override=override,
        submission=submission,
        repo=repo,
        extra=extra,
    )
    how = " by override" if record.get("decision_override") else ""
    name = text.name(record)
    app.output.change(changed, record, f"✓ Accepted {name}{how}", f"{name} is accepted already")


@command.command()
@click.option("-r", "--reason", default="", help="Why.")
@flags.submission(_DECIDED)
@flags.writing
@needs("writing")
def reject(
    app: App,
    id: str,
    *,
    reason: str,
    submission: str | None,
    repo: str | None,
    extra: dict[str, Any],
) -> None:
    """Reject the current submission."""
    record, changed = _outcome(
        app, app.bookbag.reject, id, reason=reason, submission=submission, repo=repo, extra=extra
    )
    name = text.name(record)
    app.output.change(changed, record, f"✓ Rejected {name}", f"{name} is rejected already")


@command.command()
@click.argument("id", type=ID)
@flags.repo
@click.option("--judge", metavar="cto|coo", help="Leave out what the others have said.")
@click.pass_obj
def show(app: App, id: str, repo: str | None, judge: str | None) -> None:
    """Print the record as its file has it, with the submission's hash and the outcome."""
    record = app.bookbag.show(id, repo=repo, judge=judge)
    app.output.result(record, text.as_file(record))


@command.command()
@click.argument("id", type=ID)
@flags.repo
@click.pass_obj
def artifact(app: App, id: str, repo: str | None) -> None:
    """Print what was submitted, as plain text."""
    work = app.bookbag.artifact(id, repo=repo)
    if app.output.is_json:
        app.output.json(work)
    else:
        app.output.raw(str(work["output"]).removesuffix("\n") + "\n")


@command.command()
@click.argument("id", type=ID)
@flags.repo
@click.option("--commit", metavar="REV", help="It must have the tree that was submitted.")
@click.option("--base", metavar="REV", help="The judged diff must start within this branch.")
@click.pass_obj
def check(app: App, id: str, repo: str | None, commit: str | None, base: str | None) -> None:
    """Exit 0 only if the current submission is accepted; else say what is missing.

    With a roster, only what the right roles signed counts. It writes nothing.
    """
    result = app.bookbag.check(id, repo=repo, commit=commit, base=base)
    app.output.result(result, *text.acceptance(result))
    if not result["accepted"]:
        why = one_line("; ".join(result["missing"]))
        app.output.note(f"Error: {text.name(dict(result))} is not accepted: {why}")
        if not result["submission"] and (elsewhere := app.bookbag.namespaces(id)):
            app.output.note(f"Hint: that id has a record under --repo {elsewhere[0]}")
        raise click.exceptions.Exit(1)


@command.command("list")
@flags.repo
@click.option("--needs", type=click.Choice(NEEDS), help="One role's queue.")
@click.option("--outcome", type=click.Choice(OUTCOMES), help="Only records with this outcome.")
@click.option("-n", "--limit", type=click.IntRange(0), help="At most this many.")
@click.pass_obj
@csv_flag(_COLUMNS)
def list_(
    app: App, /, *, repo: str | None, needs: str | None, outcome: str | None, limit: int | None
) -> None:
    """List the records of every namespace, the oldest submission first."""
    found = app.bookbag.list(repo=repo, needs=needs, outcome=outcome, limit=limit)
    judges = shown_to(needs)
    app.output.result(found, *([text.row(record, judges) for record in found] or ["No records."]))


@command.command()
@click.argument("id", type=ID)
@flags.repo
@click.pass_obj
@needs("fresh_logs")
def history(app: App, id: str, repo: str | None) -> None:
    """Show every round, with all that was said in it."""
    rounds = app.bookbag.history(id, repo=repo)
    app.output.result(rounds, *text.rounds(rounds, has_roster=app.workspace.has_roster))


@command.command()
@click.argument("id", type=ID, required=False)
@flags.repo
@click.pass_obj
def validate(app: App, id: str | None, repo: str | None) -> None:
    """Check a record, or every record, as readers of its file do. Exits 1 on a problem."""
    bookbag = app.bookbag
    problems = bookbag.validate_all(repo=repo) if id is None else bookbag.validate(id, repo=repo)
    app.output.result({"ok": not problems, "problems": problems}, *(problems or ["✓ Valid"]))
    if problems:
        app.output.note(f"Error: {id or 'the bookbag'} has {counted(len(problems), 'problem')}")
        raise click.exceptions.Exit(1)


@command.command()
@click.argument("id", type=ID)
@flags.repo
@click.option("--for", "goal", type=click.Choice(["verdicts", "decision"]), default="verdicts")
@click.option(
    "--timeout",
    default="120",
    envvar="HANDOFF_TIMEOUT",
    callback=flags.seconds,
    help="Seconds to wait: 120, or $HANDOFF_TIMEOUT.",
)
@click.option("--interval", default="0.2", callback=flags.seconds, help="Seconds between looks.")
@click.option("--sync", is_flag=True, help="Sync every 2 seconds, to hear from other clones.")
@click.pass_obj
def wait(
    app: App, id: str, repo: str | None, goal: str, timeout: float, interval: float, sync: bool
) -> None:
    """Wait until both judges have spoken, whatever they say, or for the decision."""
    if app.flags.get("at") or app.flags.get("from"):
        timeout = 0  # Neither the past nor a copy gets new verdicts.
    record = app.bookbag.wait(
        id,
        repo=repo,
        for_decision=goal == "decision",
        timeout_s=timeout,
        interval_s=interval,
        sync=app.workspace.sync if sync else None,
    )
    app.output.result(record, text.row(record))


@command.command("import")
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--dry-run", is_flag=True, help="Say what would be imported.")
@needs("writing")
@click.pass_obj
def import_(app: App, folder: str | None, dry_run: bool) -> None:
    """Take in what is new in a folder of <bead>.json files; by default $BOOKBAG_DIR."""
    from beadlog.sync.files.bookbag import import_folder

    progress = app.workspace.surroundings.progress
    report = import_folder(app.bookbag, folder, dry_run=dry_run, progress=progress)
    for warning in (*(f"skipped {why}" for why in report.unreadable), *report.warnings):
        app.output.warn(warning)
    results = [each.result for each in report.records]
    counts = {name: results.count(name) for name in ("created", "updated", "unchanged", "older")}
    verb = "✓ Imported" if counts["created"] or counts["updated"] else "○ No change from"
    app.output.result(
        {"records": len(results), **counts, "unreadable": report.unreadable}
        | {"warnings": report.warnings, "dry_run": dry_run},
        f"{'Would import' if dry_run else verb} {counted(len(results), 'record')}: "
        + ", ".join(f"{count} {name}" for name, count in counts.items()),
    )


@command.command()
@click.argument("folder", metavar="[DIR]", required=False)
@flags.repo
@click.option("--force", is_flag=True, help="Overwrite files whose changes were not imported.")
@click.pass_obj
def export(app: App, folder: str | None, repo: str | None, force: bool) -> None:
    """Write each record as NAMESPACE/<bead>.json; by default into $BOOKBAG_DIR."""
    from beadlog.sync.files.bookbag import export_folder

    if app.flags.get("from") and not folder:
        raise Refusal(
            "with --from, `bd bookbag export` needs a folder",
            hint="name one, so that the source's records do not mix with your own",
        )
    written, unchanged, refused = export_folder(
        app.bookbag, folder, repo=repo, force=force, warn=app.output.warn
    )
    total = len(written) + len(unchanged)
    app.output.result(
        {"records": total, "written": written, "refused": [each.message for each in refused]},
        f"{'✓ Exported' if written else '○ No change for'} {counted(total, 'record')}: "
        f"{len(written)} written, {len(unchanged)} unchanged",
    )
    for refusal in refused:
        app.output.note(f"Error: {refusal.message}", f"Hint: {refusal.hint}")
    if refused:
        raise click.exceptions.Exit(1)


def _outcome(
    app: App, write: Callable[Arguments, T], *args: Arguments.args, **keywords: Arguments.kwargs
) -> tuple[T, bool]:
    """What a write gives, and whether the bookbag has changed meanwhile."""

    def heads() -> list[bytes]:
        return app.bookbag.access.read(lambda v: [h for t in v.tips.values() for h, _ in t.scan()])

    before = heads()
    return write(*args, **keywords), heads() != before
