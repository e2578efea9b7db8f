"""`bd log`."""

from typing import Any

import click
from msgspec import json

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.table import csv_flag
from beadlog.cli.flags.times import parse_past_time
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.render.history import brief, local_time, proof_note
from beadlog.cli.shared.audit import source_of, waiting_tail
from beadlog.projections.audit.entries import Entry
from beadlog.projections.audit.log import LogFilter, follow_log, stream_log, streams_of

_LIST: dict[str, Any] = {"multiple": True, "callback": parsing.comma_list}
# As in the report's file of events.
_COLUMNS = (
    "time",
    "actor",
    "id",
    "type",
    "summary",
    "stream",
    "writer",
    "hash",
    "proof",
    "signed_by",
    "signing_key",
    "redacted",
    "text",
)


@parsing.command("log")
@click.argument("issue_id", type=ISSUE, required=False)
@click.option("--actor", "--by", "actors", multiple=True, help="Only events by this actor.")
@click.option("-t", "--type", "types", **_LIST, help="Only this type: bead.closed, or closed.")
@click.option("--stream", "streams", **_LIST, help="tracker, bookbag or local (wisps and leases).")
@click.option("--writer", "writers", **_LIST, help="Only events written on this clone.")
@click.option("--since", help="Only events at or after this time.")
@click.option("--until", help="Only events at or before this time.")
@click.option("-n", "--limit", type=int, default=0, help="Only the newest N; 0 for all.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing new events (JSON: one a line).")
@csv_flag(_COLUMNS, not_with=("follow",))
@needs("fresh_logs")
def command(
    app: App,
    issue_id: str | None,
    limit: int,
    follow: bool,
    *,
    actors: tuple[str, ...],
    types: list[str],
    streams: list[str],
    writers: list[str],
    since: str | None,
    until: str | None,
) -> None:
    """Show the events of the tracker and the bookbag, or of one issue, causes first."""
    wanted = LogFilter(
        id=issue_id or "",
        actors=actors,
        types=types,
        streams=streams,
        writers=writers,
        since=None if since is None else parse_past_time(since, "--since"),
        until=None if until is None else parse_past_time(until, "--until"),
    )
    has_roster = app.workspace.has_roster
    if follow:
        tail = waiting_tail(app, streams_of(app.workspace, wanted))
        for entry in follow_log(app.workspace, tail, wanted, limit=limit):
            if app.output.is_json:
                app.output.raw(json.encode(entry).decode() + "\n")
            else:
                app.output.text(_line(entry, has_roster=has_roster))
        return
    entries = stream_log(source_of(app), wanted, limit=limit)
    if app.output.is_json:
        app.output.json_list(entries)
        return
    lines = (_line(entry, has_roster=has_roster) for entry in entries)
    app.output.text(next(lines, "No events found."))
    for line in lines:
        app.output.text(line)


def _line(entry: Entry, *, has_roster: bool) -> str:
    who = f"{brief(entry['actor'], 40)}@{entry['writer'][:8]}"
    who += proof_note(entry, has_roster=has_roster)
    what = brief(" ".join(filter(None, (entry["id"], entry["summary"]))), 240)
    if "provenance" in entry:
        what += f" (provenance: {brief(entry['provenance'], 80)})"
    return f"{entry['hash'][:12]} {local_time(entry['time'])} {who} {entry['stream']} {what}"
