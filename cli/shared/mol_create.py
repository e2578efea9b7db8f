"""The `bd mol` commands that make molecules, protos and formulas."""

import os
from functools import partial

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.workflows import dry_run_flag, path_from, var_flag, workflows
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.output import one_line
from beadlog.cli.render.formulas import library
from beadlog.eventstore.errors import Refusal
from beadlog.projections.values.nouns import counted
from beadlog.projections.workflows.blueprints import Draft
from beadlog.projections.workflows.pouring import BOND_EDGES, SEQUENTIAL

_BOND_TYPE = click.Choice(list(BOND_EDGES))


@parsing.command("pour")
@click.argument("source")
@var_flag
@dry_run_flag
@click.option("--assignee", default="", help="Who the root issue is assigned to.")
@click.option(
    "--attach", multiple=True, callback=parsing.comma_list, help="A proto or formula to bond to it."
)
@click.option("--attach-type", type=_BOND_TYPE, default=SEQUENTIAL, help="How that is bonded.")
@needs("writing")
def pour(
    app: App,
    source: str,
    values: dict[str, str],
    dry_run: bool,
    assignee: str,
    attach: list[str],
    attach_type: str,
) -> None:
    """Create a molecule from a formula or a proto."""
    molecules, source = workflows(app).molecules, path_from(app, source)
    if dry_run:
        previews = (molecules.preview(each, values) for each in (source, *attach))
        _preview(app, "pour", [draft for drafts in previews for draft in drafts])
        return
    poured = molecules.pour(
        source, values, assignee=assignee, attach=attach, attach_type=attach_type
    )
    app.output.result(
        poured,
        f"✓ Poured mol: created {counted(poured['created'], 'issue')}",
        f"  Root issue: {poured['new_epic_id']}",
        *([f"  Attached: {counted(poured['attached'], 'issue')}"] if attach else []),
    )


@parsing.command("create")
@click.argument("source")
@var_flag
@dry_run_flag
@click.option("--root-only", is_flag=True, help="Leave out the steps.")
@needs("writing")
def create_wisp(
    app: App, source: str, values: dict[str, str], dry_run: bool, root_only: bool
) -> None:
    """Create a wisp from a formula or a proto."""
    molecules, source = workflows(app).molecules, path_from(app, source)
    if dry_run:
        _preview(app, "create a wisp of", molecules.preview(source, values)[: root_only or None])
        return
    wisp = molecules.wisp(source, values, root_only=root_only)
    app.output.result(
        wisp,
        f"✓ Created wisp: {counted(wisp['created'], 'issue')}",
        f"  Root issue: {wisp['new_epic_id']}",
    )


@parsing.command("bond")
@click.argument("first", type=ISSUE)
@click.argument("second")
@click.option("--type", "kind", type=_BOND_TYPE, default=SEQUENTIAL, help="How the second follows.")
@click.option("--as", "title", default="", help="The title of a compound of two protos.")
@var_flag
@click.option("--ref", default="", help="Name what is poured MOLECULE.REF; takes {{variables}}.")
@click.option("--ephemeral", is_flag=True, help="Pour wisps, whatever the molecule is.")
@click.option("--pour", "lasting", is_flag=True, help="Pour permanent issues, even onto a wisp.")
@dry_run_flag
@needs("writing")
def bond(
    app: App,
    first: str,
    second: str,
    kind: str,
    title: str,
    values: dict[str, str],
    ref: str,
    ephemeral: bool,
    lasting: bool,
    dry_run: bool,
) -> None:
    """Join two formulas, protos or molecules."""
    if ephemeral and lasting:
        raise Refusal("cannot use both --ephemeral and --pour", hint="give one of them")
    bonding = partial(
        workflows(app).molecules.bond,
        path_from(app, first),
        path_from(app, second),
        kind,
        title=title,
        values=values,
        ref=ref,
        ephemeral=ephemeral if ephemeral or lasting else None,
        dry_run=dry_run,
    )
    bonded, changed = (bonding(), False) if dry_run else app.tracker.outcome(bonding)
    details = [f"  Result: {bonded['result_id'] or 'a new proto'} ({bonded['result_type']})"]
    details += [f"  Spawned: {counted(bonded['spawned'], 'issue')}"] if "spawned" in bonded else []
    if dry_run:
        app.output.text(f"Dry run: would bond {first} + {second} ({kind})", *details)
    else:
        done = "\n".join([f"✓ Bonded: {first} + {second}", *details])
        app.output.change(changed, bonded, done, f"{first} and {second} are bonded already")


@parsing.command("distill")
@click.argument("issue_id", type=ISSUE)
@click.argument("name", default="")
@var_flag
@click.option("--output", default="", help="The folder to write to.")
@dry_run_flag
@needs("writing")
def distill(
    app: App, issue_id: str, name: str, values: dict[str, str], output: str, dry_run: bool
) -> None:
    """Write a formula that repeats an epic."""
    if not dry_run:
        app.refuse_if_read_only()
    folder = output and os.path.join(app.directory, output)
    made = workflows(app).molecules.distill(issue_id, name, values, folder=folder, dry_run=dry_run)
    summary = f"{counted(made['steps'], 'step')} into {made['formula_path']}"
    variables = f"  Variables: {', '.join(made['variables']) or 'none'}"
    if dry_run:
        app.output.text(f"Dry run: would distill {summary}", variables)
    else:
        app.output.result(made, f"✓ Distilled {summary}", variables)


@parsing.command("seed")
@click.argument("name")
@var_flag
def seed(app: App, name: str, values: dict[str, str]) -> None:
    """Check that a formula can be found and cooked."""
    library(app).cook(path_from(app, name), values)
    app.output.result({"status": "ok", "formula": name}, f'✓ Formula "{name}" accessible')


def _preview(app: App, verb: str, drafts: list[Draft]) -> None:
    lines = (f"  - {one_line(draft.fields['title'])} (from {draft.key})" for draft in drafts)
    app.output.text(f"Dry run: would {verb} {counted(len(drafts), 'issue')}", *lines)
