"""`bd formula`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.workflows import path_from
from beadlog.cli.needs import needs
from beadlog.cli.render import terminal
from beadlog.cli.render.formulas import formula_lines, library
from beadlog.eventstore.errors import Refusal
from beadlog.projections.values.nouns import counted
from beadlog.projections.workflows.formula_files import JSON
from beadlog.projections.workflows.formulas.model import FORMULA_TYPES
from beadlog.projections.workflows.formulas.schema import schema as json_schema


@click.group("formula", cls=parsing.Group)
@needs("own_clone")
def command() -> None:
    """List, show and convert the files that declare workflows."""


@command.command("list")
@click.option("--type", "kind", default="", help="workflow, expansion, aspect or convoy.")
@click.pass_obj
def list_(app: App, kind: str) -> None:
    """List the formulas on the search path."""
    formulas = library(app)
    entries = formulas.entries(kind)
    if kind and kind not in FORMULA_TYPES:
        app.output.warn(f"invalid formula type: {kind}; use one of: {', '.join(FORMULA_TYPES)}")
    rows = [
        (e["name"], e["type"], f"{counted(e['steps'], 'step')}", e["description"]) for e in entries
    ]
    nothing = ["No formulas found in:", *(f"  {folder}" for folder in formulas.folders)]
    app.output.answer(entries, *(terminal.aligned(rows) if rows else nothing))


@command.command()
@click.argument("name")
@click.pass_obj
def show(app: App, name: str) -> None:
    """Show a formula as it is written."""
    formula = library(app).load(path_from(app, name))
    app.output.answer(formula.as_data(), *formula_lines(formula))


@command.command()
@click.argument("name", required=False)
@click.option("--all", "everything", is_flag=True, help="Every JSON formula on the search path.")
@click.option("--delete", is_flag=True, help="Remove the JSON file afterwards.")
@click.option("--stdout", is_flag=True, help="Print the TOML instead of writing it.")
@click.pass_obj
def convert(app: App, name: str | None, everything: bool, delete: bool, stdout: bool) -> None:
    """Turn a JSON formula into TOML."""
    if everything == bool(name) or (everything and stdout):
        raise Refusal("name one formula, or give --all", hint="--stdout takes one formula")
    formulas = library(app)
    names = [path_from(app, name)] if name else formulas.files((JSON,))
    if stdout:
        app.output.raw(formulas.as_toml(names[0]))
        return
    app.refuse_if_read_only()
    written, refused = [], []
    for each in names:
        try:
            written.append(formulas.convert(each, delete=delete))
        except Refusal as refusal:
            refused.append((each, refusal))
    if written or not refused:
        lines = [f"✓ Converted: {path}" for path in written] or ["No JSON formulas found"]
        app.output.result({"converted": written}, *lines)
    app.output.refusals("convert", len(names), refused)


@command.command()
@click.argument("part", default="Formula")
@click.pass_obj
def schema(app: App, part: str) -> None:
    """Print the keys of a formula, or of a part such as step or loop, as JSON Schema."""
    app.output.json(json_schema(part))
