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
def command(app: App, **flags: bool) -> None:
    """Print guidance and memories for an agent's session."""
    text = ""
    if workspace := agent_sessions.workspace_if_any(app):
        text = prime_text(
            workspace,
            brief=flags["mcp"] and not flags["full"],
            stealth=flags["stealth"],
            memories_only=flags["memories_only"],
            use_override=not flags["export"],
            tracker=app.tracker if app.flags.get("at") else None,
        )
    if flags["hook_json"]:
        app.output.json_line(agent_sessions.hook_output("SessionStart", text))
    elif text:
        app.output.text(text.removesuffix("\n"))
