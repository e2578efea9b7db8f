"""`bd federation`. The capitals in its JSON keys are bd's."""

from typing import Any

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.cli.shared.sync import ending_git_on_signals, news_lines, news_of
from beadlog.eventstore.errors import Refusal
from beadlog.projections.streams import SYNCED_STREAMS
from beadlog.projections.tracker.queries.conflicts import list_conflicts
from beadlog.projections.values.nouns import counted
from beadlog.projections.values.times import format_time
from beadlog.sync import federation
from beadlog.sync.git.errors import without_credentials

_NEVER = "0001-01-01T00:00:00Z"


@click.group("federation", cls=parsing.Group)
@needs("own_clone")
def command() -> None:
    """Exchange events with named peers: git remotes, other clones or PostgreSQL servers."""


@command.command("add-peer")
@click.argument("name")
@click.argument("url")
@click.option("--only", type=click.Choice(SYNCED_STREAMS), help="Exchange this stream alone.")
@click.option("-u", "--user", default="", help="Who to connect as.")
@click.option("-p", "--password", hidden=True)
@click.option("--sovereignty", default="", help="T1 to T4. Only recorded.")
@click.pass_obj
def add_peer(
    app: App,
    /,
    name: str,
    url: str,
    only: str | None,
    password: str | None,
    *,
    user: str,
    sovereignty: str,
) -> None:
    """Name a peer. It is not contacted yet."""
    if password is not None:
        hint = "put it in git's credential helper, or in ~/.pgpass for PostgreSQL"
        raise Refusal("beadlog stores no password", hint=hint)
    streams = [only] if only else SYNCED_STREAMS
    peer = federation.add_peer(
        app.workspace, name, url, streams=streams, user=user, sovereignty=sovereignty
    )
    shown = without_credentials(peer.url)
    record = {"added": name, "url": shown, "has_auth": bool(user)}
    app.output.result(
        record | {"sovereignty": peer.sovereignty, "streams": peer.streams},
        f"✓ Added peer {name}: {shown}",
    )


@command.command("remove-peer")
@click.argument("name")
@click.pass_obj
def remove_peer(app: App, name: str) -> None:
    """Forget a peer. What came from it stays."""
    federation.remove_peer(app.workspace, name)
    app.output.result({"removed": name}, f"✓ Removed peer {name}")


@command.command("list-peers")
@click.pass_obj
def list_peers(app: App) -> None:
    """List the peers."""
    peers = [
        {"Name": peer.name, "URL": without_credentials(peer.url), "Streams": peer.streams}
        for peer in federation.list_peers(app.workspace)
    ]
    lines = [f"{each['Name']}  {each['URL']}  ({', '.join(each['Streams'])})" for each in peers]
    app.output.answer(peers, *(lines or ["No federation peers configured"]))


@command.command()
@click.option("--peer", help="Only this peer.")
@click.option("--strategy", help="ours or theirs. Has nothing to do: no merge ever stops.")
@click.pass_obj
@needs("fresh_logs")
def sync(app: App, peer: str | None, strategy: str | None) -> None:
    """Pull from and push to each peer. Exits 1 if any failed, after trying them all."""
    if strategy not in (None, "ours", "theirs"):
        raise Refusal(f"invalid strategy {strategy!r}", hint="use ours or theirs, or leave it out")
    with ending_git_on_signals():
        results = federation.sync_peers(app.workspace, peer)
    records, lines = [], []
    for result in results:
        report, news = result.report, news_of(app.workspace, result.report)
        records.append(_sync_record(result, news))
        moved = f"{counted(report.received, 'event')} in, {counted(report.sent, 'event')} out"
        mark = "✗" if records[-1]["Error"] else "✓" if report.received or report.sent else "○"
        lines += [f"{mark} {result.peer.name}: {moved}"]
        lines += news_lines(news)
    app.output.result({"peers": [each["Peer"] for each in records], "results": records}, *lines)
    if failed := [each for each in records if each["Error"]]:
        app.output.note(*(f"Error: {each['Peer']}: {each['Error']}" for each in failed))
        app.output.note("Hint: nothing was lost; the next `bd federation sync` tries again")
        raise click.exceptions.Exit(1)


@command.command()
@click.option("--peer", help="Only this peer.")
@click.pass_obj
@needs("fresh_logs")
def status(app: App, peer: str | None) -> None:
    """Ask each peer how many events it lacks, and how many it has that are new."""
    with ending_git_on_signals():
        statuses = federation.peer_statuses(app.workspace, peer)
    has_conflicts = bool(app.tracker.read(list_conflicts))
    records = [_status_record(each, has_conflicts=has_conflicts) for each in statuses]
    lines = [
        f"✗ {each.peer.name}: {each.failure.message}"
        if each.failure
        else f"✓ {each.peer.name}: {each.ahead} ahead, {each.behind} behind"
        for each in statuses
    ]
    # Every write is committed as it is made, so none is ever pending in bd's sense.
    summary = {"peers": records, "pendingChanges": 0}
    app.output.answer(summary, *(lines or ["No federation peers configured"]))


def _sync_record(result: federation.PeerSync, news: list[dict[str, str]]) -> dict[str, Any]:
    report = result.report
    error = result.failure.message if result.failure else None
    if report.set_aside and not error:
        error = f"{len(report.set_aside)} batch(es) not adopted; the rest merged"
    has_fetched = result.failure is None or report.received > 0
    return {
        "Peer": result.peer.name,
        "StartTime": format_time(result.started_at),
        "EndTime": format_time(result.ended_at),
        "Fetched": has_fetched,
        "Merged": has_fetched,
        "Pushed": result.failure is None,
        "PulledCommits": report.received,
        "PushedCommits": report.sent,
        "Conflicts": news,
        "ConflictsResolved": True,
        "Error": error,
        "PushError": error if result.failure and has_fetched else None,
    }


def _status_record(status: federation.PeerStatus, *, has_conflicts: bool) -> dict[str, Any]:
    return {
        "Status": {
            "Peer": status.peer.name,
            "LastSync": format_time(status.last_sync) if status.last_sync else _NEVER,
            "LocalAhead": status.ahead,
            "LocalBehind": status.behind,
            "HasConflicts": has_conflicts,
        },
        "URL": without_credentials(status.peer.url),
        "Reachable": status.failure is None,
        "ReachError": status.failure.message if status.failure else "",
    }
