"""The files of a `.beads` folder, other than the logs themselves."""

import os
from contextlib import suppress
from typing import Any

from msgspec import json

from beadlog.eventstore.disk import read_file

LOG, CACHE = "log", "cache"
CHANGE_SIGNAL, LAST_TOUCHED = "last-change", "last-touched"
BACKEND = "beadlog"
UNTRACKED = (
    f"/{LOG}/",
    f"/{CACHE}/",
    f"/{CHANGE_SIGNAL}",
    f"/{LAST_TOUCHED}",
    "/config.local.yaml",
)

_CONFIG_TEMPLATE = """\
# Settings for every clone of this project; config.local.yaml overrides them on one clone.
# `bd config set KEY VALUE` knows where each key belongs.
#
# sync.remote: origin
# export.auto: true
"""


def read_metadata(beads_dir: str) -> dict[str, Any]:
    try:
        data = (read_file(os.path.join(beads_dir, "metadata.json")) or b"{}").lstrip(
            b"\xef\xbb\xbf"
        )
        return json.decode(data, type=dict[str, Any])
    except (ValueError, RecursionError):
        return {}


def write_tracked_files(beads_dir: str, prefix: str) -> None:
    """Write what is missing of the few files that git should track. bd's own are left intact."""
    os.makedirs(beads_dir, exist_ok=True)
    metadata = {"database": LOG, "backend": BACKEND, "issue_prefix": prefix}
    contents = {
        "metadata.json": json.format(json.encode(metadata)).decode() + "\n",
        "config.yaml": _CONFIG_TEMPLATE,
        ".gitignore": "\n".join(UNTRACKED) + "\n",
    }
    for name, content in contents.items():
        with suppress(FileExistsError), open(os.path.join(beads_dir, name), "xb") as file:
            file.write(content.encode())


def shield(folder: str) -> None:
    """Make a folder look like a nested repository, which `git clean -fdx` and `git stash` spare."""
    marker = os.path.join(folder, ".git")
    if not os.path.isdir(os.path.join(marker, "refs")):
        os.makedirs(os.path.join(marker, "objects"), exist_ok=True)
        with open(os.path.join(marker, "HEAD"), "wb") as file:
            file.write(b"ref: refs/heads/unused\n")
        os.makedirs(os.path.join(marker, "refs"), exist_ok=True)


def exclude_from_git(common_dir: str, patterns: list[str]) -> None:
    """Add to the repository's private ignore list, which no clean, stash or checkout touches."""
    path = os.path.join(common_dir, "info", "exclude")
    present = read_file(path) or b""
    missing = [line for line in map(os.fsencode, patterns) if line not in present.splitlines()]
    if missing:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "ab") as file:
            file.write(b"\n" * (present[-1:] not in b"\n") + b"\n".join(missing) + b"\n")


def signal_change(beads_dir: str, newest_hash: bytes) -> None:
    """Viewers watch the folder itself, not the logs below it."""
    with suppress(OSError), open(os.path.join(beads_dir, CHANGE_SIGNAL), "wb") as file:
        file.write(newest_hash.hex().encode() + b"\n")


def last_touched(beads_dir: str) -> str:
    return (
        (read_file(os.path.join(beads_dir, LAST_TOUCHED)) or b"").decode(errors="replace").strip()
    )


def touch(beads_dir: str, issue_id: str) -> None:
    # Rewriting the same id would wake a viewer, whose refresh would write it again.
    if last_touched(beads_dir) != issue_id:
        path = os.path.join(beads_dir, LAST_TOUCHED)
        with suppress(OSError), open(path, "wb", opener=lambda p, f: os.open(p, f, 0o600)) as file:
            file.write(issue_id.encode() + b"\n")
