"""Reads and changes config keys wherever they are kept: in the log, in YAML or in git."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from beadlog.projections.project.config import variable_of
from beadlog.projections.project.write_guard import refuse_unless_writable
from beadlog.projections.setup import dolt_guise
from beadlog.projections.setup.config_keys import Place, check_change, check_key, fault, place_of
from beadlog.projections.stores import SERVER_KEY
from beadlog.projections.tracker.events import CONFIG
from beadlog.projections.tracker.rules.settings import change_setting
from beadlog.projections.tracker.service import Tracker
from beadlog.projections.tracker.session import Session
from beadlog.projections.workspace import Workspace


class Entry(NamedTuple):
    key: str
    value: str
    source: str

    def is_from(self, kind: str) -> bool:
        """`kind` is one of bd's names for a source."""
        if self.source == variable_of(self.key):
            return kind == "env"
        if self.source in ("database", "git config"):
            return kind == self.source.split()[0]
        return kind == "config.yaml"


def get_config(workspace: Workspace, key: str, tracker: Tracker | None = None) -> str:
    """The value in force, or "" if there is none. `tracker` may be one from the past."""
    check_key(key)
    place = place_of(key)
    if place == "git config":
        from beadlog.projections.project.git import ask_git

        return ask_git(workspace.location.start, workspace.environ, "config", "--get", key) or ""
    if place != "database":
        return _shown(key, workspace.config.get(key) or "")
    shared = (tracker or workspace.tracker).read(
        lambda board: board.prefix if key == "issue_prefix" else board.setting(key)
    )
    return shared or ""


def shared_config(tracker: Tracker) -> dict[str, str]:
    """The keys that are kept in the log, and so are the same on every clone that has synced."""
    values = tracker.read(lambda board: {"issue_prefix": board.prefix} | board.settings(CONFIG))
    return dict(sorted(values.items()))


def effective_config(workspace: Workspace) -> list[Entry]:
    """Every key that is set, with where its value comes from."""
    entries = [Entry(k, v, "database") for k, v in shared_config(workspace.tracker).items()]
    local = {k: Entry(k, v, path) for path, held in workspace.config.by_file() for k, v in held}
    for key, entry in local.items():
        given = workspace.environ.get(variable_of(key))
        entries.append(Entry(key, given, variable_of(key)) if given else entry)
    if role := get_config(workspace, "beads.role"):
        entries.append(Entry("beads.role", role, "git config"))
    return sorted(Entry(key, _shown(key, value), source) for key, value, source in entries)


def project_id(workspace: Workspace) -> str:
    """That of metadata.json, or else one that stands for the project's server or its folder."""
    from uuid import NAMESPACE_URL, uuid5

    recorded = dolt_guise.dolt_identity(workspace.location.files_dir).get("project_id")
    place = get_config(workspace, SERVER_KEY) or ascii(workspace.beads_dir)
    return recorded or str(uuid5(NAMESPACE_URL, place))


def config_faults(workspace: Workspace) -> list[str]:
    """What is wrong with the values in force, each with its source."""
    found = (
        (source, fault(key, value)) for key, value, source in effective_config(workspace) if value
    )
    return [f"{source}: {problem}" for source, problem in found if problem]


def _shown(key: str, value: str) -> str:
    """BD_SERVER_URL may hold a password."""
    secret = r"(://[^:/@]*:)[^/]*(?=@)|([?&]\w*(?:password|secret|_key)=)[^&]*"
    return re.sub(secret, r"\1\2***", value) if key == SERVER_KEY else value


def set_config(workspace: Workspace, changes: Mapping[str, str | None]) -> dict[str, Place]:
    """Set keys, or unset them with None, and say where each went. One bad value stops all."""
    for key, value in changes.items():
        check_change(key, value)
    refuse_unless_writable(workspace.location, workspace.environ, read_only=workspace.read_only)
    places = {key: _place_in_force(workspace, key) for key in changes}

    def bound_for(place: Place) -> dict[str, str | None]:
        return {key: value for key, value in changes.items() if places[key] == place}

    def record(session: Session) -> None:
        for key, value in bound_for("database").items():
            session.emit(change_setting(session.board, key, value))

    for name in ("config.yaml", "config.local.yaml"):
        if edits := bound_for(name):
            _set_in_file(workspace, name, edits)
    workspace.config.reload(chosen=changes)
    if changes.get(dolt_guise.REPORT_AS_KEY):
        dolt_guise.put_on(workspace.location.files_dir, project_id(workspace))
    elif dolt_guise.REPORT_AS_KEY in changes:
        dolt_guise.take_off(workspace.location.files_dir)
    for key, value in bound_for("git config").items():
        _set_in_git(workspace, key, value)
    if bound_for("database"):
        workspace.tracker.write(record)
    return places


def _place_in_force(workspace: Workspace, key: str) -> Place:
    """A key that this clone overrides is changed in the override, or nothing would change."""
    place = place_of(key)
    if place == "config.yaml":
        for path, held in workspace.config.by_file():
            if path.endswith("config.local.yaml") and key in dict(held):
                return "config.local.yaml"
    return place


def _set_in_file(workspace: Workspace, name: str, edits: Mapping[str, str | None]) -> None:
    from beadlog.projections.project.config_file import set_keys

    folder = workspace.location.files_dir if name == "config.yaml" else workspace.beads_dir
    # Two edits at once would each write back the file without the other's key.
    workspace.tracker_store.before_write()
    with workspace.tracker_store.lock():
        set_keys(os.path.join(folder, name), edits)


def _set_in_git(workspace: Workspace, key: str, value: str | None) -> None:
    from beadlog.projections.project.git import ask_git, run_git

    where = (workspace.location.start, workspace.environ)
    if value:
        run_git(*where, "config", "--local", key, value)
    elif ask_git(*where, "config", "--local", "--get", key) is not None:
        run_git(*where, "config", "--local", "--unset-all", key)
