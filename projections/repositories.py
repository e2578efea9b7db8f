"""Other repositories on this machine: which of them a command means, and what they have shipped."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from msgspec import Struct, json

from beadlog.eventstore.errors import Failure, Refusal
from beadlog.projections.project import discovery, layout
from beadlog.projections.project.textfiles import read_if_present
from beadlog.projections.stores import SERVER_KEY, Stores
from beadlog.projections.values.dropped import Dropped

PLANNING = "~/.beads-planning"
# These point at the workspace in hand, and must not be carried into another.
_OWN_VARIABLES = ("BEADS_DIR", "BEADS_DB", "BD_DB", "BD_SERVER_URL")


class _Route(Struct):
    prefix: str
    path: str


def environ_elsewhere(workspace: Stores) -> dict[str, str]:
    """The environment with which to open another repository."""
    return {name: value for name, value in workspace.environ.items() if name not in _OWN_VARIABLES}


def path_from(workspace: Stores, path: str) -> str:
    """A configured path, which starts at the folder that holds `.beads`."""
    if "\0" in path:
        raise Refusal(f"{path!r} is not a path", hint="take the NUL character out")
    if (path + "/").startswith("~/") and (home := workspace.environ.get("HOME")):
        path = home + path[1:]
    return os.path.realpath(os.path.join(os.path.dirname(workspace.location.files_dir), path))


def locate_other(workspace: Stores, path: str) -> discovery.Location:
    """The workspace at exactly that place: a mistyped path must not find a parent's."""
    folder = path_from(workspace, path)
    is_beads = os.path.basename(folder) == discovery.FOLDER
    beads_dir = folder if is_beads else os.path.join(folder, discovery.FOLDER)
    try:
        return discovery.find_location(
            os.path.dirname(beads_dir), {"BEADS_DIR": beads_dir}, None, workspace.surroundings.warn
        )
    except discovery.NoWorkspace:
        message = f"no beads workspace found at {folder}"
        raise Refusal(message, hint="check the path, or run `bd init` there") from None


def open_other(workspace: Stores, path: str) -> Stores:
    """For reading. It is closed along with `workspace`."""
    environ = environ_elsewhere(workspace)
    location, surroundings = locate_other(workspace, path), workspace.surroundings
    other = Stores(location, read_only=True, environ=environ, surroundings=surroundings)
    workspace.closers.append(other.close)
    return other


def route_of(workspace: Stores, issue_id: str) -> str | None:
    """The path that `routes.jsonl` gives for the longest prefix that an id has."""
    routes = [r for r in _routes(workspace) if issue_id.startswith(r.prefix.rstrip("-") + "-")]
    longest = max((route.prefix.rstrip("-") for route in routes), key=len, default=None)
    paths = list(dict.fromkeys(r.path for r in routes if r.prefix.rstrip("-") == longest))
    dropped = Dropped(layout.ROUTES)
    dropped.left_out(f"further routes for {longest}-", *paths[1:])
    dropped.tell(workspace.surroundings.warn)
    return next(iter(paths), None)


def _routes(workspace: Stores) -> list[_Route]:
    path = os.path.join(workspace.location.files_dir, layout.ROUTES)
    routes, dropped = [], Dropped(path)
    for number, line in enumerate(re.split("[\r\n]", read_if_present(path)), 1):
        try:
            if line.strip()[:1] not in ("", "#"):
                routes.append(json.decode(line, type=_Route))
                dropped.unknown_keys(json.decode(line), routes[-1])
        except (ValueError, RecursionError):
            dropped.left_out('lines unlike {"prefix":"lib-","path":"../lib"}', f"line {number}")
    dropped.tell(workspace.surroundings.warn)
    return routes


def routed_repository(workspace: Stores) -> str | None:
    """Where the `routing.*` keys send new issues, if that is not here."""
    get = workspace.config.get
    path = get("routing.default")
    if get("routing.mode") == "auto":
        is_maintainer = role_of(workspace) == "maintainer"
        path = (
            get("routing.maintainer") if is_maintainer else get("routing.contributor") or PLANNING
        )
    return path if path and path_from(workspace, path) != path_from(workspace, ".") else None


def role_of(workspace: Stores) -> str:
    from beadlog.projections.project.git import ask_git

    def setting(key: str) -> str | None:
        return ask_git(workspace.location.start, workspace.environ, "config", "--get", key)

    if (role := setting("beads.role")) in ("maintainer", "contributor"):
        return role
    origin, upstream = setting("remote.origin.url"), setting("remote.upstream.url")
    is_fork = upstream not in (None, origin)
    may_push = origin is None or (not is_fork and re.search("^ssh://|@", origin))
    role = "maintainer" if may_push else "contributor"
    workspace.surroundings.warn(f"guessing the role {role}; set it with `git config beads.role`")
    return role


def common_home(workspace: Stores, references: Iterable[str]) -> discovery.Location | None:
    """Where all of these issues are, if that is not here."""
    homes = [_home_of(workspace, each) for each in references]
    if len({home and home.beads_dir for home in homes}) > 1:
        raise Refusal(
            "these issues are not all in one repository, and one command is one transaction",
            hint="name each repository's issues in a command of their own",
        )
    return homes[0] if homes else None


def _home_of(workspace: Stores, reference: str) -> discovery.Location | None:
    """The other workspace that has an issue which this one lacks."""
    if _has(workspace, reference):
        return None
    route = route_of(workspace, reference)
    for path in filter(None, (route, routed_repository(workspace))):
        try:
            other = open_other(workspace, path)
        except Refusal as refusal:
            workspace.surroundings.warn(f"cannot follow the route to {path}: {refusal.message}")
            continue
        # A clone in server mode may not have caught up with the issue yet.
        if _has(other, reference) or (path == route and other.config.get(SERVER_KEY)):
            return other.location
    return None


class Shipments:
    """Answers for `external:PROJECT:CAPABILITY`. An unreadable project has shipped nothing."""

    def __init__(self, workspace: Stores) -> None:
        self._workspace = workspace
        self._projects: dict[str, Stores | None] = {}

    def is_shipped(self, target: str) -> bool:
        name, _, capability = target.partition(":")[2].partition(":")
        if not (path := self._workspace.config.get(f"external_projects.{name}")):
            return False
        return self._workspace.outside.ask(
            target, lambda: self._provides(name, path, capability), guess=False
        )

    def _provides(self, name: str, path: str, capability: str) -> bool:
        from beadlog.projections.tracker.shipping import provides

        try:
            if name not in self._projects:
                self._projects[name] = open_other(self._workspace, path)
            project = self._projects[name]
            return project is not None and project.tracker.read(lambda b: provides(b, capability))
        except (Failure, OSError) as error:
            self._projects[name] = None
            self._workspace.surroundings.warn(f"cannot read the project {name}: {error}")
            return False


def _has(workspace: Stores, reference: str) -> bool:
    try:
        workspace.tracker.read(lambda board: board.find(reference))
    except Refusal as refusal:
        return refusal.code != "not_found"
    return True
