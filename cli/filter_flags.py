"""The flags by which listings narrow what they show."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from beadlog.cli.parsing import comma_list
from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.rules.values import checked_priority

F = TypeVar("F", bound=Callable[..., None])

_LIST: dict[str, Any] = {"multiple": True, "callback": comma_list}
_SWITCH: dict[str, Any] = {"is_flag": True}

# Keyed by the `Filter` field that each fills. A command builds only the options that it names.
_FLAGS: dict[str, tuple[tuple[str, ...], dict[str, Any], str]] = {
    "statuses": (("-s", "--status", "--state"), _LIST, "With one of these statuses, or `all`."),
    "include_closed": (("--all",), _SWITCH, "Closed and pinned issues too."),
    "issue_type": (("-t", "--type"), {}, "Of this type."),
    "exclude_types": (("--exclude-type",), _LIST, "Not of these types."),
    "priority": (("-p", "--priority"), {}, "Of this priority."),
    "assignee": (("-a", "--assignee"), {}, "Assigned to this actor."),
    "no_assignee": (("-u", "--unassigned", "--no-assignee"), _SWITCH, "Assigned to nobody."),
    "labels": (("-l", "--label"), _LIST, "With all of these labels."),
    "labels_any": (("--label-any",), _LIST, "With any of these labels."),
    "exclude_labels": (("--exclude-label",), _LIST, "With none of these labels."),
    "parent": (("--parent", "--filter-parent"), {}, "Under this issue."),
    "include_deferred": (("--include-deferred",), _SWITCH, "Also those deferred by a date."),
    "include_ephemeral": (("--include-ephemeral",), _SWITCH, "Wisps too."),
}
LABEL_FLAGS = ("labels", "labels_any", "exclude_labels")


def filter_flags(*names: str) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for name in reversed(names):
            spellings, settings, help_text = _FLAGS[name]
            function = click.option(*spellings, name, help=help_text, **settings)(function)
        return function

    return decorate


def given_filter(flags: dict[str, Any]) -> Filter:
    values = {name: flags[name] for name in _FLAGS if flags.get(name)}
    if "priority" in values:
        values["priority"] = checked_priority(values["priority"])
    if "all" in values.get("statuses", ()):
        values |= {"statuses": (), "include_closed": True}
    return Filter(**values)


def pairs(flag: str, given: Sequence[str]) -> list[tuple[str, str]]:
    for item in given:
        if "=" not in item:
            raise Refusal(
                f"invalid {flag} {item!r}: expected key=value", hint="add `=` and a value"
            )
    return [(key, value) for key, _, value in (item.partition("=") for item in given)]
