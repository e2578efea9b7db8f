"""Checks and tidies the values that a request gives to fields, labels and metadata."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from msgspec import ValidationError, convert

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import FIELD_NAMES, TEXTS, Fields
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.vocabulary import (
    canonical_type,
    checked_priority,
)
from beadlog.projections.values import jsontext
from beadlog.projections.values.arguments import listed
from beadlog.projections.values.times import from_datetime

MAX_TITLE_BYTES = 500
MAX_TEXT_BYTES = 16 * 1024 * 1024
MAX_NAME_CHARACTERS = 255
_MAX_CHARACTERS = {
    "spec_id": 1024,
    **dict.fromkeys(("assignee", "owner", "sender", "external_ref"), MAX_NAME_CHARACTERS),
}
_JUDGMENTS = ("verdict", "cto_verdict", "coo_verdict", "accepted", "findings")


def checked_fields(board: Board, given: Mapping[str, Any]) -> dict[str, Any]:
    values = {}
    for name, value in given.items():
        is_text = name in TEXTS
        if not is_text and name not in FIELD_NAMES:
            if name in _JUDGMENTS or name.startswith(("cto_", "coo_")):
                raise _judgment(name)
            raise Refusal(f"an issue has no field {name!r}", hint="keep other data in metadata")
        if isinstance(value, datetime):
            value = from_datetime(value)
        elif name == "waiters" and value:
            value = tuple(listed(value))
        elif isinstance(value, list):
            value = tuple(value)
        elif value is None and is_text:
            value = ""
        elif value is None:
            value = getattr(Fields(), name)
        if is_text:
            check_text(name, value)
        if (
            name in _MAX_CHARACTERS
            and isinstance(value, str)
            and len(value) > _MAX_CHARACTERS[name]
        ):
            raise Refusal(f"{name} is over {_MAX_CHARACTERS[name]} characters", hint="shorten it")
        values[name] = value
    if "title" in values:
        _check_title(values["title"])
    if isinstance(assignee := values.get("assignee"), str) and assignee.isspace():
        raise Refusal("the assignee is blank", hint='give a name, or "" for nobody')
    if "priority" in values:
        values["priority"] = checked_priority(values["priority"])
    if not TEXTS.issuperset(values):
        split(values)
    if "status" in values and values["status"] not in (statuses := board.statuses()):
        raise Refusal(
            f"invalid status: {values['status']}",
            hint=f"use one of {', '.join(statuses)}, or add it to the config key status.custom",
        )
    if "issue_type" in values:
        values["issue_type"] = _checked_type(board, values["issue_type"])
    if (values.get("estimated_minutes") or 0) < 0:
        raise Refusal("estimate must not be negative", hint="give a number of minutes")
    if values.get("ephemeral") and values.get("no_history"):
        raise Refusal("--ephemeral and --no-history exclude each other", hint="give one of them")
    return values


def split(values: Mapping[str, Any]) -> tuple[Fields, dict[str, str]]:
    """Values as an event holds them: the structure, and the texts that are not empty."""
    try:
        fields = convert({n: v for n, v in values.items() if n in FIELD_NAMES}, Fields)
    except ValidationError as error:
        raise Refusal(f"invalid value: {error}", hint="check the field's type") from None
    return fields, {name: value for name, value in values.items() if name in TEXTS and value}


def check_text(name: str, value: object) -> None:
    if not isinstance(value, str):
        raise Refusal(f"{name} must be text, not {type(value).__name__}", hint="give a string")
    if len(value) * 4 > MAX_TEXT_BYTES and len(value.encode(errors="replace")) > MAX_TEXT_BYTES:
        raise Refusal(
            f"{name} is over the limit of {MAX_TEXT_BYTES >> 20} MiB",
            hint="keep large content in a file and refer to it",
        )


def checked_labels(labels: Iterable[str]) -> list[str]:
    tidy = list(dict.fromkeys(filter(None, map(str.strip, listed(labels))))) if labels else []
    for label in tidy:
        if len(label) > MAX_NAME_CHARACTERS or "\0" in label:
            raise Refusal(
                f"invalid label {label[:40]!r}",
                hint=f"a label has at most {MAX_NAME_CHARACTERS} characters, and no NUL",
            )
    return tidy


def doubts_about_labels(labels: Iterable[str]) -> list[str]:
    return [
        f"the label {label!r} has a {'comma' if ',' in label else 'space'} in it, "
        "and is stored as one"
        for label in labels
        if "," in label or " " in label
    ]


def unreserved_labels(labels: Iterable[str]) -> list[str]:
    tidy = checked_labels(labels)
    if any(label.startswith("provides:") for label in tidy):
        raise Refusal(
            "'provides:' labels are reserved for cross-project capabilities",
            hint="other projects wait for them; `bd update ID --add-label` sets one on purpose",
        )
    return tidy


def checked_parent(board: Board, issue_id: str) -> Bead:
    if (parent := board.by_id(issue_id)) is None:
        raise Refusal(f"parent issue {issue_id} not found", hint="give the parent's full id")
    return parent


def checked_prefix(board: Board, prefix: str) -> str:
    allowed = [
        each.rstrip("-") for each in (board.prefix, *board.listed_setting("allowed_prefixes"))
    ]
    if prefix.rstrip("-") not in allowed:
        raise Refusal(
            f"prefix mismatch: this workspace uses {', '.join(allowed)}, not {prefix[:80]!r}",
            hint="add it to the config key allowed_prefixes, or use -C to reach another workspace",
        )
    return prefix.rstrip("-")


def metadata_text(metadata: object) -> str:
    """Metadata as it is stored. Pass `msgspec.Raw` for JSON that is text already."""
    text = "" if metadata is None else jsontext.compact(jsontext.dump(metadata), "metadata JSON")
    check_text("metadata", text)
    for key in jsontext.members(text) if "cto_" in text or "coo_" in text else ():
        # Only the judges' own keys: a plain `verdict` in metadata may mean anything.
        if key[:4] in ("cto_", "coo_") and key[4:] in ("verdict", "score", "findings"):
            raise _judgment(key)
    return "" if text in ("{}", "null") else text


def _judgment(name: str) -> Refusal:
    return Refusal(
        f"{name} is a judgment, which the tracker does not hold",
        hint="record it with `bd bookbag verdict`, `accept` or `reject`",
    )


def _check_title(title: str) -> None:
    if not title.strip():
        raise Refusal("title required: it cannot be empty", hint="say in a line what is to be done")
    if (size := len(title.encode(errors="replace"))) > MAX_TITLE_BYTES:
        raise Refusal(
            f"title must be {MAX_TITLE_BYTES} bytes or less (got {size})",
            hint="put the rest in the description",
        )


def _checked_type(board: Board, name: str) -> str:
    issue_type = canonical_type(name)
    if issue_type not in (types := board.issue_types()) and issue_type not in board.infra_types():
        raise Refusal(
            f"invalid issue type: {name}",
            hint=f"use one of {', '.join(types)}, or add it to the config key types.custom",
        )
    return issue_type
