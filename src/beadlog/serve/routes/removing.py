"""Deleting issues. The history of a lasting issue stays in the log."""

from typing import Annotated, Literal, NotRequired, TypedDict

from msgspec import UNSET, Meta, UnsetType

from beadlog.projections.tracker.sweeping import sweep
from beadlog.projections.values.times import from_datetime
from beadlog.serve.operations import Shape, operation
from beadlog.serve.problems import invalid
from beadlog.serve.project import Project
from beadlog.serve.routes.values import Name, Revision, Time, Word, checked_name

_SKIPS = (
    "pinned",
    "referenced",
    "not_closed",
    "unknown_closed_at",
    "closed_at_or_after_cutoff",
    "unreadable",
)
_REFERENCED_SHOWN = 100


class Removal(Shape, kw_only=True):
    actor: str | UnsetType = UNSET
    dry_run: bool = False

    def __post_init__(self) -> None:
        if self.actor is not UNSET:
            self.actor = checked_name("actor", self.actor)


class Delete(Removal, kw_only=True):
    ids: Annotated[list[Word], Meta(min_length=1, max_length=1000)]
    cascade: bool = False
    force: bool = False
    expected_version: Revision | UnsetType = UNSET


class Sweep(Removal, kw_only=True):
    tier: Literal["ephemeral", "durable"]
    closed_before: Time | UnsetType = UNSET
    pattern: Name = ""
    protect_referenced: bool = True


class Losses(TypedDict):
    dry_run: bool
    dependencies: int
    labels: int
    events: int


class Deleted(Losses):
    deleted: int
    references_updated: int
    orphaned: NotRequired[list[str]]


class Swept(Losses):
    swept: int
    skipped: dict[str, int]
    referenced_ids: NotRequired[list[str]]


@operation("POST", "issues:delete", "issues.delete")
def delete_issues(project: Project, body: Delete) -> Deleted:
    """As `bd delete --force`. Dependents that would stay need `force` or `cascade`."""
    ids = list(dict.fromkeys(body.ids))
    if body.expected_version and len(ids) > 1:
        raise invalid("expected_version", "a revision is that of one issue")
    for id in ids:
        project.expect(id, revision=body.expected_version)
    done = project.tracker.delete(
        ids, cascade=body.cascade, dry_run=body.dry_run, orphan=body.force or body.cascade
    )
    reply = Deleted(
        deleted=len(done.beads),
        references_updated=done.references_updated,
        dry_run=body.dry_run,
        dependencies=done.dependencies_removed,
        labels=done.labels_removed,
        events=0,
    )
    if done.orphans:
        reply["orphaned"] = sorted(bead.id for bead in done.orphans)
    return reply


@operation("POST", "issues:sweep", "issues.sweep", kind="write_alone")
def sweep_issues(project: Project, body: Sweep) -> Swept:
    """Delete closed wisps, as `bd purge` does, or closed lasting issues, as `bd delete` does."""
    done, skipped, referenced = sweep(
        project.tracker,
        ephemeral=body.tier == "ephemeral",
        closed_before=from_datetime(body.closed_before) if body.closed_before else None,
        pattern=body.pattern,
        protect_referenced=body.protect_referenced,
        dry_run=body.dry_run,
    )
    counts = {reason: skipped[reason] for reason in _SKIPS}
    reply = Swept(
        swept=len(done.beads),
        skipped=counts,
        dry_run=body.dry_run,
        dependencies=done.dependencies_removed,
        labels=done.labels_removed,
        events=0,
    )
    if referenced:
        reply["referenced_ids"] = referenced[:_REFERENCED_SHOWN]
    if body.tier == "ephemeral" and not body.dry_run:
        reply["events"] = project.workflows.wisps.sweep()
    return reply
