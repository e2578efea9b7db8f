"""Reads `create --graph` and `dep add --file`."""

import json
from collections.abc import Callable, Container, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, TypeVar

from msgspec import Raw, Struct, ValidationError, convert

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.plans.plan import (
    Link,
    Node,
    Plan,
    located,
    numbered_lines,
)
from beadlog.projections.tracker.rules.values import metadata_text
from beadlog.projections.tracker.vocabulary import (
    BLOCKS,
    EDGE_TYPES,
    PARENT_CHILD,
    WAITS_FOR,
    checked_priority,
)
from beadlog.projections.values import jsontext
from beadlog.projections.values.dropped import Dropped

S = TypeVar("S", bound=Struct)

_NOT_FIELDS = (
    "key",
    "parent",
    "parent_key",
    "parent_id",
    "deps",
    "metadata_refs",
    "assign_after_create",
)
_RENAMED = {"type": "issue_type", "estimate": "estimated_minutes"}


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
    id: str | int = ""
    spec_id: str = ""
    owner: str = ""
    estimate: int | None = None
    estimated_minutes: int | None = None
    due_at: str = ""
    defer_until: str = ""
    ephemeral: bool | None = None
    no_history: bool | None = None
    pinned: bool | None = None
    wisp_type: str = ""
    mol_type: str = ""
    event_kind: str = ""
    actor: str = ""
    target: str = ""
    payload: str = ""
    parent: str = ""
    parent_key: str = ""
    parent_id: str = ""
    deps: list[Any] = []
    metadata_refs: dict[str, str] = {}
    assign_after_create: bool = False
    """Always so, in effect: the plan is one transaction."""


class _Dep(Struct):
    target: str
    type: str = ""


class _Edge(Struct):
    from_key: str = ""
    from_id: str = ""
    to_key: str = ""
    to_id: str = ""
    type: str = ""
    gate: str = ""


class _Line(Struct, rename={"source": "from"}):
    source: str = ""
    issue_id: str = ""
    to: str = ""
    depends_on_id: str = ""
    type: str = ""
    gate: str = ""
    metadata: Any = None
    # `dep list --json` prints these, and a new edge gets its own.
    created_at: Any = None
    created_by: Any = None


def read_graph(text: str, name: str) -> Plan:
    dropped = Dropped(name)
    document = _parsed(_unfenced(text, name), name, dropped)
    with located(name):
        graph = _as(_Graph, document, dropped)
        if not graph.nodes:
            raise Refusal("the plan has no nodes", hint='give {"nodes": [{"key", "title"}, ...]}')
    if graph.commit_message:
        dropped.left_out("keys that only Dolt has a use for", "commit_message")
    given: list[tuple[str, _Node]] = []
    for number, item in enumerate(graph.nodes, 1):
        with located(place := f"{name}: node {number}"):
            given.append((place, _as(_Node, item, dropped)))
    keys, nodes, links = {node.key for _, node in given}, list[Node](), list[Link]()
    for place, node in given:
        with located(place):
            for name_of_ref, key in node.metadata_refs.items():
                if key not in keys:
                    problem = f"metadata_refs.{name_of_ref[:80]}: {key[:80]!r} names no node"
                    raise Refusal(problem, hint="put a fixed value in metadata")
            nodes.append(Node(node.key, _fields(node), place, node.metadata_refs))
            links += _links_of(node, place, keys, dropped)
    for number, item in enumerate(graph.edges, 1):
        with located(place := f"{name}: edge {number}"):
            edge = _as(_Edge, item, dropped)
            source = _end("from", edge.from_key, edge.from_id, keys)
            target = _end("to", edge.to_key, edge.to_id, keys)
            kind = _edge_type(edge.type or (WAITS_FOR if edge.gate else BLOCKS))
            links.append(Link(source, target, kind, place, _gate_metadata(kind, edge.gate)))
    idle = sorted({link.type for link in links}.difference(EDGE_TYPES))
    warnings = [
        f"{kind!r} is not a built-in dependency type, so it blocks nothing" for kind in idle
    ]
    return Plan(nodes, links, [*dropped, *warnings])


