"""The statuses, issue types and dependency types that bd builds in."""

TRACKER = "tracker"
LOCAL = "local"
"""The stream that never syncs: wisps, edges that touch them, and leases."""

OPEN = "open"
IN_PROGRESS = "in_progress"
DEFERRED = "deferred"
PINNED = "pinned"
CLOSED = "closed"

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
    *("task", "bug", "feature", "chore", "epic"),
    *("decision", "spike", "story", "milestone"),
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
    *(PARENT_CHILD, "related", "relates-to", "discovered-from", "replies-to", "duplicates"),
    *("supersedes", "tracks", "until", "caused-by", "validates", "authored-by", "assigned-to"),
    *("approved-by", "attests", "delegated-from"),
)
EXTERNAL = "external:"


def canonical_type(name: str) -> str:
    lower = name.strip().lower()
    return TYPE_ALIASES.get(lower, lower if lower in CORE_TYPES or lower in SYSTEM_TYPES else name)
