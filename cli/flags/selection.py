"""`--fields`: only some keys of each issue, wherever in an answer it stands."""

from collections.abc import Sequence
from typing import Any

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.shapes import Issue

# Besides an issue's own, those that one command or another adds to it.
_KNOWN = (*Issue.__annotations__, "changed", "reason", "resolved_blockers")
_KNOWN += ("closed_by", "total_children", "closed_children", "blocking_count")
_NEIGHBOURS = ("dependencies", "dependents", "blocked_by")


def checked_fields(given: str, earlier: str) -> list[str]:
    """Checked before the command runs, so that a slip of the pen claims or creates nothing."""
    names = given.replace(",", " ").split()
    if not names:
        raise Refusal("--fields is empty", hint="name some, as in --fields id,title,status")
    for name in names:
        if name not in _KNOWN:
            from difflib import get_close_matches

            meant = get_close_matches(name.lower(), _KNOWN, n=1, cutoff=0.55)
            guess = f" (did you mean {meant[0]}?)" if meant else ""
            hint = f"the fields are {', '.join(_KNOWN)}"
            raise Refusal(f"unknown field {name[:80]!r} in --fields{guess}", hint=hint)
    return list(dict.fromkeys([*filter(None, earlier.split(",")), *names]))


def selected(value: Any, names: Sequence[str]) -> Any:
    if isinstance(value, list):
        return [selected(item, names) for item in value]
    if not isinstance(value, dict):
        return value
    if not _is_issue(value):
        return {key: selected(item, names) for key, item in value.items()}
    kept = {name: value[name] for name in names if name in value}
    return kept | {name: selected(kept[name], names) for name in _NEIGHBOURS if name in kept}


def may_hold_issues(value: Any) -> bool:
    """An empty list may be one of issues."""
    if isinstance(value, dict):
        return _is_issue(value) or any(map(may_hold_issues, value.values()))
    return isinstance(value, list) and (not value or any(map(may_hold_issues, value)))


def _is_issue(record: dict[str, Any]) -> bool:
    """A conflict, which has `sides`, may name an issue's id and title too."""
    return "id" in record and "title" in record and "sides" not in record
