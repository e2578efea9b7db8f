"""Changing an issue's fields, metadata and comments."""

from typing import Annotated, Any, NotRequired, TypedDict

from msgspec import UNSET, Meta, Raw, UnsetType

from beadlog.projections.tracker.metadata_swap import swap_metadata
from beadlog.projections.tracker.shapes import CommentRecord, Issue
from beadlog.projections.tracker.vocabulary import checked_metadata_key
from beadlog.projections.values import jsontext
from beadlog.serve.operations import LARGE_BODY, Shape, operation
from beadlog.serve.problems import invalid
from beadlog.serve.project import Project
from beadlog.serve.routes.values import (
    Acted,
    Minutes,
    Name,
    Priority,
    Revision,
    Time,
    Word,
    any_json,
    checked_name,
    given,
    text_of,
)


class MetadataPatch(Shape, kw_only=True):
    """`replace` alone; or `merge`, `set` and `unset`, which apply in that order."""

    replace: Raw = any_json()
    merge: dict[str, Raw] = {}
    set: dict[str, Raw] = {}
    unset: list[str] = []


class FieldPatch(Shape, kw_only=True):
    title: Word | UnsetType = UNSET
    description: str | UnsetType = UNSET
    design: str | UnsetType = UNSET
    acceptance_criteria: str | UnsetType = UNSET
    notes: str | UnsetType = UNSET
    append_notes: str | UnsetType = UNSET
    priority: Priority | UnsetType = UNSET
    issue_type: Word | UnsetType = UNSET
    status: Word | UnsetType = UNSET
    assignee: Name | UnsetType = UNSET
    estimated_minutes: Minutes | UnsetType | None = UNSET
    external_ref: Name | UnsetType | None = UNSET
    due_at: Time | UnsetType | None = UNSET
    defer_until: Time | UnsetType | None = UNSET
    metadata: MetadataPatch | UnsetType = UNSET


class Patch(FieldPatch, kw_only=True):
    parent_id: Name | UnsetType = UNSET
    labels: list[Name] | UnsetType = UNSET
    add_labels: list[Name] | UnsetType = UNSET
    remove_labels: list[Name] | UnsetType = UNSET


class Guards(Shape, kw_only=True):
    expected_version: Revision | UnsetType = UNSET
    expected_status: Name | UnsetType = UNSET
    expected_assignee: Name | UnsetType = UNSET
    force_close_policy: bool = False
    force_assignee_transfer: bool = False


class UpdateIssue(Guards, kw_only=True):
    actor: Annotated[str, Meta(min_length=1)]
    patch: Patch

    def __post_init__(self) -> None:
        self.actor = checked_name("actor", self.actor)


class AddComment(Shape, kw_only=True):
    author: Annotated[str, Meta(min_length=1)]
    text: str

    def __post_init__(self) -> None:
        self.author = checked_name("author", self.author)

    @property
    def actor(self) -> str:
        return self.author


class SwapMetadata(Acted, kw_only=True):
    key: Word
    expected: Raw = any_json()
    value: Raw = any_json()


class Updated(TypedDict):
    issue: Issue
    changed: bool
    revision: str


class Swapped(TypedDict):
    swapped: bool
    current: NotRequired[Any]


_ARGUMENTS = {"parent_id": "parent", "labels": "set_labels"}


@operation("PATCH", "issues/{id}", "issues.update", max_body_bytes=LARGE_BODY)
def update_issue(project: Project, id: str, body: UpdateIssue) -> Updated:
    """As `bd update`."""
    changes = {_ARGUMENTS.get(name, name): to for name, to in given(body.patch, Patch).items()}
    issue, changed = project.tracker.outcome(lambda: update(project, id, changes, body))
    return {"issue": issue, "changed": changed, "revision": project.final_revision(id)}


@operation("POST", "issues/{id}/comments", "issues.addComment")
def add_comment(project: Project, id: str, body: AddComment) -> CommentRecord:
    """As `bd comment`."""
    return project.tracker.comment(project.bead(id).id, body.text)


@operation("POST", "issues/{id}:casMetadata", "issues.casMetadata")
def compare_and_set_metadata(project: Project, id: str, body: SwapMetadata) -> Swapped:
    """Set one key if it holds what is expected. Leaving a member out means no such key."""
    swapped, current = swap_metadata(
        project.tracker, project.bead(id).id, body.key, text_of(body.expected), text_of(body.value)
    )
    if current is None:
        return {"swapped": swapped}
    return {"swapped": swapped, "current": Raw(current)}


def update(project: Project, id: str, changes: dict[str, Any], guards: Guards) -> Issue:
    """`changes` are the arguments of `tracker.update`, but for a `MetadataPatch`."""
    _check(changes, guards)
    tracker, changes = project.tracker, dict(changes)
    project.expect(
        id,
        revision=guards.expected_version,
        status=guards.expected_status,
        assignee=guards.expected_assignee,
    )
    if patch := changes.pop("metadata", None):
        changes |= _metadata_changes(project, id, patch)
    changes["one_per_pair"] = True
    may_take = guards.force_assignee_transfer or guards.expected_assignee is not UNSET
    if "status" not in changes:
        return tracker.update(id, force=may_take, **changes)
    if "assignee" in changes and may_take != guards.force_close_policy:
        # The tracker has one `force`, and each of the two here lifts only its own guard.
        tracker.update(id, force=may_take, assignee=changes.pop("assignee"))
    return tracker.update(id, force=guards.force_close_policy, **changes)


def _check(changes: dict[str, Any], guards: Guards) -> None:
    if not changes:
        raise invalid("patch", "the patch is empty")
    if {"notes", "append_notes"} <= changes.keys():
        raise invalid("patch.append_notes", "give notes or append_notes, not both")
    is_expected = guards.expected_assignee is not UNSET
    if guards.force_assignee_transfer and (is_expected or "assignee" not in changes):
        detail = "it needs patch.assignee, and excludes expected_assignee"
        raise invalid("force_assignee_transfer", detail)


def _metadata_changes(project: Project, id: str, patch: MetadataPatch) -> dict[str, Any]:
    if (text := text_of(patch.replace)) is None:
        for key in (*patch.set, *patch.unset):
            checked_metadata_key(key)
        return {"metadata": patch.merge | patch.set, "unset_metadata": patch.unset}
    if patch.merge or patch.set or patch.unset:
        raise invalid("patch.metadata.replace", "replace goes alone")
    present, text = project.bead(id).metadata, jsontext.compact(text)
    if not text.startswith("{"):
        return {"metadata": patch.replace}
    if present and not present.startswith("{"):
        project.tracker.update(id, metadata=None)
    dropped = jsontext.members(present).keys() - jsontext.members(text).keys()
    return {"metadata": patch.replace, "unset_metadata": sorted(dropped)}
