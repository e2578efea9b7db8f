"""Several issues and the edges between them, to be created together."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from beadlog.eventstore.errors import Refusal
from beadlog.projections.project.textfiles import refuse_unfinished_merge
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.rules import editing, ids, links, values
from beadlog.projections.tracker.session import Session
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.tracker.vocabulary import BLOCKS, PARENT_CHILD
from beadlog.projections.values import jsontext
from beadlog.projections.values.arguments import listed


class Node(NamedTuple):
    key: str
    fields: dict[str, Any]
    """The arguments of `Tracker.create`."""
    place: str = ""
    """Where it was read, such as `plan.md:12`, for messages."""
    metadata_refs: Mapping[str, str] = {}
    """Metadata keys, each with the key of the node whose id it is to hold."""


class Link(NamedTuple):
    """`source` depends on `target`. Each is a key of the plan, or else an issue's id."""

    source: str
    target: str
    type: str = BLOCKS
    place: str = ""
    metadata: str = ""
    """As JSON text."""


class Plan(NamedTuple):
    nodes: Sequence[Node]
    links: Sequence[Link] = ()
    warnings: Sequence[str] = ()

    def with_defaults(self, defaults: Mapping[str, Any]) -> "Plan":
        """A node's own fields win, and labels add up."""
        children = {link.source for link in self.links if link.type == PARENT_CHILD}

        def filled(node: Node) -> Node:
            labels = listed(defaults.get("labels", ())) + listed(node.fields.get("labels", ()))
            fields = {**defaults, **node.fields, "labels": labels}
            if node.key in children and "parent" not in node.fields:
                fields.pop("parent", None)
            return node._replace(fields=fields)

        return self._replace(nodes=list(map(filled, self.nodes)))


def numbered_lines(text: str, name: str) -> Iterator[tuple[str, str]]:
    """Each line of a file with its place. A merge that was left unfinished is refused."""
    text = text.replace("\r", "\n")
    refuse_unfinished_merge(text, name)
    for number, line in enumerate(text.split("\n"), 1):
        yield f"{name}:{number}", line


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where in a file the cause of a refusal is."""
    try:
        yield
    except Refusal as refusal:
        if not place:
            raise
        raise Refusal(f"{place}: {refusal.message}", hint=refusal.hint, code=refusal.code) from None


def carry_out(session: Session, plan: Plan, create: Callable[..., Issue]) -> dict[str, Issue]:
    board, uids = session.board, dict[str, bytes]()
    session.warnings += plan.warnings
    for node in plan.nodes:
        with located(node.place):
            if node.key in uids:
                raise Refusal(f"duplicate key {node.key!r}", hint="give each node its own key")
            with session.warning_of(node.place or node.key):
                uids[node.key] = board.find(create(**_usable(board, node.fields))["id"]).uid
    for node in (node for node in plan.nodes if node.metadata_refs):
        with located(node.place):
            refs = {
                name: jsontext.dump(board[uids[k]].id) for name, k in node.metadata_refs.items()
            }
            session.emit(editing.set_metadata(board[uids[node.key]], refs))
    for link in plan.links:
        with located(link.place):
            source = board[uids[link.source]] if link.source in uids else board.find(link.source)
            target: Bead | str
            if link.target in uids:
                target = board[uids[link.target]]
            elif link.type == PARENT_CHILD:
                target = values.checked_parent(board, link.target)
            else:
                target = links.find_target(board, source, link.target)
            session.emit(
                links.link(board, session.actor, source, target, link.type, metadata=link.metadata)
            )
    return {key: records.issue(board, board[uid]) for key, uid in uids.items()}


def _usable(board: Board, fields: dict[str, Any]) -> dict[str, Any]:
    """Many plans number their nodes in `id`, as 1 or `step-1`, and mean no issue's id by it."""
    given = fields.get("id")
    if not given or fields.get("force") or ids.has_allowed_prefix(board, given):
        return fields
    board.warn(f"the id {given[:80]!r} does not start with {board.prefix}-, so a new one is made")
    return {name: value for name, value in fields.items() if name != "id"}
