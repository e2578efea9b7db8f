"""Reads `create --graph` and `dep add --file`."""

import json
from collections.abc import Container, Iterable
from typing import Any, TypeVar

from msgspec import Struct, ValidationError, convert

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.plans.plan import Link, Node, Plan, located, numbered_lines
from beadlog.projections.tracker.vocabulary import (
    BLOCKS,
    EDGE_TYPES,
    PARENT_CHILD,
    checked_priority,
)
from beadlog.projections.values import jsontext

S = TypeVar("S", bound=Struct)


class _Graph(Struct):
    nodes: list[Any] = []
    edges: list[Any] = []
    commit_message: str = ""


class _Node(Struct):
    key: str
    title: str
    type: str = ""
    status: str = ""
    description: str = ""
    design: str = ""
    acceptance_criteria: str = ""
    notes: str = ""
    assignee: str = ""
    external_ref: str = ""
    priority: float | str | None = None
    labels: tuple[str, ...] = ()
    metadata: Any = None
    parent_key: str = ""
    parent_id: str = ""


class _Edge(Struct):
    from_key: str = ""
    from_id: str = ""
    to_key: str = ""
    to_id: str = ""
    type: str = ""


class _Line(Struct, rename={"source": "from"}):
    source: str = ""
    issue_id: str = ""
    to: str = ""
    depends_on_id: str = ""
    type: str = ""


def read_graph(text: str, name: str) -> Plan:
    ignored: set[str] = set()
    document = _parsed(_unfenced(text, name), name)
    with located(name):
        graph = _as(_Graph, document, ignored)
        if not graph.nodes:
            raise Refusal("the plan has no nodes", hint='give {"nodes": [{"key", "title"}, ...]}')
    given: list[tuple[str, _Node]] = []
    for number, item in enumerate(graph.nodes, 1):
        with located(place := f"{name}: node {number}"):
            given.append((place, _as(_Node, item, ignored)))
    keys, nodes, links = {node.key for _, node in given}, [], []
    for place, node in given:
        with located(place):
            nodes.append(Node(node.key, _fields(node), place))
            if node.parent_key or node.parent_id:
                parent = _end("parent", node.parent_key, node.parent_id, keys)
                links.append(Link(node.key, parent, PARENT_CHILD, place))
    for number, item in enumerate(graph.edges, 1):
        with located(place := f"{name}: edge {number}"):
            edge = _as(_Edge, item, ignored)
            source = _end("from", edge.from_key, edge.from_id, keys)
            target = _end("to", edge.to_key, edge.to_id, keys)
            links.append(Link(source, target, _edge_type(edge.type or BLOCKS), place))
    return Plan(nodes, links, sorted(ignored))


def read_links(text: str, name: str, default_type: str = BLOCKS) -> list[Link]:
    """One JSON object a line, or an array of them as `dep list --json` prints for several ids."""
    text = _unfenced(text, name)
    lines = numbered_lines(text, name)
    items: Iterable[tuple[str, Any]]
    if text.lstrip().startswith("["):
        items = ((f"{name}: edge {n}", item) for n, item in enumerate(_parsed(text, name), 1))
    else:
        filled = ((n, place, line) for n, (place, line) in enumerate(lines, 1) if line.strip())
        items = ((place, _parsed(line, name, n)) for n, place, line in filled)
    links = []
    for place, item in items:
        with located(place):
            line = _as(_Line, item, set())
            source, target = line.source or line.issue_id, line.to or line.depends_on_id
            if not source or not target:
                raise Refusal("an end is missing", hint='give {"from": ID, "to": ID}')
            kind = _edge_type(line.type or default_type)
            links.append(Link(source.strip(), target.strip(), kind, place))
    if not links:
        raise Refusal(f"no dependencies found in {name}", hint='give {"from": ID, "to": ID} lines')
    return links


def _unfenced(text: str, name: str) -> str:
    """Agents wrap JSON in a Markdown fence. No JSON line starts so, and the numbering stays."""
    return "\n".join("" if line[:3] == "```" else line for _, line in numbered_lines(text, name))


def _parsed(text: str, name: str, first_line: int = 1) -> Any:
    try:
        json.loads(text)  # Only this parser says on which line a mistake is.
    except json.JSONDecodeError as error:
        place = f"{name}:{first_line + error.lineno - 1}"
        raise Refusal(f"{place}: invalid JSON: {error.msg}", hint="fix that line") from None
    except (ValueError, RecursionError):
        pass  # Too deep or too long a number for it, which the next step judges.
    return jsontext.load(jsontext.compact(text, f"JSON in {name}"))


def _as(shape: type[S], item: Any, ignored: set[str]) -> S:
    """As Go reads JSON: keys in any case, and null as if absent."""
    if isinstance(item, dict):
        item = {key.lower(): value for key, value in item.items() if value is not None}
        ignored.update(item.keys() - shape.__struct_encode_fields__)
    try:
        return convert(item, shape)
    except ValidationError as error:
        fields = ", ".join(shape.__struct_encode_fields__)
        raise Refusal(str(error), hint=f"give an object with these fields: {fields}") from None


def _fields(node: _Node) -> dict[str, Any]:
    if not node.key:
        raise Refusal("the key is empty", hint="give each node a name that edges can use")
    names = (name for name in node.__struct_fields__ if not name.endswith(("key", "parent_id")))
    fields = {name: getattr(node, name) for name in names if getattr(node, name)}
    if "type" in fields:
        fields["issue_type"] = fields.pop("type")
    if "status" in fields:
        fields["status"] = node.status.lower()
    if node.priority is not None:
        fields["priority"] = checked_priority(str(node.priority).removesuffix(".0"))
    return {"title": "", **fields}


def _end(side: str, key: str, issue_id: str, keys: Container[str]) -> str:
    if bool(key) == bool(issue_id):
        raise Refusal(
            f"give one of {side}_key and {side}_id", hint="a key names a node of the plan"
        )
    if key and key not in keys:
        raise Refusal(f"{side}_key {key[:80]!r} names no node", hint=f"an issue needs {side}_id")
    return key or issue_id


def _edge_type(name: str) -> str:
    """Another spelling of a built-in type must not become a custom one, which blocks nothing."""
    usual = name.strip().lower().replace("_", "-")
    return usual if usual in EDGE_TYPES else name
