"""`bd graph`."""

from typing import Any

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ISSUE
from beadlog.cli.render import graph_formats, graph_text
from beadlog.eventstore.errors import Refusal
from beadlog.projections.pages.graph import render_graph
from beadlog.projections.tracker.graph import Graph, graph_around, open_graphs
from beadlog.projections.tracker.queries.cycles import find_cycles

_DOCUMENTS = {"dot": graph_formats.dot, "mermaid": graph_formats.mermaid}
_FORMATS = ("compact", "box", *_DOCUMENTS, "html", "json")


@click.group("graph", cls=parsing.Group, default="show")
def command() -> None:
    """Draw the dependency graph, or check it for cycles.

    \b
    Examples:
      bd graph ID                      boxes and arrows; --compact or --box for lists
      bd graph --all --html > all.html a page that needs no network
      bd graph ID --dot | dot -Tsvg    or --mermaid
      bd graph check
    """


@command.command()
@click.argument("issue_id", type=ISSUE, required=False)
@click.option("--all", "everything", is_flag=True, help="Every unclosed issue.")
@click.option("--open", "active_only", is_flag=True, help="No closed or deferred issues; compact.")
@click.option("--compact", is_flag=True, help="One line for each issue, by layer.")
@click.option("--box", is_flag=True, help="One box for each issue, by layer.")
@click.option("--dot", is_flag=True, help="For Graphviz.")
@click.option("--mermaid", is_flag=True, help="For Mermaid.")
@click.option("--html", is_flag=True, help="An interactive page in one file.")
@click.option("--format", "named", type=click.Choice(_FORMATS), help="The same, by name.")
@click.pass_obj
def show(
    app: App,
    /,
    issue_id: str | None,
    everything: bool,
    named: str | None,
    *,
    active_only: bool,
    compact: bool,
    box: bool,
    dot: bool,
    mermaid: bool,
    html: bool,
) -> None:
    """Draw an issue and all that is linked to it. The word `show` may be left out."""
    if bool(issue_id) == everything:
        raise Refusal("give either an issue ID or --all", hint="`bd graph --all` draws open work")
    forms = {"compact": compact, "box": box, "dot": dot, "mermaid": mermaid, "html": html}
    form, *others = {name for name in _FORMATS if forms.get(name) or name == named} or [""]
    if others:
        raise Refusal("cannot draw in more than one format", hint="give one of the flags")
    if form == "html":
        if active_only:
            app.output.no_effect("--open", "with --html")
        app.output.raw(app.tracker.read(lambda board: render_graph(board, issue_id)))
        return
    if issue_id:
        graphs = [app.tracker.read(lambda b: graph_around(b, issue_id, active_only=active_only))]
    else:
        graphs = app.tracker.read(lambda board: open_graphs(board, active_only=active_only))
    if active_only and not form:
        form = "compact"
    if form == "json" or (app.output.is_json and form not in _DOCUMENTS):
        app.output.json(list(map(_component, graphs)) if everything else _record(graphs[0]))
    elif form in _DOCUMENTS:
        app.output.raw(_DOCUMENTS[form](graphs))
    else:
        app.output.text(*graph_text.lines(app.output, graphs, form))


@command.command()
@click.pass_obj
def check(app: App) -> None:
    """Look for dependency cycles; exit 1 if there are any."""
    cycles = app.tracker.read(lambda board: [[b.id for b in c] for c in find_cycles(board)])
    app.output.answer(
        {"clean": not cycles, "cycles": cycles, "summary": {"cycle_count": len(cycles)}},
        f"✗ Found {len(cycles)} dependency cycle(s):" if cycles else "✓ No dependency cycles",
        *("  " + " → ".join([*cycle, cycle[0]]) for cycle in cycles),
    )
    if cycles:
        raise click.exceptions.Exit(1)


def _record(graph: Graph) -> dict[str, Any]:
    issues = list(graph.issues.values())
    return {"root": graph.issues[graph.root], "issues": issues, "layout": graph.layout()}


def _component(graph: Graph) -> dict[str, Any]:
    members = {"Root": graph.issues[graph.root], "Issues": list(graph.issues.values())}
    return {**members, "Dependencies": graph.edges, "IssueMap": graph.issues}
