"""`bd dep`."""

from __future__ import annotations

from functools import partial
from typing import Any

import click

from beadlog import NotFound
from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.inputs import read_source, source_name
from beadlog.cli.needs import ID, ISSUE, Issues, needs
from beadlog.cli.render.issue_line import edge_sentence
from beadlog.cli.shared.listings import max_rows_flag, refuse_too_many
from beadlog.eventstore.errors import Refusal
from beadlog.projections.values.nouns import counted

_no_cycle_check = click.option(
    "--no-cycle-check", is_flag=True, expose_value=False, help="Accepted; a cycle is still refused."
)


@click.group("dep", cls=parsing.Group, aliases={"rm": "remove"}, default="blocks")
def command() -> None:
    """Add, remove and look at dependencies. `bd dep B --blocks A` makes A wait for B."""


@command.command(hidden=True)
@click.argument("words", nargs=-1)
@click.option("-b", "--blocks", "blocked", type=ISSUE, help="The issue that is to wait.")
@_no_cycle_check
@needs("writing")
@click.pass_context
def blocks(context: click.Context, words: tuple[str, ...], blocked: str | None) -> None:
    """Make an issue block another."""
    app: App = context.obj
    if not words and blocked is None:
        click.echo((context.parent or context).get_help())
        return
    if blocked is None:
        raise command.unknown(context.parent or context, words[0])
    if len(words) != 1:
        raise Refusal("--blocks takes one blocker", hint="`bd dep B --blocks A` makes A wait for B")
    edge, changed = app.tracker.outcome(partial(app.tracker.link, blocked, words[0]))
    blocker, blocked = edge["depends_on_id"], edge["issue_id"]
    sentence = edge_sentence(app, blocker, "blocks", blocked)
    app.output.change(
        changed,
        {"status": "added", "blocker_id": blocker, "blocked_id": blocked, "type": edge["type"]},
        f"✓ Added dependency: {sentence}",
        f"{sentence} already",
    )


@command.command()
# An edge belongs to its dependent, wherever it points.
@click.argument("ids", type=Issues(slice(1)), metavar="ISSUE DEPENDS_ON", nargs=-1)
@click.option("--blocked-by", "--depends-on", "other", help="Instead of the second argument.")
@click.option("-t", "--type", "edge_type", default="blocks", help="The kind of dependency.")
@click.option("--file", "path", help="JSON lines of {from, to, type}; `-` is standard input.")
@_no_cycle_check
@needs("writing")
@click.pass_obj
def add(
    app: App, ids: tuple[str, ...], other: str | None, edge_type: str, path: str | None
) -> None:
    """Make the first issue depend on the second."""
    ends = ids if other is None else (*ids, other)
    if len(ends) != (2 if path is None else 0):
        raise Refusal("`bd dep add` takes two issues, or --file alone", hint="bd dep add A B")
    if path is not None:
        _add_from_file(app, path, edge_type)
        return
    edge, changed = app.tracker.outcome(lambda: app.tracker.link(ends[0], ends[1], edge_type))
    source, target = edge["issue_id"], edge["depends_on_id"]
    sentence = f"{edge_sentence(app, source, 'depends on', target)} ({edge_type})"
    app.output.change(
        changed,
        {"status": "added", "issue_id": source, "depends_on_id": target, "type": edge_type},
        f"✓ Added dependency: {sentence}",
        f"{sentence} already",
    )


def _add_from_file(app: App, path: str, edge_type: str) -> None:
    from beadlog.projections.tracker.plans.from_json import read_links

    wanted, tracker = (
        read_links(read_source(path), source_name(path), edge_type, app.output.warn),
        app.tracker,
    )
    added = tracker.batch(lambda: [tracker.outcome(partial(tracker.link_all, [w])) for w in wanted])
    edges, new = [edge for (edge,), _ in added], sum(changed for _, changed in added)
    app.output.change(
        new > 0,
        {"status": "added", "count": len(edges), "dependencies": edges},
        f"✓ Added {counted(new, 'dependency', 'dependencies')}",
        f"{source_name(path)} has no new dependency",
    )


@command.command()
@click.argument("issue_id", type=ISSUE)
@click.argument("depends_on", type=ID)
@needs("writing")
@click.pass_obj
def remove(app: App, issue_id: str, depends_on: str) -> None:
    """Remove a dependency."""
    tracker = app.tracker
    (source, target), changed = tracker.outcome(lambda: tracker.unlink(issue_id, depends_on))
    app.output.change(
        changed,
        {"status": "removed", "issue_id": source, "depends_on_id": target},
        f"✓ Removed dependency: {edge_sentence(app, source, 'no longer depends on', target)}",
        edge_sentence(app, source, "does not depend on", target),
    )


