"""Guessing which workflow run a gate is waiting for."""

from collections.abc import Iterable

from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.values.times import SECOND_US, from_datetime
from beadlog.projections.workflows.github import Run

_LEAST_POINTS = 30
_POINTS_WITHIN_MINUTES = ((30, 5), (20, 10), (10, 30))


def best_run(gate: Bead, runs: Iterable[Run], branch: str, commit: str, since: int) -> Run | None:
    """`branch` and `commit` are those checked out. Runs created before `since` do not count."""
    hint = _bare(gate.await_id)
    best, most = None, _LEAST_POINTS - 1
    for run in runs:
        if run.database_id <= 0 or run.created_at is None:
            continue
        if (created := from_datetime(run.created_at)) < since:
            continue
        if hint and hint not in (_bare(run.workflow_name), _bare(run.name)):
            continue
        minutes = abs(created - gate.created_at) / (60 * SECOND_US)
        points = (
            (200 if hint else 0)
            + (100 if commit and run.head_sha == commit else 0)
            + (50 if branch and run.head_branch == branch else 0)
            + next((worth for worth, within in _POINTS_WITHIN_MINUTES if minutes < within), 0)
            + (5 if run.status in ("queued", "in_progress") else 0)
        )
        if points > most:
            best, most = run, points
    return best


def _bare(workflow: str) -> str:
    return workflow.casefold().removesuffix(".yml").removesuffix(".yaml")
