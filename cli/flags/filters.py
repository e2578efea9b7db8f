"""The flags by which listings narrow what they show."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from beadlog.cli.flags.inputs import pairs
from beadlog.cli.needs import ISSUE
from beadlog.cli.parsing import F, comma_list, deferred_flags
from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.filters import Filter

if TYPE_CHECKING:
    from beadlog.cli.flags.shapes import FilterFlags

_LIST: dict[str, Any] = {"multiple": True, "callback": comma_list, "metavar": "A,B"}
_MANY: dict[str, Any] = {"multiple": True}
_SWITCH: dict[str, Any] = {"is_flag": True}
_TIME: dict[str, Any] = {"metavar": "TIME"}

_CONTAINED = {
    "title": "title",
    "title_contains": "title",
    "desc_contains": "description",
    "notes_contains": "notes",
    "external_contains": "external_ref",
}
_EXACT = ("external_ref", "mol_type", "wisp_type")
_TIMES = {
    "created": "created_at",
    "updated": "updated_at",
    "closed": "closed_at",
    "due": "due_at",
    "defer": "defer_until",
}

# Most are keyed by the `Filter` field that they fill. A command builds only those that it names.
_FLAGS: dict[str, tuple[str, dict[str, Any], str]] = {
    "statuses": ("-s --status --state", _LIST, "With one of these statuses, or `all`."),
    "include_closed": ("--all", _SWITCH, "Closed and pinned issues too."),
    "issue_type": ("-t --type", {}, "Of this type."),
    "exclude_types": ("--exclude-type", _LIST, "Not of these types."),
    "priority": ("-p --priority", {}, "Of this priority."),
    "priority_min": ("--priority-min", {}, "With at least this priority number."),
    "priority_max": ("--priority-max", {}, "With at most this priority number."),
    "assignee": ("-a --assignee", {}, "Assigned to this actor."),
    "no_assignee": ("-u --unassigned --no-assignee", _SWITCH, "Assigned to nobody."),
    "ids": ("--id", {**_LIST, "type": ISSUE}, "With one of these full ids."),
    "spec_prefix": ("--spec", {}, "Whose spec id starts so."),
    "labels": ("-l --label", _LIST, "With all of these labels."),
    "labels_any": ("--label-any", _LIST, "With any of these labels."),
    "exclude_labels": ("--exclude-label", _LIST, "With none of these labels."),
    "label_pattern": ("--label-pattern", {}, "With a label that matches this glob."),
    "label_regex": ("--label-regex", {}, "With a label that matches this expression."),
    "no_labels": ("--no-labels", _SWITCH, "Without labels."),
    "metadata_fields": ("--metadata-field", _MANY, "With this KEY=VALUE in the metadata."),
    "metadata_keys": ("--has-metadata-key", _MANY, "With this key in the metadata."),
    "title": ("--title", {}, "With this in the title, in any case."),
    "title_contains": ("--title-contains", {}, "The same as --title."),
    "desc_contains": ("--desc-contains", {}, "With this in the description."),
    "notes_contains": ("--notes-contains", {}, "With this in the notes."),
    "external_contains": ("--external-contains", {}, "With this in the external reference."),
    "external_ref": ("--external-ref", {}, "With exactly this external reference."),
    "empty_description": ("--empty-description", _SWITCH, "Without a description."),
    **{
        f"{name}_{side}": (f"--{name}-{side}", _TIME, f"With {field} {side} this time.")
        for name, field in _TIMES.items()
        for side in ("after", "before")
    },
    "is_deferred": ("--deferred", _SWITCH, "Deferred, by status or by date."),
    "is_overdue": ("--overdue", _SWITCH, "Past their due date and not closed."),
    "parent": ("--parent --filter-parent", {"type": ISSUE}, "Under this issue."),
    "no_parent": ("--no-parent", _SWITCH, "At the top level."),
    "pinned": ("--pinned", _SWITCH, "Pinned."),
    "no_pinned": ("--no-pinned", _SWITCH, "Not pinned."),
    "mol_type": ("--mol-type", {}, "Of this molecule type."),
    "wisp_type": ("--wisp-type", {}, "Of this wisp type."),
    "include_templates": ("--include-templates", _SWITCH, "Templates too."),
    "include_gates": ("--include-gates", _SWITCH, "Gates too."),
    "include_infra": ("--include-infra", _SWITCH, "Agents, roles and messages too."),
    "include_deferred": ("--include-deferred", _SWITCH, "Also those deferred by a date."),
    "include_ephemeral": ("--include-ephemeral", _SWITCH, "Wisps too."),
}
LABEL_FLAGS = ("labels", "labels_any", "exclude_labels")
METADATA_FLAGS = ("metadata_fields", "metadata_keys")
RANGE_FLAGS = ("priority_min", "priority_max")
TITLE_FLAGS = ("title", "title_contains")
TEXT_FLAGS = (
    "desc_contains",
    "notes_contains",
    "external_contains",
    "external_ref",
    "empty_description",
)
HISTORY_FLAGS = (
    "created_after",
    "created_before",
    "updated_after",
    "updated_before",
    "closed_after",
    "closed_before",
)
SCHEDULE_FLAGS = (
    "due_after",
    "due_before",
    "defer_after",
    "defer_before",
    "is_deferred",
    "is_overdue",
)


def filter_flags(*names: str) -> Callable[[F], F]:
    flags = {name: _FLAGS[name] for name in names}
    return deferred_flags(
        {n: (words.split(), {"help": text, **rest}) for n, (words, rest, text) in flags.items()}
    )


def spelling_of(name: str) -> str:
    return next(each for each in _FLAGS[name][0].split() if each.startswith("--"))


def given_filter(flags: FilterFlags) -> Filter:
    given: dict[str, Any] = {name: value for name in _FLAGS if (value := flags.get(name))}
    values = {name: value for name, value in given.items() if name in Filter.__struct_fields__}
    for name in given.keys() & {"priority", *RANGE_FLAGS}:
        from beadlog.projections.tracker.vocabulary import checked_priority

        values[name] = checked_priority(given[name])
    if given.keys() & {"mol_type", "wisp_type"}:
        from beadlog.projections.tracker.vocabulary import check_kinds

        check_kinds(given)
    if "all" in values.get("statuses", ()):
        values |= {"statuses": (), "include_closed": True}
    if "no_pinned" in given:
        if "pinned" in given:
            raise Refusal("--pinned and --no-pinned exclude each other", hint="give one of them")
        values["pinned"] = False
    if "metadata_fields" in given:
        values["metadata"] = pairs("--metadata-field", given["metadata_fields"])
    return Filter(**values, **_text_conditions(flags), **_time_bounds(flags))


def _text_conditions(flags: FilterFlags) -> dict[str, Any]:
    equals = [(name, text) for name in _EXACT if (text := flags.get(name))]
    if flags.get("empty_description"):
        equals.append(("description", ""))
    contains = [(field, text) for name, field in _CONTAINED.items() if (text := flags.get(name))]
    return {"equals": tuple(equals), "contains": tuple(contains)}


def _time_bounds(flags: FilterFlags) -> dict[str, Any]:
    bounds: dict[str, tuple[tuple[str, int], ...]] = {"after": (), "before": ()}
    for flag in _FLAGS:
        name, _, side = flag.partition("_")
        if side in bounds and (text := flags.get(flag)):
            from beadlog.cli.flags.times import parse_past_time, parse_time
            from beadlog.projections.values.times import from_datetime

            parse = parse_past_time if flag in HISTORY_FLAGS else parse_time
            bounds[side] += ((_TIMES[name], from_datetime(parse(str(text), spelling_of(flag)))),)
    return bounds
