"""`bd import`."""

import os
import stat
import sys

import click
from msgspec import to_builtins

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.cli.render.import_summary import summary_lines
from beadlog.eventstore.errors import Refusal
from beadlog.sync.files.bd_import import import_contents, import_file
from beadlog.sync.files.original_bd import read_original


@parsing.command("import")
@click.argument("file", required=False)
@click.option("-i", "--input", "named", metavar="FILE", help="The file, as a flag.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
@click.option("--dedup", is_flag=True, help="Skip new issues whose title an open issue has.")
@click.option("--allow-stale", is_flag=True, help="Let older records replace newer issues.")
@click.option("--from-bd", metavar="PATH", help="Ask this original bd for all that it has.")
@needs("writing")
def command(
    app: App,
    file: str | None,
    named: str | None,
    from_bd: str | None,
    dry_run: bool,
    dedup: bool,
    allow_stale: bool,
) -> None:
    """Import issues and memories from bd's JSONL.

    FILE is .beads/issues.jsonl unless given; - is standard input. Nothing is ever deleted.

    \b
    Examples:
      bd import backup.jsonl.gz --dry-run
      bd list --all --json | bd -C ../other import -
    """
    if file is not None and named is not None:
        raise Refusal("cannot specify both a file and --input", hint="name one file")
    path = named if file is None else file
    if from_bd is not None and path is not None:
        raise Refusal("cannot specify both a file and --from-bd", hint="it makes its own export")
    if from_bd is None and path is None and _is_redirected():
        raise Refusal(
            "standard input is redirected, but no file was named",
            hint="`bd import -` reads it; `bd import .beads/issues.jsonl` reads the usual file",
        )
    how = {"dry_run": dry_run, "dedup": dedup, "allow_stale": allow_stale}
    if from_bd is None:
        report = import_file(app.workspace, sys.stdin.buffer if path == "-" else path, **how)
    else:
        contents = read_original(app.workspace, from_bd)
        report = import_contents(app.workspace, contents, from_bd, **how)
    if app.output.is_json:
        app.output.json(to_builtins(report))
    elif not app.flags.get("quiet"):
        app.output.note(*summary_lines(report))


def _is_redirected() -> bool:
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (OSError, ValueError, AttributeError):
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISREG(mode)
