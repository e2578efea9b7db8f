"""`bd cursor-hook`, which the hooks of `bd setup cursor` call."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.cli.shared.agent_sessions import AgentSession


@parsing.command("cursor-hook", hidden=True)
@click.argument("event", type=click.Choice(["sessionStart", "preCompact", "postToolUse"]))
@needs("own_clone")
def command(app: App, event: str) -> None:
    """Give Cursor the text of `bd prime` at the start, and again after compaction."""
    session, context = AgentSession(app), ""
    if event == "preCompact":
        session.note_compaction()
    elif session.take_compaction() or event == "sessionStart":
        context = session.context()
    app.output.json_line({"additional_context": context} if context else {})
