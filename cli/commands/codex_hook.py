"""`bd codex-hook`, which the hooks of `bd setup codex` call."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.cli.shared.agent_sessions import AgentSession, hook_output


@parsing.command("codex-hook", hidden=True)
@click.argument(
    "event", type=click.Choice(["SessionStart", "PreCompact", "PostCompact", "UserPromptSubmit"])
)
@needs("own_clone")
def command(app: App, event: str) -> None:
    """Give Codex the text of `bd prime` at the start, and again after compaction."""
    session, context = AgentSession(app), ""
    if event == "PostCompact":
        session.note_compaction()
    elif event != "PreCompact" and (session.take_compaction() or event == "SessionStart"):
        context = session.context()
    app.output.json_line(hook_output(event, context) if context else {})
