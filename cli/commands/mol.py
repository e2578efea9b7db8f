"""`bd mol`."""

import click

from beadlog.cli import mol_clearing, mol_making, mol_views, parsing


@click.group("mol", cls=parsing.Group)
def command() -> None:
    """Pour formulas into molecules of work, follow them, and clear them away."""


@command.group(default="create")
def wisp() -> None:
    """Create, list and clear away molecules that stay on this clone."""


for subcommand in (mol_making.create_wisp, mol_views.list_wisps, mol_clearing.collect):
    wisp.add_command(subcommand)

for subcommand in (
    *(mol_making.pour, mol_making.bond, mol_making.distill, mol_making.seed),
    *(mol_views.show, mol_views.current, mol_views.progress, mol_views.ready),
    *(mol_views.stale, mol_views.last_activity, mol_clearing.squash, mol_clearing.burn),
):
    command.add_command(subcommand)
