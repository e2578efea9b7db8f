"""`bd edit`."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.render.issue_line import titled
from beadlog.eventstore.errors import Failure, Refusal
from beadlog.projections.project.textfiles import read_text
from beadlog.projections.tracker.people import replace_text


@parsing.command("edit")
@click.argument("issue_id", type=ISSUE)
@click.option("--title", is_flag=True, help="Edit the title.")
@click.option("--description", is_flag=True, help="Edit the description (the default).")
@click.option("--design", is_flag=True, help="Edit the design.")
@click.option("--notes", is_flag=True, help="Edit the notes.")
@click.option("--acceptance", "acceptance_criteria", is_flag=True, help="Edit the criteria.")
@needs("writing")
def command(
    app: App,
    issue_id: str,
    *,
    title: bool,
    description: bool,
    design: bool,
    notes: bool,
    acceptance_criteria: bool,
) -> None:
    """Edit one of an issue's texts in $EDITOR."""
    chosen = {
        "title": title,
        "description": description,
        "design": design,
        "notes": notes,
        "acceptance_criteria": acceptance_criteria,
    }
    field, *others = [name for name, is_chosen in chosen.items() if is_chosen] or ["description"]
    if others:
        raise Refusal("cannot edit more than one field at a time", hint="give one of the flags")
    app.refuse_if_read_only()
    issue = app.tracker.show(issue_id)
    before = str(issue.get(field, ""))
    descriptor, draft = tempfile.mkstemp(prefix=f"bd-edit-{field}-", suffix=".md")
    with open(descriptor, "wb") as file:
        file.write(before.encode())
    try:
        _run_editor(draft)
        after = read_text(draft).rstrip("\n")  # Editors end the last line.
        is_changed = after != before.replace("\r\n", "\n").rstrip("\n")
        if is_changed:
            issue = replace_text(app.tracker, issue["id"], field, before, after)
    except Failure as failure:
        failure.hint += f"; the text is kept in {draft}"
        raise
    os.remove(draft)
    done = f"✓ Updated {field} for issue: {titled(app, issue)}"
    app.output.result(issue, done if is_changed else "No changes made")


def _run_editor(path: str) -> None:
    usual = filter(shutil.which, ("editor", "vim", "vi", "nano", "notepad"))
    editor = os.environ.get("EDITOR") or os.environ.get("VISUAL") or next(usual, "")
    hint = "set EDITOR, or use `bd update`"
    if not editor.strip():
        raise Refusal("no editor found", hint=hint)
    try:
        code = subprocess.run(_command_line(editor, path), check=False).returncode
    except (OSError, ValueError) as error:
        raise Refusal(f"cannot run the editor {editor}: {error}", hint=hint) from None
    if code:
        raise Refusal(f"the editor exited with status {code}", hint="nothing was changed")


def _command_line(editor: str, path: str) -> list[str]:
    if os.path.isfile(editor):
        return [editor, path]
    if sys.platform == "win32":
        # There a backslash escapes nothing, and `code` is a .cmd file that only `which` finds.
        program, *rest = (word.strip('"') for word in shlex.split(editor, posix=False))
        return [shutil.which(program) or program, *rest, path]
    return [*shlex.split(editor), path]
