"""Dependency graphs for a terminal: columns of boxes with arrows, or lists by layer."""

from collections.abc import Iterator, Sequence

from beadlog.cli.output import Output, shortened
from beadlog.cli.render import terminal
from beadlog.cli.render.graph_canvas import draw
from beadlog.cli.render.graph_formats import look_of
from beadlog.cli.render.issue_line import STATUS_ICONS
from beadlog.projections.tracker.graph import Graph
from beadlog.projections.tracker.vocabulary import PARENT_CHILD
from beadlog.projections.values.nouns import counted

_MOST_DRAWN = 200
_STYLES: dict[str, terminal.Style] = {"in_progress": "yellow", "blocked": "red", "closed": "dim"}
_LEGEND = "○ open  ◐ in_progress  ● blocked  ✓ closed  ❄ deferred"


def lines(output: Output, graphs: Sequence[Graph], form: str) -> Iterator[str]:
    """`form` is `compact`, `box`, or empty for the drawing."""
    if not graphs:
        yield "No open issues found"
        return
    alone = [graph for graph in graphs if len(graph.issues) == 1] if len(graphs) > 1 else []
    for graph in graphs[: len(graphs) - len(alone)]:
        layers = graph.layers()
        sizes = f"{counted(len(graph.issues), 'issue')}, {counted(len(layers), 'layer')}"
        yield output.paint(f"📊 Dependency graph for {graph.root} ({sizes})", "bold")
        yield from _body(output, graph, layers, form)
        yield ""
    if alone:
        yield output.paint(f"Without dependencies ({counted(len(alone), 'issue')})", "bold")
        yield from (f"  {_row(output, graph, graph.root)}" for graph in alone)
        yield ""
    yield output.paint(_LEGEND, "dim")


def _body(output: Output, graph: Graph, layers: list[list[str]], form: str) -> Iterator[str]:
    needs, parents = graph.needs(), graph.needs([PARENT_CHILD])
    if not form and len(layers) > 1:  # With no arrow to draw, a list says the same in less room.
        if drawing := _drawing(output, graph, layers, needs):
            yield from drawing
            return
        yield "Too large to draw here, so listed by layer; --html draws any size."
    for number, layer in enumerate(layers):
        yield ""
        yield f"LAYER {number}"
        for issue_id in layer:
            links = (("needs", needs[issue_id]), ("child of", parents[issue_id]))
            notes = [f"{verb} {', '.join(ids)}" for verb, ids in links if ids]
            if form == "box":
                yield from _box([*_caption(output, graph, issue_id, 72), *notes], 0)
            else:
                note = output.paint(f"  ({'; '.join(notes)})", "dim") if notes else ""
                branch = "└──" if issue_id == layer[-1] else "├──"
                yield f"{branch} {_row(output, graph, issue_id)}{note}"


def _drawing(
    output: Output, graph: Graph, layers: list[list[str]], needs: dict[str, list[str]]
) -> list[str]:
    """With the longest titles that fit the terminal; empty if none do."""
    depths = {issue_id: depth for depth, layer in enumerate(layers) for issue_id in layer}
    backwards = [(id, n) for id in needs for n in needs[id] if depths[n] >= depths[id]]
    for characters in (30, 22, 14) if len(graph.issues) <= _MOST_DRAWN else ():
        boxes = {}
        for layer in layers:
            captions = {id: _caption(output, graph, id, characters) for id in layer}
            cells = max(terminal.width(line) for each in captions.values() for line in each)
            boxes.update({id: _box(caption, cells) for id, caption in captions.items()})
        rows = draw(layers, needs, boxes)
        if (columns := terminal.columns()) is None or max(map(terminal.width, rows)) <= columns:
            return [*rows, *(f"↺ {id} also needs {n}, which makes a cycle" for id, n in backwards)]
    return []


def _icon(output: Output, graph: Graph, issue_id: str) -> str:
    look = look_of(graph, issue_id)
    icon = STATUS_ICONS.get(graph.issues[issue_id]["status"] if look == "other" else look, "?")
    return output.paint(icon, _STYLES.get(look, ""))


def _row(output: Output, graph: Graph, issue_id: str) -> str:
    issue = graph.issues[issue_id]
    title = shortened(issue["title"], 72)
    return f"{_icon(output, graph, issue_id)} {issue_id} P{issue['priority']} {title}"


def _caption(output: Output, graph: Graph, issue_id: str, characters: int) -> list[str]:
    issue = graph.issues[issue_id]
    title = shortened(issue["title"].replace("\t", " "), characters)
    facts = output.paint(f"{issue_id} P{issue['priority']}", "dim")
    return [f"{_icon(output, graph, issue_id)} {title}", facts]


def _box(texts: list[str], least_cells: int) -> list[str]:
    cells = max(least_cells, *map(terminal.width, texts))
    rule = "─" * (cells + 2)
    return [f"┌{rule}┐", *(f"│ {terminal.pad(text, cells)} │" for text in texts), f"└{rule}┘"]
