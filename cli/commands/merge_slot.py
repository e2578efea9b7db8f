"""`bd merge-slot`."""

from collections.abc import Mapping

import click
from msgspec import Raw, json

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.claims import confirm_claims, confirm_flag
from beadlog.cli.flags.workflows import workflows
from beadlog.cli.needs import needs, refuses_empty
from beadlog.cli.output import told
from beadlog.eventstore.errors import Refusal


@click.group("merge-slot", cls=parsing.Group)
def command() -> None:
    """Take turns at merging."""


@command.command()
@needs("writing")
@click.pass_obj
def create(app: App) -> None:
    """Create the slot, unless it exists."""
    (slot_id, status), changed = app.tracker.outcome(workflows(app).merge_slot.create)
    record = {"id": slot_id, "status": status}
    _report(app, *told(changed, record, f"✓ Merge slot: {slot_id}", f"{slot_id} exists already"))


@command.command()
@click.pass_obj
def check(app: App) -> None:
    """Say who holds the slot, and who waits for it."""
    slot = workflows(app).merge_slot.check()
    if "error" in slot:
        line = f"Merge slot not found: {slot['id']}; `bd merge-slot create` makes it"
    elif slot["available"]:
        line = f"✓ Merge slot available: {slot['id']}"
    else:
        line = f"○ Merge slot held: {slot['id']}\n  Holder: {slot['holder']}"
    waiters = f"\n  Waiters: {', '.join(slot['waiters'])}" if slot.get("waiters") else ""
    _report(app, slot, line + waiters)


@command.command()
@click.option("--holder", default="", help="Who takes it; the actor by default.")
@click.option("--wait", is_flag=True, help="If it is held, join the queue. This does not block.")
@confirm_flag
@needs("writing")
@click.pass_obj
def acquire(app: App, holder: str, wait: bool, confirm: bool | None) -> None:
    """Take the slot, or exit 1 if it is held."""
    confirm_claims(app, confirm)
    outcome = workflows(app).merge_slot.acquire(holder, wait=wait)
    if outcome["acquired"]:
        _report(app, outcome, f"✓ Acquired merge slot: {outcome['id']} ({outcome['holder']})")
        return
    _report(app, outcome)
    hint = (
        f"you are number {outcome['position']} in the queue" if wait else "--wait joins the queue"
    )
    raise Refusal(f"slot held by {outcome['holder']}", hint=hint)


@command.command()
@click.option("--holder", default="", help="Refuse unless this is who holds it.")
@refuses_empty("holder")
@needs("writing")
@click.pass_obj
def release(app: App, holder: str) -> None:
    """Free the slot."""
    slot_id, changed = app.tracker.outcome(lambda: workflows(app).merge_slot.release(holder))
    record, done = {"id": slot_id, "released": True}, f"✓ Released merge slot: {slot_id}"
    _report(app, *told(changed, record, done, f"nobody holds {slot_id}"))


def _report(app: App, value: Mapping[str, object], *lines: str) -> None:
    """bd gives these objects no `schema_version`, which `Output` adds to a dict alone."""
    app.output.result(Raw(json.encode(value)), *lines)
