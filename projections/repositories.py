"""Other repositories on this machine: which of them a command means, and what they have shipped."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from msgspec import Struct, json

from beadlog.eventstore.errors import Failure, Refusal
from beadlog.projections.project import discovery, layout
from beadlog.projections.project.textfiles import read_if_present
from beadlog.projections.workspace import SERVER_KEY, Workspace

PLANNING = "~/.beads-planning"
# These point at the workspace in hand, and must not be carried into another.
_OWN_VARIABLES = ("BEADS_DIR", "BEADS_DB", "BD_DB", "BD_SERVER_URL")


class _Route(Struct):
    prefix: str
    path: str


def environ_elsewhere(workspace: Workspace) -> dict[str, str]:
    """The environment with which to open another repository."""
    return {name: value for name, value in workspace.environ.items() if name not in _OWN_VARIABLES}


def path_from(workspace: Workspace, path: str) -> str:
    """A configured path, which starts at the folder that holds `.beads`."""
    if "\0" in path:
        raise Refusal(f"{path!r} is not a path", hint="take the NUL character out")
    if (path + "/").startswith("~/") and (home := workspace.environ.get("HOME")):
        path = home + path[1:]
    return os.path.realpath(os.path.join(os.path.dirname(workspace.location.files_dir), path))


def locate_other(workspace: Workspace, path: str) -> discovery.Location:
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


def open_other(workspace: Workspace, path: str) -> Workspace:
    """For reading. It is closed along with `workspace`."""
    environ = environ_elsewhere(workspace)
    location, surroundings = locate_other(workspace, path), workspace.surroundings
    other = Workspace(location, read_only=True, environ=environ, surroundings=surroundings)
    workspace.closers.append(other.close)
    return other


def route_of(workspace: Workspace, issue_id: str) -> str | None:
    """The path that `routes.jsonl` gives for the longest prefix that an id has."""
    routes = [r for r in _routes(workspace) if issue_id.startswith(r.prefix.rstrip("-") + "-")]
    return max(routes, key=lambda route: len(route.prefix)).path if routes else None


def _routes(workspace: Workspace) -> Iterator[_Route]:
    path = os.path.join(workspace.location.files_dir, layout.ROUTES)
    for number, line in enumerate(re.split("[\r\n]", read_if_present(path)), 1):
        try:
            if line.strip()[:1] not in ("", "#"):
                yield json.decode(line, type=_Route)
        except (ValueError, RecursionError):
            workspace.surroundings.warn(
                f'{path}:{number} is skipped: a route is {{"prefix":"lib-","path":"../lib"}}'
            )


def routed_repository(workspace: Workspace) -> str | None:
    """Where the `routing.*` keys send new issues, if that is not here."""
    get = workspace.config.get
    path = get("routing.default")
    if get("routing.mode") == "auto":
        is_maintainer = role_of(workspace) == "maintainer"
        path = (
            get("routing.maintainer") if is_maintainer else get("routing.contributor") or PLANNING
        )
    return path if path and path_from(workspace, path) != path_from(workspace, ".") else None


def role_of(workspace: Workspace) -> str:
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


def home_of(workspace: Workspace, reference: str) -> discovery.Location | None:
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


def set_up_planning(workspace: Workspace) -> str:
    """Send a contributor's new issues to a repository of their own, and give its path."""
    from beadlog.projections.project.config_file import set_keys
    from beadlog.projections.project.git import run_git

    path = workspace.config.get("routing.contributor") or PLANNING
    folder = path_from(workspace, path)
    if not discovery.is_workspace(os.path.join(folder, discovery.FOLDER)):
        os.makedirs(folder, exist_ok=True)
        environ = environ_elsewhere(workspace)
        run_git(folder, environ, "init", "--quiet")
        Workspace.init(folder, prefix="plan", environ=environ).close()
    local = os.path.join(workspace.beads_dir, "config.local.yaml")
    set_keys(local, {"routing.mode": "auto", "routing.contributor": path})
    workspace.config.reload()
    return folder


class Shipments:
    """Answers for `external:PROJECT:CAPABILITY`. An unreadable project has shipped nothing."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._projects: dict[str, Workspace | None] = {}

    def is_shipped(self, target: str) -> bool:
        from beadlog.projections.tracker.shipping import provides

        name, _, capability = target.partition(":")[2].partition(":")
        try:
            if name not in self._projects:
                path = self._workspace.config.get(f"external_projects.{name}")
                self._projects[name] = open_other(self._workspace, path) if path else None
            project = self._projects[name]
            return project is not None and project.tracker.read(lambda b: provides(b, capability))
        except (Failure, OSError) as error:
            self._projects[name] = None
            self._workspace.surroundings.warn(f"cannot read the project {name}: {error}")
            return False


def _has(workspace: Workspace, reference: str) -> bool:
    try:
        workspace.tracker.read(lambda board: board.find(reference))
    except Refusal as refusal:
        return refusal.code != "not_found"
    return True
