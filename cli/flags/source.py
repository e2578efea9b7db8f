"""What `--from` refuses, before the source is asked."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from beadlog.eventstore.errors import Refusal

ABOUT_THIS_CLONE = frozenset(
    {"backup", "bootstrap", "context", "dolt", "federation", "init", "migrate", "ping", "repo"}
    | {"codex-hook", "cursor-hook", "hook", "hooks", "server", "setup", "sync", "where", "worktree"}
    | {"cook", "formula", "info", "roster"}
)
"""Their subject is a clone's own files, remotes or server, which a source does not carry."""

_WRITING = frozenset(
    {"assign", "batch", "close", "comment", "create", "defer", "delete", "duplicate", "edit"}
    | {"forget", "heartbeat", "import", "link", "note", "priority", "promote", "purge", "q"}
    | {"reclaim", "redact", "remember", "rename", "rename-prefix", "reopen", "set-state", "ship"}
    | {"supersede", "tag", "unclaim", "undefer", "update"}
    | {"bookbag accept", "bookbag import", "bookbag reject", "bookbag submit", "bookbag verdict"}
    | {"bundle apply", "comments add", "comments delete", "comments edit", "conflicts resolve"}
    | {"config set", "config set-many", "config unset", "epic close-eligible", "swarm create"}
    | {"dep add", "dep blocks", "dep relate", "dep remove", "dep unrelate"}
    | {"gate add-waiter", "gate check", "gate create", "gate resolve"}
    | {"human dismiss", "human respond", "kv clear", "kv set", "todo add", "todo done"}
    | {"label add", "label propagate", "label remove"}
    | {"merge-slot acquire", "merge-slot create", "merge-slot release"}
    | {"mol bond", "mol burn", "mol distill", "mol pour", "mol squash"}
    | {"mol wisp create", "mol wisp gc"}
)
"""One that is missing here is refused all the same, when it comes to write."""

_WRITING_WITH = {"ready": "claim", "duplicates": "auto_merge"}
_OUTPUT_FILES = {"anchor": "path", "bundle create": "file", "export": "output", "report": "path"}


def refuse_unless_reading(command: str, given: Mapping[str, Any], source: str, start: str) -> None:
    """`given` has the command's parameters, and a source's path starts at `start`."""
    if command.partition(" ")[0] in ABOUT_THIS_CLONE:
        raise Refusal(
            f"`bd {command}` is about this clone, and --from only reads a source's history",
            hint="leave out --from",
        )
    writes = command in _WRITING or given.get(_WRITING_WITH.get(command, ""))
    if writes and not given.get("dry_run"):
        raise not_writable(command)
    if command == "bookbag export" and not given["folder"]:
        raise Refusal(
            "with --from, `bd bookbag export` needs a folder",
            hint="name one, so that the source's records do not mix with your own",
        )
    if output := given.get(_OUTPUT_FILES.get(command, "")):
        _refuse_to_overwrite(os.path.join(start, os.path.expanduser(source)), output, start)


def not_writable(command: str) -> Refusal:
    return Refusal(
        f"`bd {command}` writes, and --from only reads",
        hint="nothing was changed; leave out --from to write in a workspace",
        code="read_only",
    )


def _refuse_to_overwrite(bundle: str, output: str, start: str) -> None:
    for path in (output, os.path.join(start, output)):
        with suppress(OSError):
            if os.path.samefile(path, bundle):
                raise Refusal(f"cannot write {output}: it is the source", hint="name another file")
