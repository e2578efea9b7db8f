"""`bd close`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.inputs import one_source
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.output import told
from beadlog.cli.render.issue_line import row_line, titled
from beadlog.eventstore.errors import Refusal

if TYPE_CHECKING:
    from beadlog.projections.tracker.shapes import Issue

_REASON_FLAGS = ("-r", "--reason", "--resolution", "-m", "--message", "--comment")


@parsing.command("close")
@click.argument("ids", type=ISSUE, nargs=-1)
@click.option(*_REASON_FLAGS, "reasons", multiple=True, help="Why; once, or once for each id.")
@click.option("--reason-file", metavar="FILE", help="Read the reason from a file, or `-`.")
@click.option("-f", "--force", is_flag=True, help="Despite blockers, children or a holder.")
@click.option("--suggest-next", is_flag=True, help="Name the issues that this unblocks.")
@click.option("--claim-next", is_flag=True, help="Then claim the first ready issue.")
@click.option(
    "--continue", "continues", is_flag=True, help="Then claim the next step of its molecule."
)
@click.option("--no-auto", is_flag=True, help="With --continue: only name that step.")
@click.option("--session", envvar="CLAUDE_SESSION_ID", default="", help="The session closing it.")
@needs("writing")
def command(
    app: App,
    ids: tuple[str, ...],
    *,
    reasons: tuple[str, ...],
    reason_file: str | None,
    force: bool,
    suggest_next: bool,
    claim_next: bool,
    continues: bool,
    no_auto: bool,
    session: str,
) -> None:
    """Close issues. As `bd done ID... REASON`, the last argument is the reason."""
    wanted, tracker = _with_reasons(app, ids, reasons, reason_file), app.tracker
    if (suggest_next or continues) and len(dict(wanted)) > 1:
        flag = "--continue" if continues else "--suggest-next"
        raise Refusal(f"{flag} works with one issue only", hint="close them one by one")
    if continues and claim_next:
        app.output.no_effect("--claim-next", "with --continue")
    if no_auto and not continues:
        app.output.no_effect("--no-auto", "without --continue")

    def close() -> tuple[list[Issue], list[tuple[str, Refusal]], dict[str, Any]]:
        done, refused = tracker.close_each(wanted, session_id=session, force=force)
        # Repeating the command must not claim a second issue.
        is_news = not all(issue.get("already_closed") for issue in done)
        follows: dict[str, Any] = {}
        if suggest_next and done:
            follows["unblocked"] = tracker.unblocked_by(done[0]["id"])
        if continues and done:
            molecules = app.workspace.workflows.molecules
            follows["continue"] = molecules.advance(done[0]["id"], claim=is_news and not no_auto)
        elif claim_next and is_news:
            follows["claimed"] = tracker.claim_ready()
        return done, refused, {key: value for key, value in follows.items() if value}

    done, refused, follows = tracker.batch(close)
    if "claimed" in follows:
        app.touch(follows["claimed"]["id"])
    if done:
        app.output.result(
            {"closed": done, **follows} if follows else done, *_lines(app, done, follows)
        )
    app.output.refusals("close", len(done) + len(refused), refused)


def _with_reasons(
    app: App, ids: tuple[str, ...], reasons: tuple[str, ...], path: str | None
) -> list[tuple[str, str]]:
    if path is not None:
        reasons = ((one_source("reason", reasons[0] if reasons else None, path) or "").strip(),)
        if not reasons[0]:
            raise Refusal(f"--reason-file {path} is empty", hint="say there why the work ended")
    if not reasons and len(ids) > 1 and click.get_current_context().info_name == "done":
        ids, reasons = ids[:-1], ids[-1:]
    ids = app.ids_or_last_touched(ids)
    if len(reasons) <= 1:
        reasons = (reasons or ("",)) * len(ids)
    if len(reasons) != len(ids):
        raise Refusal(
            f"got {len(reasons)} close reasons for {len(ids)} issue IDs",
            hint="give one reason for all, or one for each",
        )
    return [(id, reason or "Closed") for id, reason in zip(ids, reasons, strict=True)]


def _lines(app: App, done: list[Issue], follows: dict[str, Any]) -> Iterator[str]:
    for issue in done:
        named, reason = titled(app, issue), issue.get("close_reason", "")
        is_new, state = not issue.get("already_closed"), f"{named} is already closed: {reason}"
        yield told(is_new, issue, f"✓ Closed {named}: {reason}", state)[1]
    if "unblocked" in follows:
        yield "Newly unblocked:"
        yield from (f"  {row_line(issue, app.output)}" for issue in follows["unblocked"])
    if "continue" in follows:
        from beadlog.cli.shared.workflows import advance_lines

        yield from advance_lines(follows["continue"])
    if "claimed" in follows:
        yield f"✓ Claimed issue: {titled(app, follows['claimed'])}"
