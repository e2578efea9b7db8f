"""The issue types and statuses that are valid here, and what each is for."""

from typing import Any

from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.vocabulary import CORE_TYPES, STATUS_CATEGORIES, SYSTEM_TYPES

_TYPES = {
    "task": "A piece of work (the default)",
    "bug": "Something that is broken",
    "feature": "A new capability",
    "chore": "Maintenance",
    "epic": "Large work, split into child issues",
    "decision": "A design choice and its reasons",
    "spike": "A time-boxed investigation",
    "story": "A need, told from the user's side",
    "milestone": "A point that a set of issues leads to",
    "message": "Mail between agents",
    "molecule": "The root of a workflow",
    "gate": "A wait for a timer, a person or a check",
    "event": "A record of a change of state",
}
_STATUSES = {
    "open": "Free to be worked on (the default)",
    "in_progress": "Being worked on",
    "blocked": "Marked by hand as unable to go on",
    "deferred": "Put off until later",
    "closed": "Finished",
    "pinned": "Kept for good, and never ready",
    "hooked": "Attached to an agent's hook",
}


def describe_types(board: Board) -> dict[str, Any]:
    """`core_types` and `system_types` with descriptions, and the names of any `custom_types`."""
    described: dict[str, Any] = {
        key: [{"name": name, "description": _TYPES[name]} for name in names]
        for key, names in (("core_types", CORE_TYPES), ("system_types", SYSTEM_TYPES))
    }
    custom = board.listed_setting("types.custom")
    return described | ({"custom_types": custom} if custom else {})


def describe_statuses(board: Board) -> dict[str, list[dict[str, str]]]:
    """`built_in_statuses` and any `custom_statuses`, each with its category."""
    built_in = [
        {"name": name, "category": category, "description": _STATUSES[name]}
        for name, category in STATUS_CATEGORIES.items()
    ]
    custom = [
        {"name": name, "category": category or "unspecified"}
        for name, category in board.statuses().items()
        if name not in STATUS_CATEGORIES
    ]
    return {"built_in_statuses": built_in} | ({"custom_statuses": custom} if custom else {})
