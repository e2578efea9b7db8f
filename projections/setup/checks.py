"""`bd doctor`'s checks of the files round the log: git's view of them, config and hooks."""

import os

from beadlog.eventstore.errors import Refusal
from beadlog.projections.integrations import git_hooks
from beadlog.projections.integrations.event_hooks import KINDS
from beadlog.projections.project import layout, write_guard
from beadlog.projections.project.checkouts import first_line
from beadlog.projections.project.discovery import NotMovedOver
from beadlog.projections.project.git import ask_git, run_git
from beadlog.projections.setup.check_result import CheckResult, fine, some_of
from beadlog.projections.setup.config_keys import fault
from beadlog.projections.values.nouns import counted
from beadlog.projections.workspace import Workspace

_BD_RUNTIME_FILES = ("bd.sock", "daemon.pid", "daemon.lock", "daemon.log", "dolt-server.pid")


def check_workspace(workspace: Workspace) -> CheckResult:
    location = workspace.location
    if location.awaits_moving_over:
        refusal = NotMovedOver(location.files_dir)
        return CheckResult("error", refusal.message, refusal.hint)
    if marker := write_guard.freeze_marker(location, workspace.environ):
        frozen = write_guard.Frozen(marker)
        return CheckResult("warning", frozen.message, frozen.hint)
    if not location.redirected_from and (target := first_line(f"{location.files_dir}/redirect")):
        return CheckResult("warning", f"the redirect to {target} leads nowhere", "fix or remove it")
    if not location.has_log:
        return CheckResult("warning", "this clone has no log yet", "`bd sync` fetches the issues")
    if layout.read_metadata(location.files_dir).get("backend") != layout.BACKEND:
        prefix = workspace.tracker.read(lambda board: board.prefix)
        return CheckResult(
            "warning",
            "metadata.json is missing or not beadlog's, and other clones and viewers need it",
            "write the files that git should track",
            lambda: layout.write_tracked_files(location.files_dir, prefix),
        )
    return fine(location.beads_dir)


def check_config(workspace: Workspace) -> CheckResult:
    from beadlog.projections.setup.config_gaps import dropped_from

    files = workspace.config.by_file()
    faults = [f"{path}: {bad}" for path, held in files for k, v in held if (bad := fault(k, v))]
    if faults:
        return CheckResult("warning", some_of(faults, "; "), "set each again with `bd config set`")
    if idle := [line for path, _ in files for line in dropped_from(path)]:
        return CheckResult("warning", some_of(idle, "; "), "take out what you do not mean")
    return fine(f"{counted(sum(len(held) for _, held in files), 'key')} in YAML files")


def check_ignore_rules(workspace: Workspace) -> CheckResult:
    location, checkout = workspace.location, workspace.checkout
    if checkout is None or not location.has_log:
        return fine("there is nothing to keep out of git")
    where = (location.files_dir if os.path.isdir(location.files_dir) else checkout.root,)
    names = [os.path.join(location.files_dir, entry[1:]) for entry in layout.UNTRACKED]

    def git(*arguments: str) -> list[str]:
        return (ask_git(*where, workspace.environ, *arguments, "--", *names) or "").splitlines()

    def repair() -> None:
        layout.exclude_from_git(checkout.common_dir, write_guard.ignore_patterns(location))
        if tracked:
            run_git(*where, workspace.environ, "rm", "-rqf", "--cached", "--ignore-unmatch", *names)

    if tracked := git("ls-files"):
        message = f"git tracks {some_of(tracked)}, which a checkout or reset would overwrite"
        return CheckResult(
            "error", message, "take them out of git's index, and commit that", repair
        )
    if len(git("check-ignore", "--no-index")) < len(names):
        message = "git does not ignore the log and the cache"
        return CheckResult("warning", message, "add them to .git/info/exclude", repair)
    return fine("git ignores the log and the cache")


def check_shield(workspace: Workspace) -> CheckResult:
    log = os.path.join(workspace.beads_dir, layout.LOG)
    if os.path.isdir(log) and not layout.is_shielded(log):
        message = "`git clean -fdx` would delete the log"
        return CheckResult(
            "error", message, "put the shield back", workspace.tracker_store.before_write
        )
    return fine("`git clean -fdx` and `git stash --all` spare the log")


def check_hooks(workspace: Workspace) -> CheckResult:
    scripts = (os.path.join(workspace.location.files_dir, "hooks", f"on_{k}") for k in KINDS)
    if idle := [path for path in scripts if os.path.isfile(path) and not os.access(path, os.X_OK)]:
        return CheckResult(
            "warning", f"not executable, so not run: {some_of(idle)}", "`chmod +x` it"
        )
    try:
        hooks = git_hooks.list_hooks(workspace.location.start, workspace.environ)
    except Refusal:
        return fine("there is no git repository")
    if outdated := [hook.path for hook in hooks if hook.outdated]:
        message = f"written for an old bd, and may stop git: {some_of(outdated)}"
        return CheckResult("error", message, "delete each, or take its `bd` lines out")
    installed = [hook.name for hook in hooks if hook.installed]
    return fine(", ".join(installed) if installed else "none calls bd, and none has to")


def check_leftovers(workspace: Workspace) -> CheckResult:
    """These are the user's way back to bd, so `--fix` deletes none of them."""
    folder = workspace.location.files_dir
    runtime = (name for name in _BD_RUNTIME_FILES if os.path.exists(os.path.join(folder, name)))
    left = [*layout.bd_databases(folder), *runtime]
    if databases := [name for name in left if name.endswith(".db")]:
        return CheckResult(
            "warning",
            f"beads-ui watches {databases[0]} instead of the log, and so misses changes",
            f"move {some_of(left)} out of {folder}",
        )
    if left:
        message = f"the original bd's {some_of(left)} in {folder}, which beadlog does not use"
        advice = (
            "once `bd import --from-bd PATH --dry-run` finds nothing more to take from the "
            "original program, stop its server and remove them"
        )
        return CheckResult("warning", message, advice)
    where = (workspace.location.start, workspace.environ)
    if (ask_git(*where, "config", "--local", "merge.beads.driver") or "").startswith("bd merge"):
        return CheckResult(
            "warning",
            "git's merge driver for the export calls `bd merge`, which no longer exists",
            "remove merge.beads from git's config",
            lambda: run_git(*where, "config", "--local", "--remove-section", "merge.beads"),
        )
    return fine("none")
