"""`list --format`: the listed issues and the edges among them, for another program."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from beadlog.cli.render.graph_quoting import dot_label, dot_name
from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.shapes import EdgeRecord, Issue
from beadlog.projections.values import jsontext

_PRESETS = {"digraph": "{{.IssueID}} {{.DependsOnID}}"}
_ACTION = re.compile(r"\{\{\s*(.*?)\s*\}\}", re.DOTALL)
_HINT = "use dot, digraph, json, or fields such as '{{.ID}} {{.Title}}' or '{{.DependsOnID}}'"


def formatted(issues: Sequence[Issue], form: str) -> list[str]:
    """A template gives a line for each edge if it names a field of one, else for each issue."""
    if form == "dot":
        return list(_dot(issues))
    template = _PRESETS.get(form, form)
    fields = {action: _field(action) for action in _ACTION.findall(template)}
    if not fields:
        raise Refusal(f"invalid --format {form[:80]!r}", hint=_HINT)

    def line(issue: Issue, edge: Mapping[str, Any]) -> str:
        def value(match: re.Match[str]) -> str:
            is_of_edge, name = fields[match[1]]
            found = (edge if is_of_edge else issue).get(name, "")
            return found if isinstance(found, str) else jsontext.dump(found)

        return _ACTION.sub(value, template)

    if any(is_of_edge for is_of_edge, _ in fields.values()):
        return [line(issue, edge) for issue, edge in _edges(issues)]
    return [line(issue, {}) for issue in issues]


def _field(action: str) -> tuple[bool, str]:
    """Whether a Go field such as `.DependsOnID` or `.Issue.Title` is an edge's, and its key."""
    owner, dot, field = action.rpartition(".")
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", field).lower()
    if dot and owner in ("", ".Issue") and name in Issue.__annotations__:
        return False, name
    if dot and owner in ("", ".Dependency") and name in EdgeRecord.__annotations__:
        return True, name
    raise Refusal(f"invalid --format template: cannot fill in {{{{{action[:80]}}}}}", hint=_HINT)


def _edges(issues: Sequence[Issue]) -> Iterator[tuple[Issue, EdgeRecord]]:
    listed = {issue["id"] for issue in issues}
    for issue in issues:
        edges = issue.get("dependencies", ())
        yield from ((issue, edge) for edge in edges if edge["depends_on_id"] in listed)


def _dot(issues: Sequence[Issue]) -> Iterator[str]:
    yield from ("digraph dependencies {", "  node [shape=box, style=rounded];")
    for issue in issues:
        facts = f"{issue['issue_type']} P{issue['priority']} {issue['status']}"
        label = dot_label(issue["id"], issue["title"], facts)
        yield f"  {dot_name(issue['id'])} [label={label}];"
    for issue, edge in _edges(issues):
        ends = f"{dot_name(issue['id'])} -> {dot_name(edge['depends_on_id'])}"
        yield f"  {ends} [label={dot_label(edge['type'])}];"
    yield "}"
