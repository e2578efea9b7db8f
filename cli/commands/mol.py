"""`bd mol`."""

import click

from beadlog.cli import parsing
from beadlog.cli.shared import mol_create, mol_delete, mol_show


@click.group("mol", cls=parsing.Group)
def command() -> None:
    """Pour formulas into molecules of work, follow them, and clear them away."""


@command.group(default="create")
def wisp() -> None:
    """Create, list and clear away molecules that stay on this clone."""


for subcommand in (mol_create.create_wisp, mol_show.list_wisps, mol_delete.collect):
    wisp.add_command(subcommand)

for subcommand in (
    mol_create.pour,
    mol_create.bond,
    mol_create.distill,
    mol_create.seed,
    mol_show.show,
    mol_show.current,
    mol_show.progress,
    mol_show.ready,
    mol_show.stale,
    mol_show.last_activity,
    mol_delete.squash,
    mol_delete.burn,
):
    command.add_command(subcommand)
