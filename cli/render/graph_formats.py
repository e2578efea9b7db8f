"""Dependency graphs for Graphviz and Mermaid. An arrow leads from what is needed to what waits."""

from collections.abc import Sequence

from beadlog.cli.output import shortened
from beadlog.cli.render.graph_quoting import dot_label, dot_name, mermaid_label
from beadlog.projections.tracker.graph import Graph
from beadlog.projections.tracker.vocabulary import BLOCKING_TYPES, BLOCKS, OPEN, PARENT_CHILD

FILLS = {
    "open": "#e3f0fd",
    "in_progress": "#fff0c2",
    "blocked": "#fbdcdc",
    "closed": "#dff2e1",
    "other": "#ececf1",
}
_TITLE_CHARACTERS = 48
_LINE_STYLES = {**dict.fromkeys(BLOCKING_TYPES, "solid"), PARENT_CHILD: "dashed"}


def look_of(graph: Graph, issue_id: str) -> str:
    """One of the keys of `FILLS`. An open issue that has to wait looks blocked."""
    status = graph.issues[issue_id]["status"]
    if status == OPEN and issue_id in graph.blocked:
        return "blocked"
    return status if status in FILLS else "other"


def dot(graphs: Sequence[Graph]) -> str:
    lines = ["rankdir=LR;", 'node [shape=box, style="rounded,filled", fontname="Helvetica"];']
    for graph in graphs:
        for issue_id in graph.issues:
            label, fill = dot_label(*_label(graph, issue_id)), FILLS[look_of(graph, issue_id)]
            lines.append(f'{dot_name(issue_id)} [label={label}, fillcolor="{fill}"];')
        for edge in graph.edges:
            kind = edge["type"]
            label = "" if kind in (BLOCKS, PARENT_CHILD) else f", label={dot_label(kind)}"
            ends = f"{dot_name(edge['depends_on_id'])} -> {dot_name(edge['issue_id'])}"
            lines.append(f"{ends} [style={_LINE_STYLES.get(kind, 'dotted')}{label}];")
    return "digraph beads {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def mermaid(graphs: Sequence[Graph]) -> str:
    # Nodes are numbered, since an id may be a keyword or hold Mermaid's punctuation.
    nodes = {id: f"n{n}" for n, id in enumerate(id for graph in graphs for id in graph.issues)}
    lines = [f"classDef is_{look} fill:{fill},color:#111" for look, fill in FILLS.items()]
    for graph in graphs:
        for issue_id in graph.issues:
            label = mermaid_label(*_label(graph, issue_id))
            lines.append(f"{nodes[issue_id]}[{label}]:::is_{look_of(graph, issue_id)}")
        for edge in graph.edges:
            arrow = "-->" if edge["type"] in BLOCKING_TYPES else "-.->"
            if edge["type"] not in (BLOCKS, PARENT_CHILD):
                arrow += f"|{mermaid_label(edge['type'])}|"
            lines.append(f"{nodes[edge['depends_on_id']]} {arrow} {nodes[edge['issue_id']]}")
    return "flowchart LR\n" + "".join(f"  {line}\n" for line in lines)


def _label(graph: Graph, issue_id: str) -> tuple[str, str]:
    issue = graph.issues[issue_id]
    facts = f"{issue_id} P{issue['priority']} {issue['status']}"
    return facts, shortened(issue["title"], _TITLE_CHARACTERS)
