"""The text of `--help`, and what to say of a command that does not exist."""

from collections.abc import Sequence
from difflib import get_close_matches

import click

from beadlog.cli.help.examples import EXAMPLES

TASKS = {
    "Start": "init quickstart onboard prime setup bootstrap",
    "Find work": "ready blocked list show search query children count status stale todo human",
    "Create and change": "create q update edit assign priority label tag note comment comments "
    "set-state state defer undefer batch",
    "Claim and finish": "heartbeat unclaim reclaim close reopen duplicate supersede delete",
    "Dependencies": "dep link epic graph",
    "Workflows": "formula cook mol gate swarm merge-slot promote purge",
    "Judge work": "bookbag roster",
    "Remember": "remember recall memories forget kv",
    "Share": "sync conflicts bundle dolt backup export import serve server federation repo ship",
    "History and proof": "log history blame diff events closes verify anchor redact report",
    "Tidy up": "lint duplicates find-duplicates orphans rename rename-prefix repair-deps prune",
    "This workspace": "config where info context ping doctor hooks migrate types statuses schema "
    "worktree warm completion version help",
}
GLOBAL_FLAGS = (
    ("--json", "Print JSON."),
    ("--fields A,B", "Print JSON, with only these fields of each issue."),
    ("--actor NAME", "Act under this name."),
    ("-C, --directory DIR", "Find the workspace as if started there."),
    ("--db PATH", "Use this .beads folder."),
    ("--at POINT", "Answer as of a time, an event's hash or HEAD~N."),
    ("--roster FILE", "Trust this roster, not the project's own."),
    ("--from SOURCE", "Answer from a bundle, a git URL, a remote or a PostgreSQL URL."),
    ("--readonly", "Refuse every write."),
    ("-q, --quiet", "Print less."),
    ("--no-color", "Print no colour."),
)
_SHORT_HELP_LENGTH = 120


def commands_by_task(root: click.Group, context: click.Context) -> dict[str, list[str]]:
    """Each visible command once; those that no task names come last."""
    commands = {name: root.get_command(context, name) for name in root.list_commands(context)}
    visible = [name for name, command in commands.items() if command and not command.hidden]
    grouped = {task: [n for n in names.split() if n in visible] for task, names in TASKS.items()}
    placed = {name for names in grouped.values() for name in names}
    grouped["More"] = [name for name in visible if name not in placed]
    return {task: names for task, names in grouped.items() if names}


def write_commands(
    root: click.Group, context: click.Context, formatter: click.HelpFormatter
) -> None:
    grouped = commands_by_task(root, context)
    widest = max(len(name) for names in grouped.values() for name in names)
    for task, names in grouped.items():
        commands = ((name, root.get_command(context, name)) for name in names)
        rows = [
            (n.ljust(widest), c.get_short_help_str(_SHORT_HELP_LENGTH)) for n, c in commands if c
        ]
        with formatter.section(task):
            formatter.write_dl(rows)


def write_closing(context: click.Context, formatter: click.HelpFormatter) -> None:
    if examples := EXAMPLES.get(context.command_path.partition(" ")[2]):
        with formatter.section("Examples"):
            formatter.write("".join(f"  {line}\n" for line in examples))
    if context.parent is None:
        with formatter.section("Global flags, before or after the command"):
            formatter.write_dl(GLOBAL_FLAGS)
    else:
        formatter.write_paragraph()
        formatter.write_text("Global flags such as --json and --actor work too; see `bd --help`.")


def unknown_command(context: click.Context, name: str, known: Sequence[str]) -> click.UsageError:
    close = get_close_matches(name.lower(), known, n=3, cutoff=0.65)
    close = close or [each for each in known if len(name) > 1 and each.startswith(name)][:3]
    guess = f" (did you mean {' or '.join(close)}?)" if close else ""
    return click.UsageError(
        f'unknown command "{name}" for "{context.command_path}"{guess}', context
    )
