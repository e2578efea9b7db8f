"""Flags of the commands, other than `close`, that close an issue."""

import click

force_flag = click.option("--force", is_flag=True, help="Despite the guards on closing.")
reason_flag = click.option("-r", "--reason", default="", help="Why it is closed.")
