"""`bd doctor`: checks a workspace, and repairs what can be repaired without a person's choice."""

from collections.abc import Callable, Collection
from functools import partial

from msgspec import Struct

from beadlog.eventstore.errors import Failure
from beadlog.eventstore.verify import verify
from beadlog.projections.project.write_guard import refuse_unless_writable
from beadlog.projections.setup import checks
from beadlog.projections.setup.check_result import CheckResult, fine, some_of
from beadlog.projections.stores import takes_in
from beadlog.projections.streams import LOCAL, SYNCED_STREAMS
from beadlog.projections.tracker.cleanup import dangling_edges
from beadlog.projections.tracker.queries.conflicts import list_conflicts
from beadlog.projections.tracker.queries.cycles import find_cycles
from beadlog.projections.values.arguments import listed
from beadlog.projections.values.nouns import counted
from beadlog.projections.workspace import Workspace
from beadlog.sync.maintenance.leftovers import check_leftovers
from beadlog.sync.maintenance.repair import check_logs, repair_logs

DATA_CHECKS = ("Logs", "History", "Cycles", "Dangling edges", "Conflicts")
# What these find, and so repair, would be wrong while events are missing.
_NEED_SOUND_LOGS = {"History", "Cycles", "Dangling edges", "Conflicts"}


class Check(Struct, omit_defaults=True):
    name: str
    status: str
    message: str
    fix: str = ""
    is_fixable: bool = False
    fixed: list[str] = []
    """What `fix=True` found and did."""


@takes_in
def diagnose(
    workspace: Workspace,
    *,
    fix: bool = False,
    source: str | None = None,
    only: Collection[str] | None = None,
) -> list[Check]:
    """Run the checks. `source` is a bundle, git URL or remote to restore damaged logs from."""
    only = None if only is None else listed(only)
    if fix:
        refuse_unless_writable(workspace.location, workspace.environ, read_only=workspace.read_only)
    examinations: dict[str, Callable[[Workspace], CheckResult]] = {
        "Logs": partial(_logs, source=source),
        "History": partial(_history, source=source),
        "Workspace": checks.check_workspace,
        "Config": checks.check_config,
        "Ignore rules": checks.check_ignore_rules,
        "Shield": checks.check_shield,
        "Hooks": checks.check_hooks,
        "Leftovers of bd": check_leftovers,
        "Cycles": _cycles,
        "Dangling edges": _dangling_edges,
        "Conflicts": _conflicts,
    }
    if workspace.location.awaits_moving_over:
        only = ("Workspace", "Config", "Hooks")
    done: list[Check] = []
    for name, examine in examinations.items():
        is_hurt = any(c.status == "error" and c.name in ("Logs", "History") for c in done)
        if (only is None or name in only) and not (is_hurt and name in _NEED_SOUND_LOGS):
            done.append(_checked(name, partial(examine, workspace), fix=fix))
    return done


def _checked(name: str, examine: Callable[[], CheckResult], *, fix: bool) -> Check:
    fixed: list[str] = []
    try:
        finding = examine()
        if fix and finding.repair:
            outcome = finding.repair()
            fixed = outcome if isinstance(outcome, list) else [f"was: {finding.message}"]
            finding = examine()
    except Failure as failure:
        finding = CheckResult("error", failure.message, failure.hint)
    return Check(name, finding.status, finding.message, finding.fix, bool(finding.repair), fixed)


def _logs(workspace: Workspace, source: str | None) -> CheckResult:
    if faults := check_logs(workspace):
        return CheckResult(
            "error",
            some_of([str(fault) for fault in faults], "; "),
            "restore them from the remote or --source, and salvage the rest",
            partial(_repair_logs, workspace, source),
        )
    return fine("every stored byte is sound")


def _repair_logs(workspace: Workspace, source: str | None) -> list[str]:
    return [line for repair in repair_logs(workspace, source) for line in repair.lines()]


def _history(workspace: Workspace, source: str | None) -> CheckResult:
    """The chain is whole, and the cache says what a replay says."""
    count = 0
    for store in map(workspace.store_of, SYNCED_STREAMS):
        verification = verify(store, [LOCAL])
        count += sum(map(len, verification.events.values()))
        if not (problems := verification.problems):
            continue
        message = some_of([problem.message for problem in problems], "; ")
        cache = store.follower.checkpoint
        if cache and all(problem.file == cache.path for problem in problems):
            return CheckResult("error", message, "rebuild the cache", store.discard_checkpoint)
        advice = "`bd sync`, or --fix --source with a clone or bundle that has the events"
        repair = partial(_repair_logs, workspace, source) if source else None
        return CheckResult("error", message, advice, repair)
    return fine(f"{counted(count, 'event')}; the chain is whole, and the cache agrees with it")


def _cycles(workspace: Workspace) -> CheckResult:
    cycles = workspace.tracker.read(lambda board: find_cycles(board, live_only=True))
    if not cycles:
        return fine("none among live issues")
    rounds = [[bead.id for bead in (*cycle, cycle[0])] for cycle in cycles]
    return CheckResult(
        "warning",
        some_of([" → ".join(ids) for ids in rounds], "; "),
        f"choose an edge of each to remove, as in `bd dep remove {rounds[0][0]} {rounds[0][1]}`",
    )


def _dangling_edges(workspace: Workspace) -> CheckResult:
    def named(*, remove: bool = False, spare_live: bool = True) -> list[str]:
        found = dangling_edges(workspace.tracker, remove=remove, spare_live=spare_live)
        return [f"{edge['issue_id']} → {edge['depends_on_id']}" for edge in found]

    def repair() -> list[str]:
        return [f"removed {edge}" for edge in named(remove=True)]

    if not (edges := named(spare_live=False)):
        return fine("none")
    message = f"these name no issue, and block nothing: {some_of(edges)}"
    if named():
        return CheckResult("warning", message, "remove those that no live work rests on", repair)
    advice = "import the missing issues, or give them up with `bd repair-deps --fix`"
    return CheckResult("warning", message, advice)


def _conflicts(workspace: Workspace) -> CheckResult:
    if found := workspace.tracker.read(lambda board: list_conflicts(board, cycles=False)):
        message = f"{counted(len(found), 'outcome')} of merges that nobody has looked at"
        return CheckResult("warning", message, "see `bd conflicts`")
    return fine("none")
