"""The query parameters that choose issues, as the tracker's `Filter`."""

from typing import Literal

from msgspec import field
from msgspec.structs import replace

from beadlog.projections.tracker.filters import Filter
from beadlog.projections.values.times import from_datetime
from beadlog.serve.operations import Shape
from beadlog.serve.problems import invalid
from beadlog.serve.routes.values import Priority, Time, commas


class Conditions(Shape, kw_only=True):
    issue_type: str | None = field(default=None, name="type")
    assignee: str | None = None
    label: list[str] = []
    label_any: list[str] = []

    def wanted(self) -> Filter:
        return Filter(
            issue_type=self.issue_type,
            assignee=self.assignee,
            labels=tuple(self.label),
            labels_any=tuple(self.label_any),
        )


class WorkConditions(Conditions, kw_only=True):
    exclude_label: list[str] = []
    parent: str | None = None
    metadata_field: list[str] = []
    has_metadata_key: str | None = None
    include_ephemeral: bool = False

    def wanted(self) -> Filter:
        pairs = [each.partition("=") for each in self.metadata_field]
        if not all(key and sign for key, sign, _ in pairs):
            raise invalid("metadata_field", "give it as KEY=VALUE")
        return replace(
            super().wanted(),
            exclude_labels=tuple(self.exclude_label),
            parent=self.parent,
            metadata=tuple((key, value) for key, _, value in pairs),
            metadata_keys=[self.has_metadata_key] if self.has_metadata_key else (),
            include_ephemeral=self.include_ephemeral,
        )


class ReadyConditions(WorkConditions, kw_only=True):
    unassigned: bool = False
    exclude_type: list[str] = []
    label_pattern: str | None = None
    label_regex: str | None = None
    priority: Priority | None = None
    include_deferred: bool = False

    def wanted(self) -> Filter:
        return replace(
            super().wanted(),
            no_assignee=self.unassigned,
            exclude_types=commas(self.exclude_type) or (),
            label_pattern=self.label_pattern,
            label_regex=self.label_regex,
            priority=self.priority,
            include_deferred=self.include_deferred,
        )


class ReadyOrder(ReadyConditions, kw_only=True):
    sort: Literal["priority", "hybrid", "oldest"] = "priority"


class ListConditions(WorkConditions, kw_only=True):
    status: list[str] = []
    all: bool = False
    include_templates: bool = False
    include_gates: bool = False
    include_infra: bool = False
    created_before: Time | None = None
    created_after: Time | None = None

    def wanted(self) -> Filter:
        return replace(
            super().wanted(),
            statuses=[status for status in commas(self.status) if status != "all"],
            include_closed=self.all or self.status == ["all"],
            include_templates=self.include_templates,
            include_gates=self.include_gates,
            include_infra=self.include_infra,
            before=_bounds(created_at=self.created_before),
            after=_bounds(created_at=self.created_after),
        )


class CountConditions(Conditions, kw_only=True):
    status: str | None = None
    priority: Priority | None = None
    priority_min: Priority | None = None
    priority_max: Priority | None = None
    id: str = ""
    title: str = ""
    title_contains: str = ""
    desc_contains: str = ""
    notes_contains: str = ""
    empty_description: bool = False
    no_assignee: bool = False
    no_labels: bool = False
    include_infra: bool = False
    created_after: Time | None = None
    created_before: Time | None = None
    updated_after: Time | None = None
    updated_before: Time | None = None
    closed_after: Time | None = None
    closed_before: Time | None = None

    def wanted(self) -> Filter:
        parts = [
            ("title", self.title),
            ("title", self.title_contains),
            ("description", self.desc_contains),
            ("notes", self.notes_contains),
        ]
        return replace(
            super().wanted(),
            statuses=() if self.status in (None, "all") else [self.status],
            priority=self.priority,
            priority_min=self.priority_min,
            priority_max=self.priority_max,
            ids=commas([self.id]) or (),
            contains=tuple((name, part) for name, part in parts if part),
            equals=[("description", "")] if self.empty_description else (),
            no_assignee=self.no_assignee,
            no_labels=self.no_labels,
            include_infra=self.include_infra,
            after=_bounds(
                created_at=self.created_after,
                updated_at=self.updated_after,
                closed_at=self.closed_after,
            ),
            before=_bounds(
                created_at=self.created_before,
                updated_at=self.updated_before,
                closed_at=self.closed_before,
            ),
        )


def _bounds(**times: Time | None) -> tuple[tuple[str, int], ...]:
    return tuple((name, from_datetime(time)) for name, time in times.items() if time)
