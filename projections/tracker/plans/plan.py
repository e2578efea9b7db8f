"""Several issues and the edges between them, to be created together."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from beadlog.eventstore.errors import Refusal
from beadlog.projections.project.textfiles import refuse_unfinished_merge
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.rules import links, values
from beadlog.projections.tracker.session import Session
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.tracker.vocabulary import BLOCKS, PARENT_CHILD
from beadlog.projections.values.arguments import listed


class Node(NamedTuple):
    key: str
    fields: dict[str, Any]
    """The arguments of `Tracker.create`."""
    place: str = ""
    """Where it was read, such as `plan.md:12`, for messages."""


class Link(NamedTuple):
    """`source` depends on `target`. Each is a key of the plan, or else an issue's id."""

    source: str
    target: str
    type: str = BLOCKS
    place: str = ""


class Plan(NamedTuple):
    nodes: Sequence[Node]
    links: Sequence[Link] = ()
    ignored: Sequence[str] = ()
    """Fields of the file that mean nothing here."""

    def with_defaults(self, defaults: Mapping[str, Any]) -> "Plan":
        """A node's own fields win, and labels add up."""

        def filled(node: Node) -> Node:
            labels = listed(defaults.get("labels", ())) + listed(node.fields.get("labels", ()))
            return node._replace(fields={**defaults, **node.fields, "labels": labels})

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
    for node in plan.nodes:
        with located(node.place):
            if node.key in uids:
                raise Refusal(f"duplicate key {node.key!r}", hint="give each node its own key")
            with session.warning_of(node.place or node.key):
                uids[node.key] = board.find(create(**node.fields)["id"]).uid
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
            session.emit(links.link(board, session.actor, source, target, link.type))
    return {key: records.issue(board, board[uid]) for key, uid in uids.items()}