def read_links(
    text: str,
    name: str,
    default_type: str = BLOCKS,
    warn: Callable[[str], None] = lambda message: None,
) -> list[Link]:
    """One JSON object a line, or an array of them as `dep list --json` prints for several ids."""
    text = _unfenced(text, name)
    lines, dropped = numbered_lines(text, name), Dropped(name)
    items: Iterable[tuple[str, Any]]
    if text.lstrip().startswith("["):
        array = _parsed(text, name, dropped)
        items = ((f"{name}: edge {n}", item) for n, item in enumerate(array, 1))
    else:
        filled = ((n, place, line) for n, (place, line) in enumerate(lines, 1) if line.strip())
        items = ((place, _parsed(line, name, dropped, n)) for n, place, line in filled)
    links = []
    for place, item in items:
        with located(place):
            line = _as(_Line, item, dropped)
            source = _either(line.source, line.issue_id, "issue_id", dropped)
            target = _either(line.to, line.depends_on_id, "depends_on_id", dropped)
            if not source or not target:
                raise Refusal("an end is missing", hint='give {"from": ID, "to": ID}')
            kind = _edge_type(line.type or default_type)
            given = Raw(line.metadata) if isinstance(line.metadata, str) else line.metadata
            gate = _gate_metadata(kind, line.gate)
            metadata = _either(gate, metadata_text(given or None), "metadata", dropped)
            links.append(Link(source.strip(), target.strip(), kind, place, metadata))
    if not links:
        raise Refusal(f"no dependencies found in {name}", hint='give {"from": ID, "to": ID} lines')
    dropped.tell(warn)
    return links


def _either(first: str, second: str, second_key: str, dropped: Dropped) -> str:
    if first and second not in ("", first):
        dropped.hidden(second_key)
    return first or second


def _links_of(node: _Node, place: str, keys: Container[str], dropped: Dropped) -> Iterator[Link]:
    """`parent` and the target of a dep are a node's key or, failing that, an issue's id."""
    if node.parent_key or node.parent_id:
        parent = _end("parent", node.parent_key, node.parent_id, keys)
        if node.parent not in ("", parent):
            raise Refusal("two different parents are given", hint="keep one")
        yield Link(node.key, parent, PARENT_CHILD, place)
    elif node.parent:
        yield Link(node.key, node.parent, PARENT_CHILD, place)
    for item in node.deps:
        dep = _Dep(item) if isinstance(item, str) else _as(_Dep, item, dropped)
        yield Link(node.key, dep.target, _edge_type(dep.type or BLOCKS), place)


def _gate_metadata(kind: str, gate: str) -> str:
    if gate and (kind != WAITS_FOR or gate not in ("all-children", "any-children")):
        raise Refusal(
            f"invalid gate {gate[:40]!r} on a {kind[:40]} edge",
            hint="only a waits-for edge has one: all-children or any-children",
        )
    return jsontext.dump({"gate": gate}) if gate else ""


def _unfenced(text: str, name: str) -> str:
    """Agents wrap JSON in a Markdown fence. No JSON line starts so, and the numbering stays."""
    return "\n".join("" if line[:3] == "```" else line for _, line in numbered_lines(text, name))


def _parsed(text: str, name: str, dropped: Dropped, first_line: int = 1) -> Any:
    try:
        # Only this parser says on which line a mistake is, and shows a key that comes twice.
        json.loads(text, object_pairs_hook=dropped.last_of)
    except json.JSONDecodeError as error:
        place = f"{name}:{first_line + error.lineno - 1}"
        raise Refusal(f"{place}: invalid JSON: {error.msg}", hint="fix that line") from None
    except (ValueError, RecursionError):
        pass  # Too deep or too long a number for it, which the next step judges.
    return jsontext.load(jsontext.compact(text, f"JSON in {name}"))


def _as(shape: type[S], item: Any, dropped: Dropped) -> S:
    """As Go reads JSON: keys in any case, and null as if absent."""
    if isinstance(item, dict):
        item = dropped.last_of((k.lower(), value) for k, value in item.items() if value is not None)
    try:
        parsed = convert(item, shape, strict=False)
    except ValidationError as error:
        fields = ", ".join(shape.__struct_encode_fields__)
        raise Refusal(str(error), hint=f"give an object with these fields: {fields}") from None
    dropped.unknown_keys(item, parsed)
    return parsed


def _fields(node: _Node) -> dict[str, Any]:
    if not node.key:
        raise Refusal("the key is empty", hint="give each node a name that edges can use")
    if len({node.estimate, node.estimated_minutes} - {None}) > 1:
        raise Refusal("estimate and estimated_minutes differ", hint="keep one")
    given = ((n, getattr(node, n)) for n in node.__struct_fields__ if n not in _NOT_FIELDS)
    fields = {_RENAMED.get(n, n): value for n, value in given if value not in (None, "", ())}
    for name in fields.keys() & {"due_at", "defer_until"}:
        fields[name] = _time(name, fields[name])
    if "id" in fields:
        fields["id"] = str(node.id)
    if "status" in fields:
        fields["status"] = node.status.lower()
    if node.priority is not None:
        fields["priority"] = checked_priority(str(node.priority).removesuffix(".0"))
    return {"title": "", **fields}


def _time(name: str, text: str) -> datetime:
    """As in an export, one with no zone is in UTC."""
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise Refusal(f"invalid {name} {text[:40]!r}", hint="use 2031-01-31T09:00:00Z") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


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
    if usual in ("depends-on", "blocked-by"):
        return BLOCKS
    return usual if usual in EDGE_TYPES else name
