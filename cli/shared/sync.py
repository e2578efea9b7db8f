"""What the commands that carry events share: a workspace for a new clone, and the report."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click
from msgspec.structs import replace

from beadlog.cli.app import App
from beadlog.eventstore.aftermath import aftermath
from beadlog.eventstore.errors import Failure
from beadlog.projections.project import discovery, layout
from beadlog.projections.values.nouns import counted
from beadlog.projections.workspace import Workspace
from beadlog.sync.exchange import ATTEMPTS, sync
from beadlog.sync.report import Report, Unfinished

_NEWS_SHOWN = 20


def workspace_or_new(app: App) -> Workspace:
    """The workspace, or one at the top of the repository that its first write will create."""
    try:
        location = app.location
    except discovery.NoWorkspace:
        checkout = discovery.find_checkout(os.path.realpath(app.directory))
        top = checkout.root if checkout else app.directory
        location = discovery.plan_location(top, os.environ, app.flags.get("db"), app.output.warn)
        location = replace(location, start=os.path.realpath(app.directory))
    # A log made now would hide the issues in the original bd's database.
    if location.awaits_moving_over and layout.bd_databases(location.files_dir):
        raise discovery.NotMovedOver(location.files_dir)
    return app.open(location)


@contextmanager
def ending_git_on_signals() -> Iterator[None]:
    """Git runs in a session of its own, which a signal to ours would leave behind."""
    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    caught = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in caught:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


def run_sync(
    app: App,
    remote: str | None,
    *,
    pull: bool = True,
    push: bool = True,
    attempts: int = ATTEMPTS,
    adopt_origin: bool = True,
) -> None:
    workspace = workspace_or_new(app)
    location = workspace.location
    with ending_git_on_signals():
        if location.awaits_moving_over or not discovery.is_workspace(location.files_dir):
            from beadlog.sync.maintenance.bootstrap import find_data

            if not (workspace.checkout and find_data(workspace, remote)):
                is_bds = location.awaits_moving_over
                raise (
                    discovery.NotMovedOver(location.files_dir) if is_bds else discovery.NoWorkspace
                )
        run_and_report(
            app,
            workspace,
            lambda: sync(
                workspace,
                remote,
                pull=pull,
                push=push,
                attempts=attempts,
                adopt_origin=adopt_origin,
            ),
        )


def run_and_report(app: App, workspace: Workspace, carry: Callable[[], Report]) -> None:
    try:
        report = carry()
    except Unfinished as failure:
        # What came in is here to stay, and the next sync would not mention it.
        if failure.report.received:
            app.output.note(
                f"Received {counted(failure.report.received, 'event')} before the failure."
            )
        app.output.note(*news_lines(news_of(workspace, failure.report)))
        raise
    show_report(app, workspace, report)


def show_report(
    app: App, workspace: Workspace, report: Report, *, beside: dict[str, Any] | None = None
) -> None:
    """Exits 1 if a batch had to be set aside."""
    news = news_of(workspace, report)
    summary = f"{counted(report.received, 'event')} in, {counted(report.sent, 'event')} out"
    mark = "!" if report.set_aside else "✓" if report.received or report.sent else "○"
    app.output.result(
        _as_json(report, news) | (beside or {}),
        f"{mark} Synced with {', '.join(report.remotes)}: {summary}"
        if report.remotes
        else "No remote is configured, so there is nothing to sync with.",
        *news_lines(news),
    )
    if report.set_aside:
        count = len(report.set_aside)
        app.output.note(
            f"Error: {count} batch{'' if count == 1 else 'es'} not adopted; the rest merged",
            "Hint: a clone that has those events sends sound copies at its next sync",
        )
        raise click.exceptions.Exit(Failure.exit_code)


def news_of(workspace: Workspace, report: Report) -> list[dict[str, str]]:
    if not report.received:
        return []
    from beadlog.sync.news import news_of

    with aftermath("looking for conflicts", workspace.surroundings.warn):
        return [item._asdict() for item in news_of(workspace, report)]
    return []


def news_lines(news: list[dict[str, str]]) -> list[str]:
    ordered = sorted(news, key=lambda item: item["kind"] == "conflict")
    lines = [f"  ! {item['message']}" for item in ordered[:_NEWS_SHOWN]]
    if rest := len(news) - len(lines):
        lines.append(f"  and {rest:,} more; see `bd conflicts`")
    return lines


def _as_json(report: Report, news: list[dict[str, str]]) -> dict[str, Any]:
    return {
        "status": "no-remote" if not report.remotes else "partial" if report.set_aside else "ok",
        "attempts": report.attempts,
        "pushed": bool(report.sent),
        # For bd these three describe a merge that halted, or a repair after one.
        "conflicts": [],
        "conflicts_live": False,
        "rows_corrected": 0,
        "remotes": report.remotes,
        "received": report.received,
        "sent": report.sent,
        "streams": {
            stream: {"received": len(traffic.received), "sent": traffic.sent}
            for stream, traffic in report.streams.items()
        },
        "news": news,
        "set_aside": report.set_aside,
    }


def show_status(app: App, remote: str | None) -> None:
    from beadlog.sync.remote_list import sync_status

    remotes = sync_status(app.workspace, remote)
    lines = [] if remotes else ["No remote is configured."]
    for each in remotes:
        when = f"last sync {each['last_sync']}" if each["last_sync"] else "no sync on record"
        lines.append(f"{each['remote']}{' (default)' if each['default'] else ''}  {each['url']}")
        lines.append(f"  {when}; {counted(each['unsent'], 'event')} to send")
        for bad in each["set_aside"][:_NEWS_SHOWN]:
            lines.append(f"  set aside {bad['stream']} batch {bad['batch'][:12]}: {bad['problem']}")
    app.output.result({"remotes": remotes}, *lines)
