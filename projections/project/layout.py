"""The files of a `.beads` folder, other than the logs themselves."""

import os
from contextlib import suppress
from typing import Any

from msgspec import json

from beadlog.eventstore.disk import is_shared, read_file
from beadlog.projections.project.checkouts import find_checkout
from beadlog.projections.project.textfiles import encoding_of

LOG, CACHE = "log", "cache"
CHANGE_SIGNAL, LAST_TOUCHED = "last-change", "last-touched"
EXPORT = "issues.jsonl"
UNCONFIRMED = "unconfirmed"
"""The folder, beside the logs, of writes that were sent to a remote with no reply yet."""
MOVED_OVER = "beadlog.json"
"""Stands in for metadata.json where that is the original bd's, or is made to look so."""
DOLT_FOLDERS = ("dolt", "embeddeddolt")
ROUTES = "routes.jsonl"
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


def read_metadata(
    beads_dir: str, names: tuple[str, ...] = (MOVED_OVER, "metadata.json")
) -> dict[str, Any]:
    for name in names:
        if data := read_file(os.path.join(beads_dir, name)):
            with suppress(ValueError, RecursionError):
                return json.decode(data.decode(encoding_of(data)), type=dict[str, Any])
    return {}


def bd_databases(beads_dir: str) -> list[str]:
    """The names of the original bd's Dolt and SQLite stores in a folder."""
    try:
        names = os.listdir(beads_dir)
    except OSError:
        return []
    return sorted(name for name in names if name in DOLT_FOLDERS or name.endswith(".db"))


def write_tracked_files(beads_dir: str, prefix: str) -> None:
    """Write what is missing of the few files that git should track. bd's own are left intact."""
    os.makedirs(beads_dir, exist_ok=True)
    metadata = {"database": LOG, "backend": BACKEND, "issue_prefix": prefix}
    described = json.format(json.encode(metadata)).decode() + "\n"
    _create(beads_dir, "metadata.json", described)
    if read_metadata(beads_dir).get("backend") != BACKEND:
        _create(beads_dir, MOVED_OVER, described)
    _create(beads_dir, "config.yaml", _CONFIG_TEMPLATE)
    _create(beads_dir, ".gitignore", "\n".join((*UNTRACKED, "/redirect")) + "\n")


def is_shielded(folder: str) -> bool:
    return all(os.path.exists(f"{folder}/.git/{name}") for name in ("refs", "objects", "HEAD"))


def shield(folder: str) -> None:
    """Make a folder look like a nested repository, which `git clean -fdx` and `git stash` spare."""
    marker = os.path.join(folder, ".git")
    if not is_shielded(folder):
        os.makedirs(os.path.join(marker, "objects"), exist_ok=True)
        with open(os.path.join(marker, "HEAD"), "wb") as file:
            file.write(b"ref: refs/heads/unused\n")
        os.makedirs(os.path.join(marker, "refs"), exist_ok=True)


def exclude_from_git(common_dir: str, patterns: list[str]) -> None:
    """Add to the repository's private ignore list, which no clean, stash or checkout touches."""
    path = os.path.join(common_dir, "info", "exclude")
    present = read_file(path) or b""
    lines = present.splitlines()
    missing = [line for line in map(os.fsencode, patterns) if line not in lines]
    if missing:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "ab") as file:
            file.write((b"" if present[-1:] in b"\n" else b"\n") + b"\n".join(missing) + b"\n")


def stop_excluding(common_dir: str, pattern: str) -> None:
    """Undo `exclude_from_git` for one pattern."""
    path = os.path.join(common_dir, "info", "exclude")
    lines = (read_file(path) or b"").splitlines(keepends=True)
    kept = [line for line in lines if line.rstrip(b"\r\n") != os.fsencode(pattern)]
    if kept != lines:
        with open(path, "wb") as file:
            file.writelines(kept)


def signal_change(beads_dir: str, newest_hash: bytes) -> None:
    """Viewers watch the folder itself, not the logs below it."""
    path = os.path.join(beads_dir, CHANGE_SIGNAL)
    with suppress(OSError):
        is_passing = _may_be_stashed(path)
        _overwrite(path, newest_hash.hex(), 0o666)
        if is_passing:
            os.remove(path)


def last_touched(beads_dir: str) -> str:
    usual, aside = _last_touched_paths(beads_dir)
    try:
        line, end, _ = (read_file(aside) or read_file(usual) or b"").partition(b"\n")
    except OSError:
        return ""
    # Of two commands at once, one may cut the other's id short, and so make it a third issue's.
    return line.decode(errors="replace").strip() if end else ""


def touch(beads_dir: str, issue_id: str) -> None:
    # Rewriting the same id would wake a viewer, whose refresh would write it again.
    if last_touched(beads_dir) == issue_id:
        return
    usual, aside = _last_touched_paths(beads_dir)
    path = aside if _may_be_stashed(usual) else usual
    with suppress(OSError):
        _overwrite(path, issue_id, 0o600)
        if path == usual:
            os.remove(aside)


def _overwrite(path: str, line: str, mode: int) -> None:
    # It may be root's, after one `sudo bd`, or linked to that of a copy of the project.
    if os.path.lexists(path) and (is_shared(path) or not os.access(path, os.R_OK | os.W_OK)):
        os.remove(path)
    # ext4 flushes a file that was emptied and written again, which would cost as much as an fsync.
    with open(
        path, "wb", opener=lambda name, flags: os.open(name, flags & ~os.O_TRUNC, mode)
    ) as file:
        file.write(line.encode() + b"\n")
        file.truncate()


def _last_touched_paths(beads_dir: str) -> tuple[str, str]:
    return os.path.join(beads_dir, LAST_TOUCHED), os.path.join(beads_dir, CACHE, LAST_TOUCHED)


def _may_be_stashed(path: str) -> bool:
    """`git stash pop` fails if a file that `git stash --all` took away has been made again."""
    if os.path.exists(path):
        return False
    checkout = find_checkout(os.path.dirname(path))
    return checkout is not None and checkout.has_stash


def _create(folder: str, name: str, content: str) -> None:
    with suppress(FileExistsError), open(os.path.join(folder, name), "xb") as file:
        file.write(content.encode())
