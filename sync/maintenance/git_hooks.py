"""What `bd hooks run` does. Issues are not on a branch, so git's moves need very little."""

import os
import subprocess
from collections.abc import Mapping, Sequence

from beadlog.projections.integrations.git_hooks import chained_hook
from beadlog.projections.project.git import ask_git, run_git
from beadlog.projections.stores import takes_in
from beadlog.projections.workspace import Workspace


def run_chained_hook(
    folder: str, environ: Mapping[str, str], name: str, arguments: Sequence[str]
) -> bool:
    """Run the user's own hook that the original bd set aside. False if it says no."""
    script = chained_hook(folder, environ, name)
    # Through the shell, as git does for a script with no #! line, and for any on Windows.
    command = ["sh", "-c", '"$0" "$@"', script or "", *arguments]
    return not script or not subprocess.run(command, env=environ, check=False).returncode


@takes_in
def run_hook(workspace: Workspace, name: str) -> None:
    config = workspace.config
    if workspace.read_only:
        return
    if name == "pre-commit" and config.is_on("export.auto") and workspace.location.has_log:
        _export_for_commit(workspace)
    elif name in ("pre-push", "post-merge") and config.is_on("sync.on-hooks"):
        from beadlog.sync.exchange import sync

        sync(workspace)


def _export_for_commit(workspace: Workspace) -> None:
    from beadlog.sync.files.auto_export import export_path
    from beadlog.sync.files.bd_export import auto_export

    auto_export(workspace)
    path, where = export_path(workspace), (workspace.location.start, workspace.environ)
    # In a linked worktree the export lies in another checkout, which this commit cannot include.
    root = ask_git(*where, "rev-parse", "--show-toplevel")
    is_here = (
        root is not None and workspace.checkout is not None and workspace.checkout.root == root
    )
    if workspace.config.is_on("export.git-add") and is_here and os.path.exists(path):
        run_git(*where, "add", "--", path)
