"""For clients that work only with bd on Dolt, a config key makes the workspace say that it is."""

import os
from contextlib import suppress
from typing import Any

from msgspec import json

from beadlog.projections.project import layout
from beadlog.projections.project.textfiles import rewrite_text

REPORT_AS_KEY = "dolt.report-as"
"""Its value is the version of bd to report."""
DOLT = "dolt"


def dolt_identity(folder: str) -> dict[str, str]:
    """The names by which such a client knows the project, as far as metadata.json has them."""
    metadata = layout.read_metadata(folder, ("metadata.json",))
    found = {
        "database": metadata.get("dolt_server_database") or metadata.get("dolt_database"),
        "project_id": metadata.get("project_id"),
    }
    return {name: str(value) for name, value in found.items() if value}


def put_on(folder: str, project_id: str) -> None:
    """The truth moves to the file that beadlog reads first. The original bd's file stays intact."""
    if ours := _our_metadata(folder):
        ours.setdefault("project_id", project_id)
        _write(folder, layout.MOVED_OVER, ours)
        names = dict.fromkeys(("dolt_database", "dolt_server_database"), layout.LOG)
        _write(folder, "metadata.json", ours | {"backend": DOLT} | names)


def take_off(folder: str) -> None:
    if ours := _our_metadata(folder):
        _write(folder, "metadata.json", ours)
        with suppress(FileNotFoundError):
            os.remove(os.path.join(folder, layout.MOVED_OVER))


def _our_metadata(folder: str) -> dict[str, Any]:
    is_ours = layout.read_metadata(folder, ("metadata.json",)).get("database") == layout.LOG
    return layout.read_metadata(folder) | {"backend": layout.BACKEND} if is_ours else {}


def _write(folder: str, name: str, metadata: dict[str, Any]) -> None:
    rewrite_text(os.path.join(folder, name), json.format(json.encode(metadata)).decode() + "\n")
