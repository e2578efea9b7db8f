"""`bd close`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from beadlog.cli import parsing, remote_mode
from beadlog.cli.app import App
from beadlog.cli.flags.inputs import one_source
from beadlog.cli.render.issue_line import row_line, titled
from beadlog.eventstore.errors import Refusal

if TYPE_CHECKING:
    from beadlog.projections.tracker.shapes import Issue

_REASON_FLAGS = ("-r", "--reason", "--resolution", "-m", "--message", "--comment")


@parsing.command("close")
@click.argument("ids", nargs=-1)
@click.option(*_REASON_FLAGS, "reasons", multiple=True, help="Why; once, or once for each id.")
@click.option("--reason-file", metavar="FILE", help="Read the reason from a file, or `-`.")
@click.option("-f", "--force", is_flag=True, help="Despite blockers, children or a holder.")
@click.option("--suggest-next", is_flag=True, help="Name the issues that this unblocks.")
@click.option("--claim-next", is_flag=True, help="Then claim the first ready issue.")
@click.option("--continue", is_flag=True, help="Then claim the next step of its molecule.")
@click.option("--no-auto", is_flag=True, help="With --continue: only name that step.")
@click.option("--session", envvar="CLAUDE_SESSION_ID", default="", help="The session closing it.")
def command(app: App, ids: tuple[str, ...], **flags: Any) -> None:
    """Close issues. As `bd done ID... REASON`, the last argument is the reason."""
    claims_a_step = flags["continue"] and not flags["no_auto"]
    remote_mode.confirm_claims(app, is_claiming=flags["claim_next"] or claims_a_step)
    reasons, tracker = _reasons(app, ids, flags), app.tracker
    if (flags["suggest_next"] or flags["continue"]) and len(reasons) > 1:
        flag = "--continue" if flags["continue"] else "--suggest-next"
        raise Refusal(f"{flag} works with one issue only", hint="close them one by one")
    if flags["continue"] and flags["claim_next"]:
        app.output.warn("--claim-next has no effect with --continue")
    if flags["no_auto"] and not flags["continue"]:
        app.output.warn("--no-auto has no effect without --continue")
    _validate(app, reasons.values())
    options = {"session_id": flags["session"], "force": flags["force"]}
    unmet = {} if flags["force"] else _unmet_gates(app, reasons)

    def close_one(id: str) -> Issue:
        if id in unmet:
            raise unmet[id]
        return tracker.close(id, reasons[id], **options)

    def close() -> tuple[list[Issue], list[tuple[str, Refusal]], dict[str, Any]]:
        done, refused = tracker.each(reasons, close_one)
        return done, refused, _what_follows(app, done, flags)

    done, refused, follows = tracker.batch(close)
    if "claimed" in follows:
        app.touch(follows["claimed"]["id"])
    if done:
        app.output.result(
            {"closed": done, **follows} if follows else done, *_lines(app, done, follows)
        )
    app.output.refusals("close", len(reasons), refused)


def _reasons(app: App, ids: tuple[str, ...], flags: dict[str, Any]) -> dict[str, str]:
    """Each issue's full id with its reason. An id that names nothing ends the command here."""
    reasons = list(flags["reasons"])
    if (path := flags["reason_file"]) is not None:
        reasons = [(one_source("reason", reasons[0] if reasons else None, path) or "").strip()]
        if not reasons[0]:
            raise Refusal(f"--reason-file {path} is empty", hint="say there why the work ended")
    if not reasons and len(ids) > 1 and click.get_current_context().info_name == "done":
        ids, reasons = ids[:-1], [ids[-1]]
    ids = app.ids_or_last_touched(ids)
    if len(reasons) <= 1:
        reasons = (reasons or [""]) * len(ids)
    if len(reasons) != len(ids):
        raise Refusal(
            f"got {len(reasons)} close reasons for {len(ids)} issue IDs",
            hint="give one reason for all, or one for each",
        )
    full_ids = app.tracker.read(lambda board: [board.find(each).id for each in ids])
    return {each: reason or "Closed" for each, reason in zip(full_ids, reasons, strict=True)}


def _validate(app: App, reasons: Iterable[str]) -> None:
    setting = app.workspace.config.get
    if setting("validation.on-close"):
        from beadlog.projections.tracker.rules.validation import check_close_reason

        for reason in dict.fromkeys(reasons):
            for warning in check_close_reason(setting, reason):
                app.output.warn(warning)


def _unmet_gates(app: App, ids: Iterable[str]) -> dict[str, Refusal]:
    if not (gates := app.tracker.read(lambda b: [id for id in ids if b.find(id).await_type])):
        return {}
    from beadlog.cli.shared.workflows import unmet_gates

    return unmet_gates(app, gates)


def _what_follows(app: App, done: list[Issue], flags: dict[str, Any]) -> dict[str, Any]:
    """Only the flags that have something to report are in the result."""
    follows: dict[str, Any] = {}
    if flags["suggest_next"] and done:
        follows["unblocked"] = app.tracker.unblocked_by(done[0]["id"])
    if flags["continue"] and done:
        from beadlog.cli.shared.workflows import advance

        # Repeating the command must not claim a second step.
        is_claiming = not flags["no_auto"] and not done[0].get("already_closed")
        follows["continue"] = advance(app, done[0]["id"], claim=is_claiming)
    elif flags["claim_next"] and not all(issue.get("already_closed") for issue in done):
        follows["claimed"] = app.tracker.claim_ready()
    return {key: value for key, value in follows.items() if value}


def _lines(app: App, done: list[Issue], follows: dict[str, Any]) -> Iterator[str]:
    for issue in done:
        remark = " (already closed)" if issue.get("already_closed") else ""
        yield f"✓ Closed {titled(app, issue)}: {issue.get('close_reason', '')}{remark}"
    if "unblocked" in follows:
        yield "Newly unblocked:"
        yield from (f"  {row_line(issue, app.output)}" for issue in follows["unblocked"])
    if "continue" in follows:
        from beadlog.cli.shared.workflows import advance_lines

        yield from advance_lines(follows["continue"])
    if "claimed" in follows:
        yield f"✓ Claimed issue: {titled(app, follows['claimed'])}"
