"""Creating issues."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Raw, UnsetType

from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.tracker.vocabulary import WAITS_FOR
from beadlog.serve.operations import LARGE_BODY, Shape, operation
from beadlog.serve.project import Project
from beadlog.serve.routes.dependencies import link
from beadlog.serve.routes.values import (
    Acted,
    Batch,
    Issues,
    Minutes,
    Name,
    Priority,
    Time,
    Word,
    any_json,
    checked_name,
    given,
)


class Essentials(Shape, kw_only=True):
    title: Word
    issue_type: Word
    priority: Priority = 0
    description: str = ""
    design: str = ""
    acceptance_criteria: str = ""
    assignee: Name = ""
    labels: list[Name] = []


class NewIssue(Essentials, kw_only=True):
    id: Name = ""
    notes: str = ""
    status: Name = ""
    owner: Name = ""
    sender: Name = ""
    external_ref: Name = ""
    estimated_minutes: Minutes | UnsetType = UNSET
    due_at: Time | UnsetType = UNSET
    defer_until: Time | UnsetType = UNSET
    metadata: Raw = any_json()
    ephemeral: bool = False
    no_history: bool = False


class Dependency(Shape, kw_only=True):
    target_id: Word
    type: Word


class DirectedDependency(Dependency, kw_only=True):
    reverse: bool = False
    metadata: Raw = any_json()


class WaitsFor(Shape, kw_only=True):
    spawner_id: Word
    gate: Literal["all-children", "any-children"] = "all-children"


class CreateIssue(NewIssue, kw_only=True):
    actor: Annotated[str, Meta(min_length=1)]
    parent_id: Name = ""
    inherit_labels_from_parent: bool = False
    force_id_prefix: bool = False
    dependencies: Annotated[list[DirectedDependency], Meta(max_length=100)] = []
    waits_for: WaitsFor | UnsetType = UNSET

    def __post_init__(self) -> None:
        self.actor = checked_name("actor", self.actor)


class BatchCreateItem(Essentials, kw_only=True):
    dependencies: Annotated[list[Dependency], Meta(max_length=100)] = []


class BatchCreate(Acted, kw_only=True):
    items: Batch[BatchCreateItem]


@operation("POST", "issues", "issues.create", max_body_bytes=LARGE_BODY)
def create_issue(project: Project, body: CreateIssue) -> Issue:
    """As `bd create`, but `issue_type` is required and `priority` is 0 unless it is given."""
    issue = project.tracker.create(
        parent=body.parent_id or None,
        inherit_labels=body.inherit_labels_from_parent,
        force=body.force_id_prefix,
        **arguments(body, NewIssue),
    )
    for number, edge in enumerate(body.dependencies):
        ends = (edge.target_id, issue["id"]) if edge.reverse else (issue["id"], edge.target_id)
        link(project, f"dependencies[{number}].target_id", *ends, edge.type, edge.metadata)
    if body.waits_for:
        spawner, gate = body.waits_for.spawner_id, Raw(f'{{"gate":"{body.waits_for.gate}"}}')
        link(project, "waits_for.spawner_id", issue["id"], spawner, WAITS_FOR, gate)
    return project.tracker.get(issue["id"]) if body.dependencies or body.waits_for else issue


@operation("POST", "issues:batchCreate", "issues.batchCreate", max_body_bytes=LARGE_BODY)
def batch_create_issues(project: Project, body: BatchCreate) -> Issues:
    """Create all of these, or none."""
    issues = []
    for number, item in enumerate(body.items):
        issues.append(issue := project.tracker.create(**arguments(item, Essentials)))
        for place, edge in enumerate(item.dependencies):
            param = f"items[{number}].dependencies[{place}].target_id"
            link(project, param, issue["id"], edge.target_id, edge.type)
    return {"items": issues}


def arguments(new: Essentials, described_by: type[Essentials]) -> dict[str, Any]:
    """Those of `tracker.create`. A member that is empty was not given, but a zero was."""
    return {name: value for name, value in given(new, described_by).items() if value or value == 0}
