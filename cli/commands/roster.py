"""`bd roster`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.cli.output import one_line
from beadlog.projections.setup import roster
from beadlog.projections.trust.roster import ROLES, Member


@click.group("roster", cls=parsing.Group)
@needs("own_clone")
def command() -> None:
    """Say whose SSH key is whose, and who may judge and decide.

    The roster is .beads/roster.toml. Commit it, and review a change to it as you would code.
    """


@command.command()
@click.argument("name")
@click.option("--key", required=True, metavar="FILE.pub", help="Their Ed25519 public key.")
@click.option(
    "--role",
    "roles",
    multiple=True,
    callback=parsing.comma_list,
    metavar="|".join(ROLES),
    help="What they may do in the bookbag. A student needs no role.",
)
@click.pass_obj
@needs("fresh_logs")
def add(app: App, name: str, key: str, roles: list[str]) -> None:
    """Add a person's key, or a role to it. NAME is the actor's name."""
    member, is_changed = roster.add(app.workspace, name, key, roles=roles)
    start = "✓ Added" if is_changed else "Already on the roster:"
    app.output.result({**member, "changed": is_changed}, f"{start} {_line(member)}")


@command.command("list")
@click.pass_obj
def list_(app: App) -> None:
    """List every key, with its owner and roles."""
    members = roster.members(app.workspace)
    app.output.result(members, *([*map(_line, members)] or ["Nobody is on the roster."]))


@command.command()
@click.argument("name")
@click.option("--key", metavar="FILE.pub", help="Only this key; by default all of theirs.")
@click.pass_obj
@needs("fresh_logs")
def revoke(app: App, name: str, key: str | None) -> None:
    """Stop trusting a person's keys. Sync first: only what this clone holds now still counts."""
    revoked = roster.revoke(app.workspace, name, key)
    lines = [one_line(f"✓ Revoked {each['name']}  {each['fingerprint']}") for each in revoked]
    app.output.result(revoked, *(lines or [one_line(f"Already revoked: {name}")]))


def _line(member: Member) -> str:
    revoked = f"  revoked {member['revoked_at']}" if member["is_revoked"] else ""
    roles = ", ".join(member["roles"]) or "no role"
    return one_line(f"{member['name']} ({roles})  {member['fingerprint']}{revoked}")
