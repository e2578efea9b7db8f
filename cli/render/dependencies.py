"""Dependencies as text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from beadlog.cli.output import Output, one_line
from beadlog.cli.render.graph_quoting import mermaid_label
from beadlog.cli.render.listing import branches
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.values.nouns import counted


def summary(output: Output, issue: Issue) -> str:
    state = output.paint(f"[P{issue['priority']}] ({issue['status']})", "dim")
    return one_line(f"{output.paint(issue['id'], 'cyan')}: {issue['title']} {state}")


def tree_lines(output: Output, nodes: Sequence[Issue], direction: str) -> Iterator[str]:
    """With both directions, what comes before the root depends on it."""
    top = next(place for place, node in enumerate(nodes) if node["depth"] == 0)
    root = nodes[top]
    halves = [("Dependent" if direction == "up" else "Dependency", nodes[top:])]
    if top:
        halves.append(("Dependent", [root, *nodes[:top]]))
    for name, half in halves:
        yield from (f"🌲 {name} tree for {root['id']}:", "")
        for lead, node in branches(half, lambda node: node["parent_id"]):
            via = f" via {node['edge_from_parent']}" if "edge_from_parent" in node else ""
            yield output.paint(lead, "dim") + summary(output, node) + output.paint(via, "dim")
        yield ""


def mermaid_lines(nodes: Sequence[Issue], direction: str) -> Iterator[str]:
    """Each arrow runs from the issue that depends."""
    names = {node["id"]: f"n{place}" for place, node in enumerate(nodes)}
    yield "flowchart TD"
    for node in nodes:
        label = mermaid_label(f"{node['id']} {node['status']}", node["title"])
        yield f"  {names[node['id']]}[{label}]"
    is_dependent = direction != "down"
    for node in nodes:
        if node["depth"]:
            ends = (names[node["parent_id"]], names[node["id"]])
            yield "  " + " --> ".join(reversed(ends) if is_dependent else ends)
        elif direction == "both":
            is_dependent = False


def explanation_lines(output: Output, report: Mapping[str, Any]) -> Iterator[str]:
    yield output.paint(f"Ready ({counted(len(report['ready']), 'issue')}):", "bold")
    for issue in report["ready"]:
        resolved = ", ".join(issue["resolved_blockers"])
        yield f"  {summary(output, issue)}"
        yield f"    {issue['reason']}{resolved and ': '}{resolved}"
    yield from ("", output.paint(f"Blocked ({counted(len(report['blocked']), 'issue')}):", "bold"))
    for issue in report["blocked"]:
        yield f"  {summary(output, issue)}"
        yield from (f"    blocked by {summary(output, other)}" for other in issue["blocked_by"])
    for cycle in report.get("cycles", ()):
        yield f"⚠ Cycle: {' → '.join([*cycle, cycle[0]])}"