@command.command()
@click.argument("ids", type=ISSUE, metavar="A B", nargs=2)
@needs("writing")
@click.pass_obj
def relate(app: App, ids: tuple[str, str]) -> None:
    """Mark two issues as related, in both directions."""
    (one, other), changed = app.tracker.outcome(lambda: app.tracker.relate(*ids))
    record, pair = {"id1": one, "id2": other, "related": True}, f"{one} ↔ {other}"
    app.output.change(changed, record, f"✓ Linked {pair}", f"{pair} are related already")


@command.command()
@click.argument("ids", type=ISSUE, metavar="A B", nargs=2)
@needs("writing")
@click.pass_obj
def unrelate(app: App, ids: tuple[str, str]) -> None:
    """Undo `relate`."""
    (one, other), changed = app.tracker.outcome(lambda: app.tracker.relate(*ids, related=False))
    record, pair = {"id1": one, "id2": other, "unrelated": True}, f"{one} ↔ {other}"
    app.output.change(changed, record, f"✓ Unlinked {pair}", f"{pair} are not related")


@command.command("list")
@click.argument("ids", type=ISSUE, nargs=-1, required=True)
@click.option(
    "--direction", type=click.Choice(["down", "up"]), default="down", help="up: dependents."
)
@click.option("-t", "--type", "edge_type", help="Only edges of this kind.")
@click.pass_obj
def list_edges(app: App, ids: tuple[str, ...], direction: str, edge_type: str | None) -> None:
    """List what issues depend on, or what depends on them."""
    from beadlog.cli.render.dependencies import summary

    tracker, is_up = app.tracker, direction == "up"
    found: list[Any] = []
    lines = []
    for issue_id in _known(app, ids):
        others = tracker.neighbours(issue_id, up=is_up, type=edge_type or None)
        edges = [] if is_up else tracker.edges(issue_id, type=edge_type)
        found += others if is_up or len(ids) == 1 else edges
        here = {other["id"] for other in others}
        own = [f"  {summary(app.output, o)} via {o['dependency_type']}" for o in others]
        own += (
            f"  {edge['depends_on_id']} (not in this workspace) via {edge['type']}"
            for edge in edges
            if edge["depends_on_id"] not in here
        )
        heading = f"📋 Issues that depend on {issue_id}:" if is_up else f"📋 {issue_id} depends on:"
        nothing = f"No issues depend on {issue_id}" if is_up else f"{issue_id} has no dependencies"
        lines += [heading, *own] if own else [nothing]
    app.output.answer(found, *lines)


@command.command()
@click.argument("issue_id", type=ISSUE)
@click.option("--direction", help="down (what it depends on), up (its dependents) or both.")
@click.option("--reverse", is_flag=True, help="The same as --direction up.")
@click.option("-d", "--max-depth", type=int, default=50, help="Levels to show; 50 by default.")
@click.option("--status", help="Only issues of this status, and the way to them.")
@click.option("--format", "form", type=click.Choice(["mermaid", "json"]), help="Instead of a tree.")
@parsing.idle_flag("--show-all-paths", why="on the tree", is_flag=True)
@max_rows_flag
@click.pass_obj
def tree(
    app: App,
    /,
    issue_id: str,
    direction: str | None,
    reverse: bool,
    form: str | None,
    *,
    max_depth: int,
    max_rows: int | None,
    status: str | None,
) -> None:
    """Show everything that an issue depends on, each issue once."""
    from beadlog.cli.render.dependencies import mermaid_lines, tree_lines

    if reverse and direction not in (None, "", "up"):
        app.output.no_effect("--reverse", "with --direction")
    direction = direction or ("up" if reverse else "down")
    nodes = app.tracker.tree(issue_id, direction=direction, max_depth=max_depth, status=status)
    refuse_too_many(len(nodes), max_rows)
    if form == "mermaid":
        app.output.text(*mermaid_lines(nodes, direction))
    elif form == "json" or app.output.is_json:
        app.output.json(nodes)
    elif nodes:
        app.output.text(*tree_lines(app.output, nodes, direction))
    else:
        app.output.text(f"No issue in the tree of {issue_id} has that status")


@command.command()
@click.pass_obj
def cycles(app: App) -> None:
    """List circles of dependencies, which only a merge or an import can bring."""
    found = app.tracker.cycles()
    members = ([{"id": issue["id"], "issue": issue} for issue in cycle] for cycle in found)
    app.output.answer(
        [{"members": each, "partial": False} for each in members],
        f"⚠ Found {len(found)} dependency cycles:" if found else "✓ No dependency cycles detected",
        *("  " + " → ".join(issue["id"] for issue in (*cycle, cycle[0])) for cycle in found),
    )


def _known(app: App, ids: tuple[str, ...]) -> list[str]:
    """The full ids, each once. One that names nothing is skipped, if another names something."""
    found, missing = [], []
    for each in ids:
        try:
            found.append(app.tracker.get(each)["id"])
        except NotFound as absent:
            missing.append(absent)
    if not found:
        raise missing[0]
    for refusal in missing:
        app.output.warn(f"{refusal.message} (skipped)")
    return list(dict.fromkeys(found))
