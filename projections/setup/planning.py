"""A contributor's own repository, for the issues that do not belong in the project."""

import os

from beadlog.projections.project import discovery
from beadlog.projections.project.config_file import set_keys
from beadlog.projections.project.git import run_git
from beadlog.projections.repositories import PLANNING, environ_elsewhere, path_from
from beadlog.projections.workspace import Workspace


def set_up_planning(workspace: Workspace) -> str:
    """Send a contributor's new issues to a repository of their own, and give its path."""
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
