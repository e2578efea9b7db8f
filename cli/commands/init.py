"""`bd init`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Unpack

import click
from msgspec import to_builtins

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.server import given_address, server_flags
from beadlog.cli.needs import needs
from beadlog.cli.render.import_summary import summary_lines
from beadlog.eventstore.errors import Refusal
from beadlog.projections.init import is_initialized
from beadlog.projections.integrations import editors, guidance
from beadlog.projections.project import discovery
from beadlog.projections.project.textfiles import read_text
from beadlog.projections.setup.config import set_config
from beadlog.projections.setup.planning import set_up_planning
from beadlog.sync.maintenance.init import Onboarding, hide_from_git, onboard

if TYPE_CHECKING:
    from beadlog.cli.flags.shapes import ServerFlags

    class InitFlags(ServerFlags):
        prefix: str | None
        remote: str | None
        role: str | None
        agents_file: str | None
        agents_profile: str | None
        agents_template: str | None
        backend: str | None
        from_bd: str | None
        from_jsonl: bool
        init_if_missing: bool
        again: bool
        setup_exclude: bool
        stealth: bool
        contributor: bool
        team: bool
        skip_agents: bool
        discard_remote: bool
        server: bool
        shared_server: bool


_IDLE: dict[str, Any] = {"expose_value": False, "hidden": True}


class _Init(parsing.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # In bd `--server` is a switch, so a URL after it is an argument, however it is joined on.
        split = (a.split("=", 1) if a.startswith("--server=") and "://" in a else [a] for a in args)
        return super().parse_args(ctx, [word for words in split for word in words])


@click.command("init", cls=_Init)
@click.option("-p", "--prefix", help="What ids start with. The default is the folder's name.")
@click.option("--remote", metavar="URL", help="Fetch from here, and sync with it from now on.")
@click.option("--from-jsonl", is_flag=True, help="Import .beads/issues.jsonl, which must exist.")
@click.option("--from-bd", metavar="PATH", help="Move over by asking this original bd for all.")
@click.option("--init-if-missing", is_flag=True, help="Succeed if there is a workspace already.")
@click.option("--reinit-local", "--force", "again", is_flag=True, help="Set up again; keeps all.")
@click.option("--setup-exclude", is_flag=True, help="Keep .beads out of this clone's commits.")
@click.option("--stealth", is_flag=True, help="The same, and tell agents not to sync.")
@click.option("--role", type=click.Choice(["maintainer", "contributor"]), help="Set beads.role.")
@click.option("--contributor", is_flag=True, help="That role, with new issues kept apart.")
@click.option("--team", is_flag=True, help="The same as --role maintainer.")
@click.option("--agents-file", help="Add instructions for agents to this file (AGENTS.md).")
@click.option("--agents-profile", type=click.Choice(["minimal", "full"]), help="How much to add.")
@click.option("--agents-template", metavar="FILE", help="Add this file's text instead.")
@click.option("--skip-agents", is_flag=True, help="Add none, which is the default.")
@click.option("--non-interactive", "--skip-hooks", "--skip-merge-driver", is_flag=True, **_IDLE)
@click.option("--destroy-token", **_IDLE)
@click.option(
    "--backend", type=click.Choice(["beadlog", "dolt", "sqlite", "postgres"]), hidden=True
)
@click.option("--discard-remote", is_flag=True, hidden=True)
@click.option(
    "--server", is_flag=True, help="Write through PostgreSQL, at URL or as the flags say."
)
@click.option("--shared-server", "--external", "shared_server", is_flag=True, hidden=True)
@server_flags
@click.argument("url", default="")
@needs("own_clone")
@click.pass_obj
def command(app: App, /, url: str, **flags: Unpack[InitFlags]) -> None:
    """Create a workspace, with the issues of the remote or of bd's export."""
    _refuse_what_is_not_offered(flags)
    role = _role(flags)
    location = discovery.plan_location(
        app.directory, os.environ, app.flags.get("db"), app.output.warn
    )
    workspace = app.open(location)
    if flags["init_if_missing"] and is_initialized(workspace):
        record = {"path": workspace.beads_dir, "already_initialized": True}
        app.output.result(record, f"This workspace is already initialized: {workspace.beads_dir}")
        return
    instructions = _instructions(app, flags)
    address = None
    if _wants_server(flags):
        database = flags["prefix"] or workspace.default_prefix
        address = given_address(app, url, flags, database)
    elif url:
        raise Refusal("init takes a URL only after --server", hint="see `bd init --help`")
    done = onboard(
        workspace,
        prefix=flags["prefix"],
        remote=flags["remote"],
        from_jsonl=flags["from_jsonl"],
        again=flags["again"],
        server=address,
        from_bd=flags["from_bd"],
    )
    is_hidden = flags["stealth"] or flags["setup_exclude"]
    if is_hidden:
        hide_from_git(workspace, stealth=flags["stealth"])
    if role and workspace.checkout:
        set_config(workspace, {"beads.role": role})
    if flags["contributor"]:
        app.output.note(f"New issues go to {set_up_planning(workspace)}, not into this project.")
    editors.apply_edits(instructions)
    record = {"path": workspace.beads_dir, "prefix": done.prefix, "issue_count": done.issue_count}
    imported = {"imported": to_builtins(done.imported)} if done.imported else {}
    app.output.result(record | imported, *_lines(app, done))


def _refuse_what_is_not_offered(flags: InitFlags) -> None:
    if flags["discard_remote"]:
        raise Refusal(
            "--discard-remote is not offered by beadlog: a remote's history is never overwritten",
            hint="to start afresh, name an empty remote with --remote",
        )


def _wants_server(flags: InitFlags) -> bool:
    is_placed = any((flags["server_host"], flags["server_port"], flags["server_user"]))
    return flags["server"] or flags["shared_server"] or flags["backend"] == "postgres" or is_placed


def _role(flags: InitFlags) -> str | None:
    implied = {"contributor": flags["contributor"], "maintainer": flags["team"]}
    roles = {name for name, is_implied in implied.items() if is_implied or name == flags["role"]}
    if len(roles) > 1:
        raise Refusal(
            "a clone cannot be both contributor and maintainer",
            hint="give one of --role, --contributor and --team",
        )
    return next(iter(roles), None)


def _instructions(app: App, flags: InitFlags) -> list[editors.FileEdit]:
    name, profile = flags["agents_file"], flags["agents_profile"]
    template = flags["agents_template"]
    if flags["skip_agents"] or not (name or profile or template):
        return []
    body = guidance.POINTER if profile == "minimal" else guidance.INSTRUCTIONS
    if template:
        body = read_text(template).rstrip("\n") + "\n"
    return [editors.plan_instructions(os.path.join(app.directory, name or "AGENTS.md"), body)]


def _lines(app: App, done: Onboarding) -> Iterator[str]:
    yield f"{app.output.paint('✓', 'green')} bd initialized successfully!"
    yield f"  Issue prefix: {done.prefix}"
    if done.fetched_from:
        yield f"  Fetched from {done.fetched_from}"
    if done.imported:
        yield from (f"  {line}" for line in summary_lines(done.imported))
    if done.issue_count:
        yield f"  Issues: {done.issue_count}"
    if done.moved_over:
        yield "  bd's own files are intact. Next: `bd doctor`, then `bd sync` to share the issues."
    elif not done.issue_count:
        yield "  Nothing was committed to git. `bd quickstart` shows what to do next."
