"""`bd redact`."""

import shlex
import sys
from collections.abc import Iterator

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.eventstore.errors import Refusal
from beadlog.projections.audit.entries import Entry
from beadlog.sync.maintenance.redact import Outcome, redact_everywhere

_EVENTS_SHOWN = 10


@parsing.command("redact")
@click.argument("hash")
@click.option("-r", "--reason", required=True, help="Why. It stays in the log.")
@click.option("--text", "secret", help="Also redact every event that contains this; - for stdin.")
@click.option("--purge", is_flag=True, help="Sync, and rewrite our refs on the remote without it.")
@click.option("--remote", "remotes", multiple=True, help="The remote to purge, if not the default.")
@needs("writing", "fresh_logs")
def command(
    app: App, hash: str, reason: str, secret: str | None, purge: bool, remotes: tuple[str, ...]
) -> None:
    """Erase all the free text of an event, here and on every clone that syncs.

    `bd log ID` shows the hashes. The event stays, with the fact that it was redacted.
    """
    if remotes and not purge:
        raise Refusal("--remote says where to purge", hint="add --purge")
    if secret == "-":
        secret = sys.stdin.read().strip()
    outcome = redact_everywhere(
        app.workspace, hash, reason, secret=secret, purge=purge, remotes=remotes
    )
    redaction = outcome.redaction
    again = f"bd redact {redaction.erased[0]['hash'][:12]} --reason {shlex.quote(reason)}"
    remains = list(_remains(outcome, again))
    result = {
        "redacted": [entry["hash"] for entry in redaction.erased],
        "already_redacted": not redaction.is_new,
        "repeats": redaction.repeats,
        "unerasable": redaction.fixed,
        "files": outcome.files,
        "purged": outcome.purged,
        "remains": remains,
    }
    verb = "✓ Redacted" if redaction.is_new else "Already redacted:"
    if outcome.failure is None or not app.output.is_json:
        app.output.result(
            result,
            *(f"{verb} {_named(entry)}" for entry in redaction.erased),
            *(f"✓ Purged {remote}" for remote in outcome.purged),
            "The text may remain:",
            *(f"  - {line}" for line in remains),
            "If it is a credential, revoke it: anyone who has seen it still knows it.",
        )
    if failure := outcome.failure:
        failure.message = f"redacted here, but not beyond this clone: {failure.message}"
        raise failure


def _remains(outcome: Outcome, again: str) -> Iterator[str]:
    redaction = outcome.redaction
    if redaction.repeats:
        yield (
            f"in other events that repeat some of it: {_listed(redaction.repeats)}; redact each, "
            f"or all that contain a secret with `{again} --text SECRET`"
        )
    if redaction.fixed:
        yield f"in a label, key or name, which cannot be erased: {_listed(redaction.fixed)}"
    yield from (f"in {path}, which is yours to rewrite or delete" for path in outcome.files)
    if outcome.backup:
        yield f"in the backup {outcome.backup}, until `bd backup sync`"
    for remote in outcome.unpurged:
        yield f"on the remote {remote}, if it got there; `{again} --purge` takes it out"
    if outcome.unpurged or outcome.purged:
        yield (
            "in git's objects here and on the host until a purge and then `git gc --prune=now` "
            "(on a server, in dead rows and its WAL)"
        )
    yield "on other clones until they sync, and on any other remote until `--purge --remote NAME`"
    yield "in exports, bundles and reports made earlier, and in git commits that hold those"


def _named(entry: Entry) -> str:
    return f"{entry['hash'][:12]} ({' of '.join(filter(None, (entry['type'], entry['id'])))})"


def _listed(entries: list[Entry]) -> str:
    more = len(entries) - _EVENTS_SHOWN
    shown = ", ".join(map(_named, entries[:_EVENTS_SHOWN]))
    return f"{shown} and {more} more" if more > 0 else shown
