"""`bd prime`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.shared import agent_sessions
from beadlog.projections.integrations.prime import prime_text


@parsing.command("prime")
@click.option("--full", is_flag=True, help="The whole text, which is the default.")
@click.option("--mcp", is_flag=True, help="A short text, for agents that have the MCP tools.")
@click.option("--stealth", is_flag=True, help="Ask for no git operations.")
@click.option("--memories-only", is_flag=True, help="Only the memories.")
@click.option("--export", is_flag=True, help="The standard text, even if there is a PRIME.md.")
@click.option("--hook-json", is_flag=True, help="Wrap it as the answer of a SessionStart hook.")
def command(
    app: App,
    *,
    full: bool,
    mcp: bool,
    stealth: bool,
    memories_only: bool,
    export: bool,
    hook_json: bool,
) -> None:
    """Print guidance and memories for an agent's session."""
    text = ""
    if workspace := agent_sessions.workspace_if_any(app):
        text = prime_text(
            workspace,
            brief=mcp and not full,
            stealth=stealth,
            memories_only=memories_only,
            use_override=not export,
            tracker=app.tracker if app.flags.get("at") else None,
        )
    if hook_json:
        app.output.json_line(agent_sessions.hook_output("SessionStart", text))
    elif text:
        app.output.text(text.removesuffix("\n"))
