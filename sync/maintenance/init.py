"""All of `bd init`: a workspace that starts with the issues which the project already has."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from beadlog.eventstore.errors import Failure, Refusal
from beadlog.projections import init
from beadlog.projections.project import layout
from beadlog.projections.project.write_guard import refuse_unless_writable
from beadlog.projections.setup.config import set_config
from beadlog.projections.stores import SERVER_KEY, takes_in
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.reports import ImportReport
from beadlog.projections.workspace import Workspace

if TYPE_CHECKING:
    from beadlog.projections.tracker.rules.import_records import Contents
    from beadlog.sync.postgres.address import Address

_EXPORT_COMMAND = f"bd export --all -o .beads/{layout.EXPORT}"
_OLD_EXPORT = "beads.jsonl"


class Onboarding(NamedTuple):
    prefix: str
    issue_count: int
    fetched_from: str | None
    imported: ImportReport | None
    moved_over: bool
    """Whether the folder was the original bd's."""


@takes_in
def onboard(
    workspace: Workspace,
    *,
    prefix: str | None = None,
    remote: str | None = None,
    from_jsonl: bool = False,
    again: bool = False,
    server: Address | None = None,
    from_bd: str | None = None,
) -> Onboarding:
    """Set a workspace up from its remote or its export. Nothing that is there is removed.

    Open `workspace` at `discovery.plan_location`. With `again`, a log that exists is kept and
    built on, and the original bd's folder is taken over even if it has no export. With `server`,
    the workspace is in server mode, and one that exists moves there. `from_bd` is the original
    program, which is then asked for its issues in place of an export.
    """
    refuse_unless_writable(workspace.location, workspace.environ, read_only=workspace.read_only)
    if init.is_initialized(workspace) and not (again or server):
        raise init.AlreadyInitialized(workspace.beads_dir)
    init.checked_prefix(prefix or "")
    is_bds = workspace.location.awaits_moving_over
    if from_bd is not None and from_jsonl:
        raise Refusal("cannot specify both --from-bd and --from-jsonl", hint="give one of them")
    asked = None if from_bd is None else _ask_original(workspace, from_bd, prefix)
    export, source = None if asked else export_path(workspace), _remote_with_data(workspace, remote)
    if not (export or asked) and (from_jsonl or (is_bds and not (source or again))):
        _refuse_without_export(workspace, is_asked_for=from_jsonl)
    if server:
        from beadlog.sync.confirmed.server import join_server

        join_server(workspace, server)
    is_on_server = workspace.config.get(SERVER_KEY) and workspace.tracker.read(Board.size)
    if (source or is_on_server) and not (is_bds or from_jsonl):
        export = None  # The remote has all that the export was made from.
    if is_bds and not asked:
        _warn_of_unexported_work(workspace, export)
    if source and not _fetch(workspace, remote, export):
        source = None
    imported = _import(workspace, name, asked, prefix) if (name := export or from_bd) else None
    chosen = init.settle_in(workspace, prefix)
    if remote:
        set_config(workspace, {"sync.remote": remote})
    return Onboarding(chosen, workspace.tracker.read(Board.size), source, imported, is_bds)


def hide_from_git(workspace: Workspace, *, stealth: bool) -> None:
    """Keep all of `.beads` out of this clone's commits; with `stealth`, agents sync nothing."""
    if checkout := workspace.checkout:
        name = os.path.basename(workspace.location.files_dir)
        layout.exclude_from_git(checkout.common_dir, [f"{name}/"])
    if stealth:
        from beadlog.projections.project.config_file import set_keys

        path = os.path.join(workspace.beads_dir, "config.local.yaml")
        set_keys(path, {"no-git-ops": "true"})
        workspace.config.reload()


def _ask_original(workspace: Workspace, program: str, prefix: str | None) -> Contents:
    from beadlog.sync.files.original_bd import read_original

    contents = read_original(workspace, program)
    if prefix:
        contents.settings.pop("issue_prefix", None)
    return contents


def export_path(workspace: Workspace) -> str | None:
    folder = workspace.location.files_dir
    recorded = layout.read_metadata(folder).get("jsonl_export")
    names = (workspace.config.get("import.path"), layout.EXPORT, recorded, _OLD_EXPORT)
    paths = (os.path.join(folder, name) for name in names if name and isinstance(name, str))
    return next((path for path in paths if os.path.isfile(path) and os.path.getsize(path)), None)


def _remote_with_data(workspace: Workspace, remote: str | None) -> str | None:
    from beadlog.sync.maintenance.bootstrap import find_data

    try:
        return find_data(workspace, remote)
    except Failure as failure:
        _warn_of_remote(workspace, failure)
        return None


def _fetch(workspace: Workspace, remote: str | None, export: str | None) -> bool:
    from beadlog.sync.exchange import sync
    from beadlog.sync.files.bd_import import read_file

    if export:
        read_file(export)  # A broken export must stop this before anything is written.
    try:
        sync(workspace, remote, push=False)
    except Failure as failure:
        _warn_of_remote(workspace, failure)
        return False
    return True


def _import(
    workspace: Workspace, name: str, contents: Contents | None, prefix: str | None
) -> ImportReport:
    from beadlog.sync.files.bd_import import import_contents, read_file

    if prefix:
        workspace.default_prefix = init.checked_prefix(prefix)  # For lines with no id.
    return import_contents(
        workspace, contents or read_file(name, workspace.surroundings.progress), name
    )


def _refuse_without_export(workspace: Workspace, *, is_asked_for: bool) -> None:
    folder = workspace.location.files_dir
    if is_asked_for:
        message = f"there is no export at {os.path.join(folder, layout.EXPORT)}"
    elif layout.bd_databases(folder) or layout.read_metadata(folder):
        message = f"{folder} is the original bd's, and has no export to move its issues over from"
    else:
        return
    raise Refusal(
        message,
        hint="run `bd init --from-bd PATH` with the path of the original bd, or make an export "
        f"with it (`{_EXPORT_COMMAND}`) and run `bd init` again; "
        "`bd init --reinit-local` starts empty instead. Each leaves bd's files intact",
    )


def _warn_of_unexported_work(workspace: Workspace, export: str | None) -> None:
    folder = workspace.location.files_dir
    for name in layout.bd_databases(folder):
        database = os.path.join(folder, name)
        if export is None or _last_change(database) > os.path.getmtime(export):
            workspace.surroundings.warn(
                f"{database} may hold work that no export has; to bring it over, run "
                f"`{_EXPORT_COMMAND}` with the original bd, and then `bd import`"
            )


def _last_change(path: str) -> float:
    files = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    return max(os.lstat(each).st_mtime for each in (path, *files))


def _warn_of_remote(workspace: Workspace, failure: Failure) -> None:
    workspace.surroundings.warn(f"nothing was fetched: {failure.message}; `bd sync` tries again")
