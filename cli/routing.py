"""Sends a command to another repository: by --repo, by the routing keys, or by the ids it names."""

import os
from collections.abc import Mapping
from typing import Any

from beadlog.eventstore.errors import Refusal
from beadlog.projections import repositories
from beadlog.projections.project.discovery import Location
from beadlog.projections.workspace import Workspace

_FOLLOW_THE_KEYS = ("create", "new", "q", "list", "ready")
_ID_ARGUMENTS = (
    *("ids", "issue_ids", "issue_id", "gate_id", "old_id", "epic", "blocked", "blocks", "first"),
    *("parent", "mol"),
)


def destination(here: Workspace, command: str, given: Mapping[str, Any]) -> Location | None:
    if command in ("create", "new") and (path := given.get("repo")):
        start = here.location.start
        return repositories.locate_other(
            here, path if path[0] == "~" else os.path.join(start, path)
        )
    if ids := _named_ids(command, given):
        homes = {repositories.home_of(here, each) for each in ids}
        if len({home.beads_dir if home else None for home in homes}) > 1:
            raise Refusal(
                "these issues are not all in one repository, and one command is one transaction",
                hint="name each repository's issues in a command of their own",
            )
        return homes.pop()
    if command in _FOLLOW_THE_KEYS and (path := repositories.routed_repository(here)):
        return repositories.locate_other(here, path)
    return None


def _named_ids(command: str, given: Mapping[str, Any]) -> list[str]:
    if command in ("label add", "label remove"):
        return list(given["words"][:-1])
    if command == "dep add":
        return list(given["ids"][:1])  # An edge belongs to its dependent, wherever it points.
    # A bookbag's beads need not be in any tracker.
    names = () if command.startswith("bookbag") else _ID_ARGUMENTS
    ids = next((given[name] for name in names if given.get(name)), ())
    return [ids] if isinstance(ids, str) else list(ids)
