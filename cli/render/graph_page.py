"""Dependency graphs as one HTML page, which loads nothing and runs only its own script."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from hashlib import sha256
from html import escape
from importlib.resources import files

from beadlog.cli.output import shortened
from beadlog.cli.render.graph_formats import FILLS, look_of
from beadlog.cli.render.terminal import visible
from beadlog.projections.tracker.graph import Graph
from beadlog.projections.tracker.vocabulary import BLOCKING_TYPES, PARENT_CHILD

_WIDTH, _HEIGHT, _COLUMN, _ROW, _MARGIN = 250, 50, 320, 62, 6
_Places = dict[str, tuple[int, int]]


def page(graphs: Sequence[Graph]) -> str:
    style, script = (
        files("beadlog.cli.render").joinpath(f"graph_page.{kind}").read_text("utf-8")
        for kind in ("css", "js")
    )
    style += "".join(f".{look} {{ --fill: {fill}; }}\n" for look, fill in FILLS.items())
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    title = _text(graphs[0].root) if len(graphs) == 1 else "Open issues"
    count = sum(len(graph.issues) for graph in graphs)
    key = "".join(f'<span class="key {look}">{look.replace("_", " ")}</span>' for look in FILLS)
    linked = "".join(_section(graph) for graph in graphs if len(graph.issues) > 1)
    if alone := "".join(_picture(graph) for graph in graphs if len(graph.issues) == 1):
        alone = f"<section><h2>Without dependencies</h2><div>{alone}</div></section>"
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}: dependency graph</title>
<style>{style}</style>
<header><h1>{title} <small>{count} issues</small></h1>
<input type="search" placeholder="Find an id or a title" aria-label="Find an id or a title">
<p>{key} → blocks &nbsp; ╌ parent of &nbsp; ⋯ other link</p></header>
<svg width="0" height="0" aria-hidden="true"><marker id="head" viewBox="0 0 8 8" refX="8" refY="4"
 markerWidth="6" markerHeight="6" orient="auto"><path d="M0 0L8 4L0 8z"/></marker></svg>
<main>{linked}{alone}</main>
<aside hidden><h2></h2><p></p><pre></pre></aside>
<script>{script}</script>
</html>
"""


def _text(text: str) -> str:
    return escape(visible(text))


def _section(graph: Graph) -> str:
    heading = _text(f"{graph.root}: {shortened(graph.issues[graph.root]['title'])}")
    return f"<section><h2>{heading}</h2><div>{_picture(graph)}</div></section>\n"


def _picture(graph: Graph) -> str:
    places = _places(graph)
    width = max(x for x, _ in places.values()) + _WIDTH + (_MARGIN if len(places) == 1 else 60)
    height = max(y for _, y in places.values()) + _HEIGHT + _MARGIN
    parts = "\n".join([*_edges(graph, places), *_nodes(graph, places)])
    return f'<svg width="{width}" height="{height}">{parts}</svg>'


def _places(graph: Graph) -> _Places:
    """Parents lie left of their children, and no issue lies above all that it needs."""
    ordering = (*BLOCKING_TYPES, PARENT_CHILD)
    needs = graph.needs(ordering)
    places: _Places = {}
    for column, layer in enumerate(graph.layers(ordering)):
        wishes = {
            id: max((places[n] for n in needs[id] if n in places), default=(0, 0))[1]
            for id in layer
        }
        free = _MARGIN
        for issue_id in sorted(layer, key=wishes.__getitem__):
            places[issue_id] = (_MARGIN + column * _COLUMN, max(free, wishes[issue_id]))
            free = places[issue_id][1] + _ROW
    return places


def _edges(graph: Graph, places: _Places) -> Iterator[str]:
    for edge in graph.edges:
        source, target, kind = edge["depends_on_id"], edge["issue_id"], edge["type"]
        (x1, y1), (x2, y2) = places[source], places[target]
        # An edge within one column bends out to the right and comes back.
        x2, pull = (x2 + _WIDTH, 50) if x1 == x2 else (x2, -50)
        x1, y1, y2 = x1 + _WIDTH, y1 + _HEIGHT // 2, y2 + _HEIGHT // 2
        style = "blocks" if kind in BLOCKING_TYPES else "parent" if kind == PARENT_CHILD else "link"
        yield (
            f'<path class="edge {style}" data-from="{_text(source)}" data-to="{_text(target)}" '
            f'd="M{x1} {y1}C{x1 + 50} {y1} {x2 + pull} {y2} {x2} {y2}">'
            f"<title>{_text(f'{target} depends on {source} ({kind})')}</title></path>"
        )


def _nodes(graph: Graph, places: _Places) -> Iterator[str]:
    for issue_id, (x, y) in places.items():
        issue = graph.issues[issue_id]
        facts = [issue_id, f"P{issue['priority']}", issue["issue_type"], issue["status"]]
        facts += filter(None, [issue.get("assignee")])
        yield (
            f'<g class="node {look_of(graph, issue_id)}" transform="translate({x} {y})" '
            f'tabindex="0" data-id="{_text(issue_id)}" data-facts="{_text(" · ".join(facts))}">'
            f"<title>{_text(issue['title'])}</title>"
            f"<desc>{_text(issue.get('description', ''))}</desc>"
            f'<rect width="{_WIDTH}" height="{_HEIGHT}" rx="6"/>'
            f'<svg width="{_WIDTH - 6}" height="{_HEIGHT}">'
            f'<text x="10" y="21">{_text(shortened(issue["title"], 31))}</text>'
            f'<text x="10" y="39" class="facts">{_text(" · ".join(facts[:3]))}</text></svg></g>'
        )
