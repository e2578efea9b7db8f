"""Adds, lists and removes remotes, and says how this clone stands with each. No network."""

import os
import re
from typing import Any

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.stream import rewound
from beadlog.projections.project.bookmarks import Bookmark
from beadlog.projections.streams import SYNCED_STREAMS
from beadlog.projections.values.times import format_time
from beadlog.projections.workspace import Workspace
from beadlog.sync.bookmarks import load_bookmark, save_note
from beadlog.sync.git.errors import without_credentials
from beadlog.sync.git.refs import ref_names
from beadlog.sync.remotes import (
    CHOICE,
    SECTION,
    Remote,
    checked_url,
    find_remote,
    git_urls,
    has_moved,
    places_of,
)


def list_remotes(workspace: Workspace) -> dict[str, str]:
    """Git's remotes and those added here, by name, with URLs that are safe to print."""
    urls = git_urls(workspace) | workspace.config.section(SECTION)
    return {name: without_credentials(url) for name, url in sorted(urls.items())}


def add_remote(workspace: Workspace, name: str, url: str) -> None:
    """Name a remote for this clone's tracker alone. Git's own remotes are not touched."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        raise Refusal(
            f"{name!r} cannot name a remote", hint="use a letter, then letters, digits, - or _"
        )
    checked_url(url)
    if os.path.exists(path := os.path.join(workspace.location.start, url)):
        url = os.path.abspath(path)
    if workspace.config.section(SECTION).get(name, url) != url:
        raise Refusal(
            f"the remote {name} already exists", hint=f"`bd dolt remote remove {name}` first"
        )
    set_local_key(workspace, f"{SECTION}.{name}", url)


def remove_remote(workspace: Workspace, name: str) -> None:
    if name not in workspace.config.section(SECTION):
        if name in git_urls(workspace):
            raise Refusal(f"{name} is one of git's remotes", hint=f"`git remote remove {name}`")
        raise Refusal(f"there is no remote called {name!r}", hint="see `bd dolt remote list`")
    set_local_key(workspace, f"{SECTION}.{name}", None)
    if name in workspace.config.section(SECTION):
        raise Refusal(f"{name} is set in a shared config file", hint="remove it from config.yaml")
    save_note(workspace, CHOICE, "")


def set_local_key(workspace: Workspace, key: str, value: str | None) -> None:
    """In the file that git does not track, since a URL or path may be private."""
    from beadlog.projections.project.config_file import set_key

    workspace.tracker_store.before_write()
    set_key(os.path.join(workspace.beads_dir, "config.local.yaml"), key, value)
    workspace.config.reload()


def sync_status(workspace: Workspace, remote: str | None = None) -> list[dict[str, Any]]:
    """How this clone stood with each remote at their last exchange, and what it has to send."""
    urls = list_remotes(workspace)
    default = _default_if_any(workspace)
    chosen = find_remote(workspace, remote) if remote else default
    named = (find_remote(workspace, name) for name in (() if remote else urls))
    return [
        {
            "remote": each.label,
            "url": urls.get(each.name, each.label),
            "default": each == default,
            **_standing(workspace, each),
        }
        for each in dict.fromkeys(filter(None, [chosen, *named]))
    ]


def _default_if_any(workspace: Workspace) -> Remote | None:
    try:
        return find_remote(workspace)
    except Refusal:
        if workspace.config.get("sync.remote"):
            raise
        return None


def _standing(workspace: Workspace, remote: Remote) -> dict[str, Any]:
    key = ref_names(workspace.location, workspace.config).key_for(
        places_of(workspace, remote)[-1].name
    )
    marks = {stream: load_bookmark(workspace, key, stream) for stream in SYNCED_STREAMS}
    if has_moved(workspace, remote):
        marks = dict.fromkeys(marks, Bookmark())
    unsent = {stream: _count_unsent(workspace, stream, mark) for stream, mark in marks.items()}
    synced_at = max(mark.synced_at for mark in marks.values())
    return {
        "last_sync": format_time(synced_at) if synced_at else None,
        "unsent": sum(unsent.values()),
        "unsent_by_stream": unsent,
        "set_aside": [
            {"stream": stream, "batch": name, "problem": problem}
            for stream, mark in marks.items()
            for name, problem in mark.set_aside.items()
        ],
    }


def _count_unsent(workspace: Workspace, stream: str, mark: Bookmark) -> int:
    head = workspace.store_of(stream).durable_head(stream)
    later = sum(
        end.count - at.count for end, at in zip(head, mark.sent or rewound(head), strict=True)
    )
    return later - len(mark.also_there)
