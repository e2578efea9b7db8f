"""Finds the `.beads` folder that a command is about. It runs no git and creates nothing."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from beadlog.eventstore.disk import Disk
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.stream import EMPTY_HEAD, Stream
from beadlog.projections.project import layout
from beadlog.projections.project.checkouts import FOLDER, Checkout, find_checkout, first_line
from beadlog.projections.project.config import Config
from beadlog.projections.streams import TRACKER

__all__ = ["FOLDER", "Checkout", "Location", "NoWorkspace", "find_checkout", "find_location"]

_SETTINGS = ("metadata.json", "config.yaml")
_SIGNS = (*_SETTINGS, layout.LOG, layout.MOVED_OVER, layout.EXPORT)

Warn = Callable[[str], None]


class NoWorkspace(Refusal):
    def __init__(self, detail: str = "") -> None:
        super().__init__(
            f"no beads database found{detail}",
            hint="run `bd init` to create one, or set BEADS_DIR to an existing .beads folder",
            code="no_beads_directory",
        )


class NotMovedOver(Refusal):
    def __init__(self, folder: str) -> None:
        super().__init__(
            f"{folder} holds the original bd's data, which beadlog has not taken over yet",
            hint="run `bd init --from-bd PATH` with the path of the original bd; a plain `bd init` "
            f"imports what its `bd export --all -o {FOLDER}/{layout.EXPORT}` wrote. "
            "Both leave bd's files intact",
            code="not_moved_over",
        )


class Location(Struct, frozen=True):
    beads_dir: str
    """The folder that holds the log, or will."""
    start: str
    """The folder from which it was found."""
    redirected_from: str | None = None
    tracked_dir: str | None = None
    """The work tree's `.beads`, if the log's folder has no settings beside it."""

    @property
    def files_dir(self) -> str:
        """Where the files are that git tracks: config.yaml, PRIME.md, hooks, the export."""
        return self.tracked_dir or self.beads_dir

    @property
    def has_log(self) -> bool:
        return _has(self.beads_dir, layout.LOG)

    @property
    def awaits_moving_over(self) -> bool:
        """Whether answering from the log would hide issues that the original bd holds."""
        metadata = layout.read_metadata(self.files_dir)
        if metadata.get("backend") == layout.BACKEND:
            return not self.has_log and bool(layout.bd_databases(self.files_dir))
        has_signs = "database" in metadata or "backend" in metadata
        is_bds = (
            has_signs or _has(self.files_dir, layout.EXPORT) or layout.bd_databases(self.files_dir)
        )
        return bool(is_bds) and not self.has_events

    @property
    def has_events(self) -> bool:
        """An `init` that was cut short leaves a log with none."""
        stream = Stream(os.path.join(self.beads_dir, layout.LOG, TRACKER), Disk())
        head = stream.acknowledged()
        return stream.has_overhang(None) if head is None else head != EMPTY_HEAD


def find_location(
    start: str, environ: Mapping[str, str], database: str | None, warn: Warn
) -> Location:
    """The workspace that a command started in `start` would use."""
    location = locate(start, environ, database, warn)
    if location.awaits_moving_over:
        raise NotMovedOver(location.files_dir)
    return location


def locate(start: str, environ: Mapping[str, str], database: str | None, warn: Warn) -> Location:
    """As `find_location`, but the folder may still be the original bd's."""
    start = os.path.realpath(start)
    named = named_beads_dir(start, environ, database)
    if named is None:
        found = _walk(start, warn)
        named = _configured_beads_dir(found, start, environ)
        if found and named in (None, found.files_dir):
            return found
    if named and (location := _at(named, find_checkout(os.path.dirname(named)), start, warn)):
        return location
    raise NoWorkspace(f" at {named}" if named else "")


