"""The types of what the API returns, which is bd's JSON. Empty fields are left out."""

from datetime import datetime
from typing import Any, NotRequired, Required, TypedDict


class EdgeRecord(TypedDict):
    issue_id: str
    depends_on_id: str
    type: str
    created_at: str
    created_by: NotRequired[str]
    metadata: str
    thread_id: NotRequired[str]


class CommentRecord(TypedDict):
    id: str
    issue_id: str
    author: str
    text: str
    created_at: str


class Match(TypedDict):
    """Where a full-text search found its words, and the passage."""

    field: str
    comment_id: NotRequired[str]
    text: str


class Issue(TypedDict, total=False):
    id: Required[str]
    title: Required[str]
    description: str
    design: str
    acceptance_criteria: str
    notes: str
    spec_id: str
    status: Required[str]
    priority: Required[int]
    issue_type: Required[str]
    assignee: str
    owner: str
    estimated_minutes: int
    created_at: Required[str]
    created_by: str
    updated_at: Required[str]
    started_at: str
    closed_at: str
    close_reason: str
    closed_by_session: str
    lease_expires_at: str
    heartbeat_at: str
    lease_granted_node: str
    due_at: str
    defer_until: str
    external_ref: str
    source_system: str
    metadata: Any
    compaction_level: int
    compacted_at: str
    compacted_at_commit: str
    original_size: int
    labels: list[str]
    sender: str
    ephemeral: bool
    no_history: bool
    wisp_type: str
    pinned: bool
    is_template: bool
    bonded_from: Any
    await_type: str
    await_id: str
    timeout: int
    waiters: list[str]
    source_formula: str
    source_location: str
    mol_type: str
    work_type: str
    event_kind: str
    actor: str
    target: str
    payload: str
    # The rest depend on the call.
    dependencies: list[Any]
    """Edges in a listing; whole issues, each with its `dependency_type`, in `show`."""
    dependents: list["Issue"]
    comments: list[CommentRecord]
    dependency_type: str
    dependency_count: int
    dependent_count: int
    comment_count: int
    parent: str
    revision: str
    epic_total_children: int
    epic_closed_children: int
    epic_closeable: bool
    blocked_by: list[str]
    blocked_by_count: int
    already_closed: bool
    depth: int
    parent_id: str
    """In a tree, the issue from which this one was reached."""
    edge_from_parent: str
    truncated: bool
    match: Match


class EpicProgress(TypedDict):
    epic: Issue
    total_children: int
    closed_children: int
    eligible_for_close: bool


class IssueFields(TypedDict, total=False):
    """What `create` and `update` can set. An empty string or None clears a field."""

    description: str
    design: str
    acceptance_criteria: str
    notes: str
    spec_id: str
    status: str
    priority: int
    issue_type: str
    assignee: str
    owner: str
    estimated_minutes: int | None
    closed_by_session: str
    due_at: datetime | None
    defer_until: datetime | None
    external_ref: str
    source_system: str
    sender: str
    ephemeral: bool
    no_history: bool
    wisp_type: str
    pinned: bool
    is_template: bool
    await_type: str
    await_id: str
    timeout: int
    waiters: list[str]
    source_formula: str
    source_location: str
    mol_type: str
    work_type: str
    event_kind: str
    actor: str
    target: str
    payload: str
