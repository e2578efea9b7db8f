"""Keeping a claim alive, and freeing those that were not. bd's API has neither."""

from datetime import timedelta
from typing import Annotated, TypedDict

from msgspec import UNSET, Meta, UnsetType

from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.shapes import Issue
from beadlog.serve.operations import OURS, operation
from beadlog.serve.project import Project
from beadlog.serve.routes.values import Acted, Batch, Issues, Word

Seconds = Annotated[int, Meta(ge=0, lt=1 << 31)]


class Heartbeat(Acted, kw_only=True):
    ttl_seconds: Seconds | UnsetType = UNSET


class Reclaim(Acted, kw_only=True):
    older_than_seconds: Seconds | UnsetType = UNSET
    idle_seconds: Seconds | UnsetType = UNSET
    ids: Batch[Word] | UnsetType = UNSET
    assignee: Word | UnsetType = UNSET
    labels: list[Word] = []
    any_replica: bool = False
    dry_run: bool = False


class Renewed(TypedDict):
    issue: Issue


@operation("POST", OURS + "issues/{id}:heartbeat", "beadlog.heartbeat")
def heartbeat(project: Project, id: str, body: Heartbeat) -> Renewed:
    """As `bd heartbeat`."""
    return {"issue": project.tracker.heartbeat(project.bead(id).id, _span(body.ttl_seconds))}


@operation("POST", OURS + "issues:reclaim", "beadlog.reclaim")
def reclaim(project: Project, body: Reclaim) -> Issues:
    """As `bd reclaim`. The issues are given as they were held."""
    ids = [project.bead(id).id for id in body.ids or ()]
    freed = project.tracker.reclaim(
        Filter(ids=ids, assignee=body.assignee or None, labels=body.labels),
        older_than=_span(body.older_than_seconds),
        idle=_span(body.idle_seconds),
        any_replica=body.any_replica,
        dry_run=body.dry_run,
    )
    return {"items": freed}


def _span(seconds: int | UnsetType) -> timedelta | None:
    return None if seconds is UNSET else timedelta(seconds=seconds)
