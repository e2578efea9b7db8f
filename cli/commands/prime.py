"""`bd prime`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.shared import agent_sessions
from beadlog.projections.integrations.prime import prime_text


@parsing.command("prime")
@click.option("--full", is_flag=True, help="The whole text, not only 9,000 characters of it.")
@click.option("--mcp", is_flag=True, help="A short text, for agents that have the MCP tools.")
@click.option("--stealth", is_flag=True, help="Ask for no git operations.")
@click.option("--memories-only", is_flag=True, help="Only the memories, and all of them.")
@click.option("--no-memories", is_flag=True, help="Leave the memories out.")
@click.option("--max-memories", type=click.IntRange(0), help="At most this many; 0 for all.")
@click.option(
    "--max-memory-chars", type=click.IntRange(0), help="At most this many bytes of them; 0 for all."
)
@click.option("--export", is_flag=True, help="The standard text, without your work or a PRIME.md.")
@click.option("--hook-json", is_flag=True, help="Wrap it as the answer of a SessionStart hook.")
def command(
    app: App,
    *,
    full: bool,
    mcp: bool,
    stealth: bool,
    memories_only: bool,
    no_memories: bool,
    max_memories: int | None,
    max_memory_chars: int | None,
    export: bool,
    hook_json: bool,
) -> None:
    """Start an agent's session: print its own work, guidance and memories."""
    text = ""
    if workspace := agent_sessions.workspace_if_any(app):
        text = prime_text(
            workspace,
            brief=mcp and not full,
            stealth=stealth,
            memories_only=memories_only,
            use_override=not export,
            tracker=app.tracker if app.flags.get("at") else None,
            full=full or export,
            with_work=not export,
            with_memories=not no_memories,
            max_memories=max_memories,
            max_memory_chars=max_memory_chars,
        )
    if hook_json:
        app.output.json_line(agent_sessions.hook_output("SessionStart", text))
    elif text:
        app.output.text(text.removesuffix("\n"))
