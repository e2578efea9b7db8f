"""The types of the flags that commands share. Import them for type checking only."""

from typing import TypedDict


class FieldFlags(TypedDict):
    description: str | None
    body: str | None
    message: str | None
    body_file: str | None
    stdin: bool | None
    design: str | None
    design_file: str | None
    acceptance_criteria: str | None
    notes: str | None
    append_notes: str | None
    external_ref: str | None
    spec_id: str | None
    assignee: str | None
    priority: str | None
    issue_type: str | None
    status: str | None
    estimated_minutes: int | None
    due: str | None
    defer: str | None
    metadata: str | None


class FilterFlags(TypedDict, total=False):
    """A command has those that it names to `filter_flags`."""

    statuses: list[str] | None
    include_closed: bool | None
    issue_type: str | None
    exclude_types: list[str] | None
    priority: str | None
    priority_min: str | None
    priority_max: str | None
    assignee: str | None
    no_assignee: bool | None
    ids: list[str] | None
    spec_prefix: str | None
    labels: list[str] | None
    labels_any: list[str] | None
    exclude_labels: list[str] | None
    label_pattern: str | None
    label_regex: str | None
    no_labels: bool | None
    metadata_fields: tuple[str, ...] | None
    metadata_keys: tuple[str, ...] | None
    title: str | None
    title_contains: str | None
    desc_contains: str | None
    notes_contains: str | None
    external_contains: str | None
    external_ref: str | None
    empty_description: bool | None
    created_after: str | None
    created_before: str | None
    updated_after: str | None
    updated_before: str | None
    closed_after: str | None
    closed_before: str | None
    due_after: str | None
    due_before: str | None
    defer_after: str | None
    defer_before: str | None
    is_deferred: bool | None
    is_overdue: bool | None
    parent: str | None
    no_parent: bool | None
    pinned: bool | None
    no_pinned: bool | None
    mol_type: str | None
    wisp_type: str | None
    include_templates: bool | None
    include_gates: bool | None
    include_infra: bool | None
    include_deferred: bool | None
    include_ephemeral: bool | None


class ServerFlags(TypedDict):
    server_host: str | None
    server_port: str | None
    server_user: str | None
