"""Whether what a gate waits for has happened."""

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from beadlog.eventstore.errors import Failure
from beadlog.projections.bookbag.acceptance import Acceptance
from beadlog.projections.bookbag.model import REJECTED
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.rules.acceptance import BOOKBAG_GATE
from beadlog.projections.tracker.vocabulary import CLOSED
from beadlog.projections.values import jsontext
from beadlog.projections.values.times import SECOND_US
from beadlog.projections.workflows.github import Absent, GitHub, GitHubFailure, Run

RESOLVED, PENDING, ESCALATED, ERROR = "resolved", "pending", "escalated", "error"
TIMER, BEAD, GH_RUN, GH_PR = "timer", "bead", "gh:run", "gh:pr"
CHECKED_TYPES = (TIMER, BEAD, BOOKBAG_GATE, GH_RUN, GH_PR)


class GateCheck(NamedTuple):
    id: str
    outcome: str
    """resolved, pending, escalated or error."""
    reason: str
    run_id: str = ""
    """The run that was found for a gate which named a workflow."""


def examine(
    gate: Bead,
    now: int,
    github: GitHub,
    awaited: Callable[[str], Bead | None],
    judged: Callable[[Bead], Acceptance],
) -> GateCheck:
    """`awaited` finds a bead gate's target, even a deleted one."""
    try:
        if gate.await_type == TIMER:
            return _timer(gate, now)
        if not gate.await_id:
            return GateCheck(gate.id, PENDING, "it has no await_id yet")
        if gate.await_type == BEAD:
            return _bead(gate, awaited(gate.await_id))
        if gate.await_type == BOOKBAG_GATE:
            return _acceptance(gate, judged(gate))
        return _run(gate, github) if gate.await_type == GH_RUN else _pull_request(gate, github)
    except Failure as failure:
        return GateCheck(gate.id, ERROR, failure.message)


def repo_of(bead: Bead) -> str:
    repo = jsontext.members(bead.metadata).get("repo", "null")
    return str(jsontext.load(repo) or "")


def is_run_id(await_id: str) -> bool:
    return await_id.isascii() and await_id.isdecimal()


def _timer(gate: Bead, now: int) -> GateCheck:
    if not gate.timeout:
        return GateCheck(gate.id, ERROR, "timer gate has no timeout")
    left_us = gate.created_at + gate.timeout // 1000 - now
    span = timedelta(seconds=abs(left_us) // SECOND_US)
    if left_us < 0:
        return GateCheck(gate.id, RESOLVED, f"timer expired {span} ago")
    return GateCheck(gate.id, PENDING, f"expires in {span}")


def _bead(gate: Bead, target: Bead | None) -> GateCheck:
    if target is None:
        return GateCheck(gate.id, PENDING, f"bead {gate.await_id} is not known here")
    if target.status == CLOSED:
        return GateCheck(gate.id, RESOLVED, f"bead {target.id} is closed")
    if target.is_deleted:
        return GateCheck(gate.id, ESCALATED, f"bead {target.id} was deleted")
    return GateCheck(gate.id, PENDING, f"bead {target.id} is {target.status}")


def _acceptance(gate: Bead, work: Acceptance) -> GateCheck:
    if work["accepted"]:
        return GateCheck(
            gate.id, RESOLVED, f"{work['bead']} is accepted ({work['submission'][:12]})"
        )
    outcome = ESCALATED if work["outcome"] == REJECTED else PENDING
    return GateCheck(
        gate.id, outcome, f"{work['bead']} is not accepted: {'; '.join(work['missing'])}"
    )


def _run(gate: Bead, github: GitHub) -> GateCheck:
    found = ""
    if not is_run_id(gate.await_id):
        try:
            runs = github.runs_of(gate.await_id, repo_of(gate))
        except GitHubFailure as failure:
            return GateCheck(gate.id, PENDING, failure.message)
        if not runs or runs[0].database_id <= 0:
            return GateCheck(gate.id, PENDING, f"no runs found for workflow '{gate.await_id}'")
        # What is checked out here says nothing of another repository's branches.
        if not (ours := runs if repo_of(gate) else _of_this_checkout(runs, github)):
            reason = (
                f"workflow '{gate.await_id}' has recent runs only on other branches; "
                "`bd gate discover --branch BRANCH` takes one of them"
            )
            return GateCheck(gate.id, PENDING, reason)
        found = str(ours[0].database_id)
    try:
        run = github.run(found or gate.await_id, repo_of(gate))
    except Absent:
        return GateCheck(gate.id, ESCALATED, "workflow run not found", found)
    if run.status != "completed":
        return GateCheck(gate.id, PENDING, f"workflow '{run.name}' is {run.status}", found)
    outcome = RESOLVED if run.conclusion in ("success", "skipped") else ESCALATED
    return GateCheck(gate.id, outcome, f"workflow '{run.name}' ended with {run.conclusion}", found)


def _of_this_checkout(runs: list[Run], github: GitHub) -> list[Run]:
    """Those of its branch, its commit or a tag. Someone else's green run must open no gate."""
    branch, commit = github.checked_out()
    if not (branch or commit):
        return runs
    names = {"", branch, *github.tags()}
    return [run for run in runs if run.head_branch in names or (commit and run.head_sha == commit)]


def _pull_request(gate: Bead, github: GitHub) -> GateCheck:
    try:
        request = github.pull_request(gate.await_id, repo_of(gate))
    except Absent:
        return GateCheck(gate.id, ESCALATED, "pull request not found")
    if request.state == "MERGED":
        return GateCheck(gate.id, RESOLVED, f"PR '{request.title}' was merged")
    if request.state == "CLOSED":
        return GateCheck(gate.id, ESCALATED, f"PR '{request.title}' was closed without merging")
    return GateCheck(gate.id, PENDING, f"PR '{request.title}' is still {request.state.lower()}")
