"""The statuses, issue types and dependency types that bd builds in, and how they are spelt."""

from collections.abc import Mapping
from typing import Any

from beadlog.eventstore.errors import Refusal

OPEN = "open"
IN_PROGRESS = "in_progress"
DEFERRED = "deferred"
PINNED = "pinned"
CLOSED = "closed"
MERGE_SLOT_LABEL = "gt:slot"

CONFIRM_KEY = "claim.confirm"
NEEDS_CONFIRMATION = "needs_confirmation"
"""The code of the refusal of a write that has to go through the remote."""

STATUS_CATEGORIES = {
    OPEN: "active",
    IN_PROGRESS: "wip",
    "blocked": "wip",
    DEFERRED: "frozen",
    CLOSED: "done",
    PINNED: "frozen",
    "hooked": "wip",
}

CORE_TYPES = (
    "task",
    "bug",
    "feature",
    "chore",
    "epic",
    "decision",
    "spike",
    "story",
    "milestone",
)
SYSTEM_TYPES = ("message", "molecule", "gate", "event")
INFRA_TYPES = frozenset({"agent", "role", "message", "rig"})
UNLISTED_TYPES = INFRA_TYPES | {"gate"}
UNREADY_TYPES = UNLISTED_TYPES | {"merge-request", "molecule"}
MOL_TYPES = ("swarm", "patrol", "work")
WISP_TYPES = ("heartbeat", "ping", "patrol", "gc_report", "recovery", "error", "escalation")
TYPE_ALIASES = {
    "feat": "feature",
    "enhancement": "feature",
    "dec": "decision",
    "adr": "decision",
    "investigation": "spike",
    "timebox": "spike",
    "user-story": "story",
    "user_story": "story",
    "ms": "milestone",
    "mr": "merge-request",
    "mol": "molecule",
}

BLOCKS = "blocks"
CONDITIONAL_BLOCKS = "conditional-blocks"
WAITS_FOR = "waits-for"
PARENT_CHILD = "parent-child"
HARD_BLOCKERS = (BLOCKS, CONDITIONAL_BLOCKS)
BLOCKING_TYPES = (*HARD_BLOCKERS, WAITS_FOR)
ORDERING_TYPES = (*HARD_BLOCKERS, PARENT_CHILD)
"""Edges that may not form a cycle."""
EDGE_TYPES = (
    *BLOCKING_TYPES,
    PARENT_CHILD,
    "related",
    "relates-to",
    "discovered-from",
    "replies-to",
    "duplicates",
    "supersedes",
    "tracks",
    "until",
    "caused-by",
    "validates",
    "authored-by",
    "assigned-to",
    "approved-by",
    "attests",
    "delegated-from",
)
EXTERNAL = "external:"


def canonical_type(name: str) -> str:
    lower = name.strip().lower()
    return TYPE_ALIASES.get(lower, lower if lower in CORE_TYPES or lower in SYSTEM_TYPES else name)


def checked_priority(value: object) -> int:
    spelling = str(value).strip().upper().removeprefix("P")
    if spelling not in ("0", "1", "2", "3", "4"):
        raise Refusal(
            f'invalid priority "{value}" (expected 0-4 or P0-P4, not words like high/medium/low)',
            hint="0 is the most urgent",
        )
    return int(spelling)


def check_kinds(fields: Mapping[str, Any]) -> None:
    """Not for every write: an import, and a copy of what it brought, may hold any kind."""
    for name, kinds in (("mol_type", MOL_TYPES), ("wisp_type", WISP_TYPES)):
        if (kind := fields.get(name)) and kind not in kinds:
            raise Refusal(
                f'invalid {name.replace("_", "-")} "{str(kind)[:40]}"',
                hint=f"use one of {', '.join(kinds)}",
            )


class Obstacle(Refusal):
    """A refusal that a program can act on: `code` says which it is, and `facts` the details."""

    def __init__(self, code: str, message: str, *, hint: str, **facts: object) -> None:
        super().__init__(message, hint=hint, code=code)
        self.facts = facts


def checked_metadata_key(key: str) -> str:
    """A key as flags may spell it. JSON may hold any."""
    if not (key.isascii() and key[:1] != "." and key.replace(".", "_").isidentifier()):
        raise Refusal(
            f"invalid metadata key {key[:80]!r}",
            hint="a key has letters, digits, `_` and `.`, and starts with a letter or `_`",
        )
    return key


def is_same_actor(first: str, second: str) -> bool:
    return first == second or normal_name(first) == normal_name(second)


def normal_name(name: str) -> str:
    """Names are compared as bd does: `--` reads as `/`, and `.`, `_` and `-` are alike."""
    import re

    return re.sub(r"[._-]+", lambda run: "/" if run[0] == "--" else "_", name)
