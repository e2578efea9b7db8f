"""`bd conflicts`."""

from collections.abc import Callable

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ISSUE, needs, refuses_empty
from beadlog.cli.output import one_line
from beadlog.eventstore.errors import Refusal
from beadlog.projections.conflicts import Conflicts, Entry
from beadlog.projections.tracker.queries import crossings
from beadlog.projections.values import jsontext

KINDS = (
    "field",
    "label",
    "dependency",
    "metadata",
    "comment",
    "setting",
    "claim",
    "deleted",
    "id",
    "cycle",
    "state",
    "redacted",
    *crossings.KINDS,
    "verdict",
    "submission",
    "acceptance",
    "decision",
)


@click.group("conflicts", cls=parsing.Group, default="list")
def command() -> None:
    """Look at what merges decided, and settle it.

    No conflict stops a sync or any other command: each has an outcome already.
    """


def _nothing(app: App, field: str | None) -> str:
    """A mistyped field must not read as proof that all is settled."""
    has_others = field and Conflicts(app.tracker, app.bookbag).find()
    return (
        f"No conflicts on {field}; `bd conflicts` lists the others."
        if has_others
        else "No conflicts."
    )


def _selecting(run: Callable[..., None]) -> Callable[..., None]:
    kinds = click.Choice(KINDS)
    run = click.option("--field", help="Only conflicts on this field, label or key.")(run)
    run = click.option("--kind", type=kinds, help="Only conflicts of this kind.")(run)
    return click.argument("ids", type=ISSUE, nargs=-1)(click.pass_obj(run))


@command.command("list")
@_selecting
def list_(app: App, ids: tuple[str, ...], kind: str | None, field: str | None) -> None:
    """List the conflicts, one a line."""
    entries = Conflicts(app.tracker, app.bookbag).find(ids, kind=kind, field=field)
    app.output.result(entries, *(map(_headline, entries) if entries else [_nothing(app, field)]))


@command.command()
@_selecting
def show(app: App, ids: tuple[str, ...], kind: str | None, field: str | None) -> None:
    """Show each side of the conflicts: who said what, and which stands."""
    entries = Conflicts(app.tracker, app.bookbag).find(ids, kind=kind, field=field)
    lines = [line for entry in entries for line in (_headline(entry), *_sides(entry))]
    app.output.result(entries, *(lines or [_nothing(app, field)]))


@command.command()
@click.option("--all", "everything", is_flag=True, help="Every conflict.")
@click.option("--ours", is_flag=True, help="Take the change that was made on this clone.")
@click.option("--theirs", is_flag=True, help="Take the change that was made elsewhere.")
@click.option("--strategy", type=click.Choice(["ours", "theirs"]), hidden=True)
@click.option("--take", metavar="HASH", help="Take the side with this hash.")
@click.option("--conclude", is_flag=True, help="Accepted; a merge is never left open.")
@click.option("--no-commit", is_flag=True, hidden=True, expose_value=False)
@_selecting
@refuses_empty("field", "take")
@needs("writing")
def resolve(
    app: App,
    ids: tuple[str, ...],
    kind: str | None,
    field: str | None,
    everything: bool,
    ours: bool,
    theirs: bool,
    strategy: str | None,
    take: str | None,
    conclude: bool,
) -> None:
    """Settle conflicts for every clone. With no side named, what the merge chose stays."""
    choices = {ours and "ours", theirs and "theirs", strategy, take}
    sides = [choice for choice in choices if isinstance(choice, str) and choice]
    if len(sides) > 1:
        raise Refusal("cannot take more than one side", hint="give --ours, --theirs or --take")
    if conclude and not (ids or everything):
        app.output.result([], "No merge is open: every merge concludes by itself.")
        return
    if bool(ids) == everything:
        raise Refusal("name the issues to resolve, or else give --all", hint="see `bd conflicts`")
    conflicts = Conflicts(app.tracker, app.bookbag)
    entries = conflicts.find(ids, kind=kind, field=field)
    if take and not (entries := [entry for entry in entries if _has_side(entry, take)]):
        raise Refusal(f"no conflict has the side {take!r}", hint="see `bd conflicts show`")
    done, refused = conflicts.resolve(entries, sides[0] if sides else None)
    if done or not refused:
        lines = [f"✓ Resolved {_subject(entry)}" for entry in done]
        app.output.result(done, *(lines or [_nothing(app, field)]))
    app.output.refusals("resolve", len(entries), refused)


def _has_side(entry: Entry, start: str) -> bool:
    return any(side["event"].startswith(start) for side in entry["sides"])


def _subject(entry: Entry) -> str:
    field = f" {entry['field']}" if "field" in entry else ""
    return one_line(f"{entry['id']} [{entry['kind']}{field}]")


def _headline(entry: Entry) -> str:
    return f"{_subject(entry)} {one_line(entry['summary'])}"


def _sides(entry: Entry) -> list[str]:
    marks = {True: "kept", False: "lost", None: "    "}
    return [
        f"  {marks[side.get('kept')]} {side['event'][:12]} {side['time']} "
        f"{one_line(side['actor'])}: {jsontext.dump(side['value'])}"
        for side in entry["sides"]
    ]
