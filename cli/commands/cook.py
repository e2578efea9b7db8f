"""`bd cook`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.workflows import dry_run_flag, path_from, var_flag
from beadlog.cli.needs import needs
from beadlog.cli.render.formulas import formula_lines, library
from beadlog.projections.values.nouns import counted
from beadlog.projections.workflows.formulas.model import walk


@parsing.command("cook")
@click.argument("name")
@var_flag
@click.option(
    "--mode",
    type=click.Choice(["compile", "runtime"]),
    help="Keep the placeholders, or fill them in, as any --var does.",
)
@dry_run_flag
@click.option("--search-path", multiple=True, help="A folder to search before the usual ones.")
@click.option("--persist", is_flag=True, help="Store it as a proto, placeholders intact.")
@click.option("--force", is_flag=True, help="Replace a proto that is stored already.")
@click.option("--prefix", default="", help="Put this before the proto's id.")
@needs("own_clone")
def command(
    app: App,
    name: str,
    values: dict[str, str],
    mode: str | None,
    dry_run: bool,
    search_path: tuple[str, ...],
    persist: bool,
    force: bool,
    prefix: str,
) -> None:
    """Resolve a formula into plain steps, and print it as JSON."""
    formulas, name = library(app, search_path), path_from(app, name)
    if persist and not dry_run:
        from beadlog.projections.workflows.pouring import Pouring

        stored = Pouring(app.tracker, formulas).persist(name, prefix=prefix, force=force)
        app.output.result(
            stored,
            f"✓ Cooked proto: {stored['proto_id']}",
            f"  Created {counted(stored['created'], 'issue')}",
            f"  Variables: {', '.join(stored['variables']) or 'none'}",
        )
        return
    is_runtime = (values or mode == "runtime") and not persist
    cooked = formulas.resolve(name, values) if is_runtime else formulas.cook(name)
    if dry_run:
        steps = sum(1 for _ in walk(cooked.steps))
        heading = f"Dry run: would cook {prefix}{cooked.name} into {counted(steps, 'step')}"
        app.output.text(heading, "", *formula_lines(cooked))
    else:
        app.output.json(cooked.as_data())
