"""What `--from` refuses."""

from beadlog.eventstore.errors import Refusal

ABOUT_THIS_CLONE = frozenset(
    {"backup", "bootstrap", "context", "dolt", "federation", "init", "migrate", "ping", "repo"}
    | {"codex-hook", "cursor-hook", "hook", "hooks", "server", "setup", "sync", "where"}
    | {"cook", "formula", "info", "roster"}
)
"""Their subject is a clone's own files, remotes or server, which a source does not carry."""


def refuse_if_about_this_clone(command: str) -> None:
    if command.partition(" ")[0] in ABOUT_THIS_CLONE:
        raise Refusal(
            f"`bd {command}` is about this clone, and --from only reads a source's history",
            hint="leave out --from",
        )


def not_writable(command: str) -> Refusal:
    return Refusal(
        f"`bd {command}` writes, and --from only reads",
        hint="nothing was changed; leave out --from to write in a workspace",
        code="read_only",
    )
