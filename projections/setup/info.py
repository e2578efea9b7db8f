"""Facts about a workspace, in the shapes of `where`, `info`, `context` and `migrate --inspect`."""

import os
from itertools import islice
from typing import Any

from beadlog.eventstore.release import BD_VERSION, FORMAT_VERSION
from beadlog.projections.project import layout
from beadlog.projections.project.checkouts import find_checkout
from beadlog.projections.project.discovery import NotMovedOver
from beadlog.projections.setup.config import project_id, shared_config
from beadlog.projections.setup.dolt_guise import DOLT, REPORT_AS_KEY, dolt_identity
from beadlog.projections.stores import SERVER_KEY
from beadlog.projections.streams import SYNCED_STREAMS
from beadlog.projections.tracker.fold.state import FOLD_VERSION
from beadlog.projections.tracker.service import Tracker
from beadlog.projections.workspace import Workspace

_SAMPLE_IDS = 3


def whereabouts(workspace: Workspace) -> dict[str, str]:
    location = workspace.location
    found = {
        "path": location.beads_dir,
        "redirected_from": location.redirected_from,
        "tracked_files": location.tracked_dir,
        "prefix": workspace.tracker.read(lambda board: board.prefix),
        "database_path": _log_folder(workspace),
    }
    return {name: value for name, value in found.items() if value}


def info(workspace: Workspace, tracker: Tracker | None = None) -> dict[str, Any]:
    tracker = tracker or workspace.tracker
    return {
        "database_path": _log_folder(workspace),
        "mode": "direct",
        "issue_count": tracker.read(lambda board: board.size()),
        "config": shared_config(tracker),
    }


def schema(workspace: Workspace) -> dict[str, Any]:
    """The streams stand where bd lists its tables."""
    samples = workspace.tracker.read(
        lambda board: [
            key.decode() for key in islice(board.state.indexes.ids.keys(b""), _SAMPLE_IDS)
        ]
    )
    config = shared_config(workspace.tracker)
    return {
        "tables": sorted({*SYNCED_STREAMS, *workspace.tracker_store.streams}),
        "schema_version": str(FORMAT_VERSION),
        "fold_version": FOLD_VERSION,
        "config": config,
        "sample_issue_ids": samples,
        "detected_prefix": config["issue_prefix"],
    }


def context(workspace: Workspace) -> dict[str, Any]:
    location = workspace.location
    here = find_checkout(location.start)
    metadata = layout.read_metadata(location.files_dir)
    checkout = workspace.checkout
    found = {
        "beads_dir": location.beads_dir,
        "repo_root": checkout.root if checkout else os.path.dirname(location.files_dir),
        "is_redirected": location.redirected_from is not None,
        "is_worktree": here is not None and here.is_linked,
        "backend": layout.BACKEND,
        "dolt_mode": "server" if workspace.config.get(SERVER_KEY) else "embedded",
        "database": layout.LOG,
    }
    found |= {name: str(metadata[name]) for name in ("project_id",) if name in metadata}
    if version := workspace.config.get(REPORT_AS_KEY):
        found |= {"backend": DOLT, **dolt_identity(location.files_dir)}
    return found | {"bd_version": version or BD_VERSION}


def served_context(workspace: Workspace) -> dict[str, Any]:
    """As the handshake of `bd serve` gives it. bd serves only from a Dolt server."""
    found = context(workspace) | {"project_id": project_id(workspace)}
    return found | {"dolt_mode": "server"} if found["backend"] == DOLT else found


def migration_report(workspace: Workspace) -> dict[str, Any]:
    """Every release reads every older log, so the one migration is the move from bd."""
    location = workspace.location
    pending = [NotMovedOver(location.files_dir)] if location.awaits_moving_over else []
    state = info(workspace)
    return {
        "registered_migrations": [
            {"name": "move-over-from-bd", "description": step.hint} for step in pending
        ],
        "current_state": {
            "schema_version": str(FORMAT_VERSION),
            "issue_count": state["issue_count"],
            "config": state["config"],
            "db_exists": location.has_log,
        },
        "warnings": [step.message for step in pending],
    }


def _log_folder(workspace: Workspace) -> str:
    return os.path.join(workspace.beads_dir, layout.LOG)