def plan_location(
    start: str, environ: Mapping[str, str], database: str | None, warn: Warn
) -> Location:
    """Where `init` in `start` puts a workspace, or finds one."""
    start = os.path.realpath(start)
    own = named_beads_dir(start, environ, database) or os.path.join(start, FOLDER)
    checkout = find_checkout(os.path.dirname(own))
    if existing := _at(own, checkout, start, warn):
        return existing
    shared = _shared(own, checkout)
    is_in_main_checkout = checkout and checkout.is_linked and _has(checkout.home, ".git")
    return Location(shared, start, None, None if shared == own or is_in_main_checkout else own)


def is_workspace(beads_dir: str) -> bool:
    return _has(beads_dir, *_SIGNS) or bool(layout.bd_databases(beads_dir))


def named_beads_dir(start: str, environ: Mapping[str, str], database: str | None) -> str | None:
    """The folder that a flag or the environment names, whether or not it exists."""
    if not database and environ.get("BEADS_DIR"):
        return os.path.realpath(os.path.join(start, environ["BEADS_DIR"]))
    database = database or environ.get("BEADS_DB") or environ.get("BD_DB")
    if not database:
        return None
    path = os.path.realpath(os.path.join(start, os.path.expanduser(database)))
    parent, name = os.path.split(path)
    if is_workspace(os.path.join(path, FOLDER)):
        return os.path.join(path, FOLDER)
    if name == FOLDER or _has(path, *_SETTINGS):
        return path
    is_database = name.endswith(".db") or name in (layout.LOG, *layout.DOLT_FOLDERS)
    return parent if is_database or os.path.basename(parent) == FOLDER else path


def _configured_beads_dir(
    found: Location | None, start: str, environ: Mapping[str, str]
) -> str | None:
    config = Config(found.beads_dir, environ, found.files_dir) if found else Config(None, environ)
    try:
        database = config.get("db")
    except Refusal:
        return None  # Whoever needs the broken file reports it; `doctor` must get this far.
    return named_beads_dir(os.path.dirname(found.files_dir) if found else start, {}, database)


def _walk(start: str, warn: Warn) -> Location | None:
    checkout, folder = find_checkout(start), start
    while True:
        is_top = folder == (checkout.root if checkout else os.path.dirname(folder))
        if is_top and not checkout:
            return None
        location = _at(os.path.join(folder, FOLDER), checkout, start, warn)
        if location and (checkout or not _is_only_user_config(location)):
            return location
        if is_top:
            return None
        folder = os.path.dirname(folder)


def _is_only_user_config(location: Location) -> bool:
    """`~/.beads/config.yaml` holds defaults for every project, and is not itself one."""
    folder = location.beads_dir
    is_home = os.path.dirname(folder) == os.path.realpath(os.path.expanduser("~"))
    return is_home and not (
        _has(folder, "metadata.json", layout.LOG) or layout.bd_databases(folder)
    )


def _at(own: str, checkout: Checkout | None, start: str, warn: Warn) -> Location | None:
    for origin in dict.fromkeys((own, _shared(own, checkout))):
        if target := first_line(os.path.join(origin, "redirect")):
            path = os.path.realpath(os.path.join(os.path.dirname(origin), target))
            if location := _store_for(path, find_checkout(os.path.dirname(path)), start):
                return replace(location, redirected_from=origin)
            warn(f"ignoring {origin}{os.sep}redirect: {path} is not a .beads folder")
    return _store_for(own, checkout, start)


def _store_for(own: str, checkout: Checkout | None, start: str) -> Location | None:
    shared = _shared(own, checkout)
    if shared != own and not _has(shared, *_SETTINGS) and is_workspace(own):
        return Location(shared, start, None, own)
    return Location(shared, start) if is_workspace(shared) else None


def _shared(own: str, checkout: Checkout | None) -> str:
    """A work tree's own folder is only a copy of the tracked files, unless it has a log."""
    if checkout is None or checkout.home == checkout.root or _has(own, layout.LOG):
        return own
    if own.startswith(checkout.home + os.sep) and not checkout.root.startswith(checkout.home):
        return own
    return os.path.join(checkout.home, os.path.relpath(own, checkout.root))


def _has(folder: str, *names: str) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in names)
