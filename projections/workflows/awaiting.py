"""Finding the bead that a gate waits for, here or in another repository."""

import os

from beadlog.projections import discovery, jsontext
from beadlog.projections.textfiles import read_text
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.model import Bead
from beadlog.projections.workspace import Workspace


def find_awaited(workspace: Workspace, await_id: str) -> Bead | None:
    """`await_id` is a full `ID` or `RIG:ID`. The bead may be a deleted one."""
    issue_id = await_id.rpartition(":")[2]

    def find(board: Board) -> Bead | None:
        return board.by_id(issue_id) or next(iter(board.formerly(issue_id)), None)

    if (bead := workspace.tracker.read(find)) or not (folder := _route(workspace, issue_id)):
        return bead
    beads_dir = os.path.join(folder, discovery.FOLDER)
    with Workspace.open(folder, read_only=True, database=beads_dir) as other:
        return other.tracker.read(find)


def _route(workspace: Workspace, issue_id: str) -> str | None:
    """The folder that `routes.jsonl` gives for the id's prefix."""
    path = os.path.join(workspace.location.files_dir, "routes.jsonl")
    prefix = issue_id.partition("-")[0] + "-"
    for line in read_text(path).splitlines() if os.path.isfile(path) else ():
        route = jsontext.load(line)
        if isinstance(route, dict) and route.get("prefix") == prefix and "path" in route:
            return os.path.join(os.path.dirname(workspace.location.files_dir), str(route["path"]))
    return None
