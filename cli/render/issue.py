"""One issue in full, as `bd show` prints it."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from beadlog.cli.output import Output, one_line
from beadlog.cli.render.issue_line import priority_badge, row_line, status_icon, type_badge
from beadlog.projections.tracker.shapes import CommentRecord, Issue
from beadlog.projections.values import jsontext
from beadlog.projections.values.times import in_local_zone

_FACTS = (
    {"created_by": "Owner", "assignee": "Assignee", "issue_type": "Type"},
    {"created_at": "Created", "started_at": "Started", "updated_at": "Updated"},
    {"due_at": "Due", "defer_until": "Deferred until", "estimated_minutes": "Estimate (minutes)"},
    {"lease_expires_at": "Lease expires", "heartbeat_at": "Heartbeat"},
    {"closed_at": "Closed", "close_reason": "Close reason"},
    {"external_ref": "External", "spec_id": "Spec"},
)
_SECTIONS = ("description", "design", "notes", "acceptance_criteria")
_SHOWN_ANYWAY = {
    "id",
    "title",
    "status",
    "priority",
    "labels",
    "metadata",
    "comments",
    "parent",
    "dependencies",
    "dependents",
    *_SECTIONS,
    *(name for line in _FACTS for name in line),
}
# For each type of edge, the headings over the issues at its far end: going out, and coming in.
_NEIGHBOURS = {
    "parent-child": ("PARENT", "CHILDREN"),
    "blocks": ("DEPENDS ON", "BLOCKS"),
    "related": ("RELATED", "RELATED"),
    "relates-to": ("RELATED", "RELATED"),
    "discovered-from": ("DISCOVERED FROM", "DISCOVERED"),
}


def issue_lines(
    output: Output, issue: Issue, *, is_long: bool = False, local_time: bool = False
) -> Iterator[str]:
    fields: Mapping[str, Any] = issue
    yield one_line(
        f"{status_icon(issue, output)} {output.paint(issue['id'], 'cyan')} "
        f"{type_badge(issue, output, upper=True)}· {output.paint(issue['title'], 'bold')}"
        f"   [{priority_badge(issue, output)} · {issue['status'].upper()}]"
    )
    for names in _FACTS:
        shown = ((label, name, fields[name]) for name, label in names.items() if name in fields)
        if facts := [f"{label}: {_value(name, v, local_time)}" for label, name, v in shown]:
            yield " · ".join(facts)
    for name in _SECTIONS:
        if name in fields:
            yield from _section(output, name.replace("_", " ").upper(), [fields[name].rstrip()])
    if "labels" in issue:
        labels = one_line(", ".join(issue["labels"]))
        yield from ("", f"{output.paint('LABELS:', 'bold')} {labels}")
    if "metadata" in issue:
        yield from _section(output, "METADATA", _metadata_lines(issue["metadata"]))
    for heading, others in _grouped_neighbours(issue).items():
        yield from _section(output, heading, _neighbour_lines(output, heading, others))
    if "comments" in issue:
        remarks = comment_lines(output, issue["comments"], local_time=local_time)
        yield from _section(output, "COMMENTS", remarks[1:])
    if is_long:
        rest = (name for name in fields if name not in _SHOWN_ANYWAY)
        yield from _section(output, "DETAILS", [f"  {name}: {fields[name]}" for name in rest])


def comment_lines(
    output: Output, comments: Sequence[CommentRecord], *, local_time: bool = False
) -> list[str]:
    lines = []
    for comment in comments:
        stamp = f"at {_time(comment['created_at'], local_time)} (id {comment['id']})"
        author = output.paint(comment["author"], "cyan")
        lines += ["", one_line(f"[{author}] {output.paint(stamp, 'dim')}")]
        lines += (f"  {line}" for line in comment["text"].split("\n"))
    return lines


def _section(output: Output, heading: str, lines: Sequence[str]) -> list[str]:
    return ["", output.paint(heading, "bold"), *lines]


def _value(name: str, value: Any, local_time: bool) -> str:
    if name.endswith(("_at", "_until")):
        return _time(value, local_time)
    # Further lines, which a close reason often has, are indented so that none reads as a field.
    return "\n  ".join(str(value).splitlines())


def _time(text: str, is_local: bool) -> str:
    if is_local and "0002" < text < "9999":
        return in_local_zone(datetime.fromisoformat(text)).strftime("%Y-%m-%d %H:%M %Z")
    return f"{text[:10]} {text[11:16]} UTC"


def _metadata_lines(metadata: Any) -> list[str]:
    if not isinstance(metadata, dict):
        return [f"  {jsontext.dump(metadata)}"]
    return [f"  {k}: {v if isinstance(v, str) else jsontext.dump(v)}" for k, v in metadata.items()]


def _grouped_neighbours(issue: Issue) -> dict[str, list[Issue]]:
    groups: dict[str, dict[str, Issue]] = {}
    for side, others in enumerate((issue.get("dependencies", []), issue.get("dependents", []))):
        for other in others:
            kind = other["dependency_type"]
            headings = _NEIGHBOURS.get(kind, (kind.upper(), f"{kind.upper()} (INCOMING)"))
            groups.setdefault(headings[side], {})[other["id"]] = other
    return {heading: list(others.values()) for heading, others in groups.items()}


def _neighbour_lines(output: Output, heading: str, others: list[Issue]) -> list[str]:
    from beadlog.projections.tracker.queries.listing import natural_key

    ordered = sorted(others, key=lambda other: natural_key(other["id"]))
    lines = [f"  {row_line(other, output)}" for other in ordered]
    if heading == "CHILDREN":
        closed = sum(other["status"] == "closed" for other in others)
        lines.append(f"  {closed}/{len(others)} complete ({closed * 100 // len(others)}%)")
    return lines
