"""`bd setup`."""

import os
import sys

import click

from beadlog.cli import parsing, warm
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.cli.render import terminal
from beadlog.eventstore.errors import Refusal
from beadlog.projections.integrations.editors import (
    EDITORS,
    LAST_STEPS,
    FileEdit,
    apply_edits,
    plan_setup,
)
from beadlog.projections.integrations.guidance import INSTRUCTIONS
from beadlog.projections.project.checkouts import find_checkout


@parsing.command("setup")
@click.argument("editor", required=False)
@click.option("--list", "wants_list", is_flag=True, help="List the editors.")
@click.option("--check", is_flag=True, help="Exit 1 unless it is set up.")
@click.option("--remove", is_flag=True, help="Take the setup out again.")
@click.option("--print", "wants_text", is_flag=True, help="Print the text for agents.")
@click.option("--global", "is_global", is_flag=True, help="Install the hooks for every project.")
@click.option("--project", is_flag=True, expose_value=False, hidden=True)
@click.option("--stealth", is_flag=True, help="Have Claude's hook ask for no git operations.")
@needs("own_clone")
def command(
    app: App,
    editor: str | None,
    *,
    wants_list: bool,
    check: bool,
    remove: bool,
    wants_text: bool,
    is_global: bool,
    stealth: bool,
) -> None:
    """Set Claude Code, Codex, Cursor or another agent up to use bd."""
    if wants_text:
        app.output.text(INSTRUCTIONS.rstrip())
        return
    if editor is None and (check or remove):
        raise Refusal("name the editor", hint="`bd setup --list` shows them")
    if editor is None or wants_list:
        app.output.answer(EDITORS, *terminal.aligned(list(EDITORS.items())))
        return
    edits = plan_setup(
        editor.lower(),
        os.path.expanduser("~") if is_global else _project_root(app),
        is_global=is_global,
        stealth=stealth,
        remove=remove and not check,
    )
    if check:
        _check(app, editor, edits)
        return
    app.refuse_if_read_only()
    apply_edits(edits)
    changed = [edit.path for edit in edits if edit.is_needed]
    outcome = "removed" if remove else "installed"
    if changed and not remove and (last_step := LAST_STEPS.get(editor.lower())):
        app.output.note(last_step)
    is_told = changed and not (remove or app.output.is_json or app.flags.get("quiet"))
    if is_told and sys.platform == "linux" and not warm.is_wanted():
        app.output.note("`bd warm on` makes an agent's calls quicker, with a resident process.")
    app.output.result(
        {"recipe": editor, "status": outcome, "changed": changed},
        f"{'✓' if changed else '○'} {editor} integration {outcome}"
        + ("" if changed else " (nothing to change)"),
        *(f"  {path}" for path in changed),
    )


def _check(app: App, editor: str, edits: list[FileEdit]) -> None:
    if behind := [edit.path for edit in edits if edit.is_needed]:
        raise Refusal(
            f"{editor} integration is missing or outdated in {', '.join(behind)}",
            hint=f"run `bd setup {editor}`",
        )
    app.output.result(
        {"recipe": editor, "status": "installed"}, f"✓ {editor} integration installed"
    )


def _project_root(app: App) -> str:
    start = os.path.realpath(app.directory)
    checkout = find_checkout(start)
    return checkout.root if checkout and not os.path.isdir(f"{start}/.beads") else start
