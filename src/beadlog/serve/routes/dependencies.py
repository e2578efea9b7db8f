"""Reading, adding and removing dependencies."""

from typing import Annotated, Literal, TypedDict

from msgspec import Meta, Raw, field

from beadlog.projections.tracker import edge_summaries
from beadlog.projections.tracker.board import NotFound
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.tracker.vocabulary import PARENT_CHILD
from beadlog.serve.operations import Shape, operation
from beadlog.serve.problems import invalid
from beadlog.serve.project import Project
from beadlog.serve.routes.values import Acted, Batch, Issues, Page, Word, whole


class Anchors(Shape, kw_only=True):
    issue_id: Batch[Word]


class EdgesQuery(Anchors, kw_only=True):
    types: list[str] = field(default=[], name="type")


class EdgeCountQuery(EdgesQuery, kw_only=True):
    direction: Literal["out", "in"]
    status: str | None = None


class RelatedQuery(Shape, kw_only=True):
    direction: Literal["out", "in"]
    types: list[str] = field(default=[], name="type")


class TreeQuery(Shape, kw_only=True):
    root_id: Word
    direction: Literal["down", "up", "both"] = "down"
    max_depth: Annotated[int, Meta(ge=1)] = 50
    status: str | None = None


class NewEdge(Shape, kw_only=True):
    issue_id: Word
    depends_on_id: Word
    type: Word


class AddDependencies(Acted, kw_only=True):
    edges: Batch[NewEdge]


class RemoveDependency(Acted, kw_only=True):
    issue_id: Word
    depends_on_id: Word


class EdgeCounts(TypedDict):
    anchors: list[edge_summaries.EdgeCount]


class Blockings(TypedDict):
    items: list[edge_summaries.Blocking]


class CycleMember(TypedDict):
    id: str
    issue: Issue


class Cycle(TypedDict):
    members: list[CycleMember]
    partial: bool


class Added(TypedDict):
    added: list[NewEdge]


class Removed(TypedDict):
    removed: bool


@operation("GET", "issues/{id}/related", "issues.related")
def list_related_issues(project: Project, id: str, query: RelatedQuery) -> Issues:
    """What an issue depends on or, with `in`, what depends on it."""
    found = project.tracker.neighbours(project.bead(id).id, up=query.direction == "in")
    return {"items": [i for i in found if not query.types or i["dependency_type"] in query.types]}


@operation("GET", "dependencies", "dependencies.list")
def list_dependencies(project: Project, query: EdgesQuery) -> edge_summaries.Edges:
    """These issues' own edges."""
    return project.tracker.read(lambda b: edge_summaries.outgoing(b, query.issue_id, query.types))


@operation("GET", "dependencies:count", "dependencies.count")
def count_dependency_edges(project: Project, query: EdgeCountQuery) -> EdgeCounts:
    """How many edges lead out of each issue, or into it."""
    up = query.direction == "in"
    if query.status and not up:
        raise invalid("status", "status is that of a dependent, so it needs direction=in")
    anchors = project.tracker.read(
        lambda board: [
            edge_summaries.count(board, id, query.types, up=up, status=query.status)
            for id in dict.fromkeys(query.issue_id)
        ]
    )
    return {"anchors": anchors}


@operation("GET", "dependencies/blocking", "dependencies.blocking")
def list_blocking_annotations(project: Project, query: Anchors) -> Blockings:
    """What blocks each issue, what it blocks, and its parent."""
    ids = dict.fromkeys(query.issue_id)
    return {"items": project.tracker.read(lambda b: [edge_summaries.blocking(b, id) for id in ids])}


@operation("GET", "dependencies/tree", "dependencies.tree")
def get_dependency_tree(project: Project, query: TreeQuery) -> Page[Issue]:
    """As `bd dep tree`."""
    nodes = project.tracker.tree(
        project.bead(query.root_id).id,
        direction=query.direction,
        max_depth=query.max_depth,
        status=query.status,
    )
    return whole(nodes)


@operation("GET", "dependencies/cycles", "dependencies.cycles")
def list_dependency_cycles(project: Project) -> Page[Cycle]:
    """As `bd dep cycles`."""
    cycles = project.tracker.cycles()
    members = ([CycleMember(id=issue["id"], issue=issue) for issue in cycle] for cycle in cycles)
    return whole([Cycle(members=each, partial=False) for each in members])


@operation("POST", "dependencies:add", "dependencies.add")
def add_dependencies(project: Project, body: AddDependencies) -> Added:
    """As `bd dep add`: all of these edges, or none."""
    for number, edge in sorted(enumerate(body.edges), key=lambda e: e[1].type != PARENT_CHILD):
        link(project, f"edges[{number}]", edge.issue_id, edge.depends_on_id, edge.type)
    return {"added": body.edges}


@operation("POST", "dependencies:remove", "dependencies.remove")
def remove_dependency(project: Project, body: RemoveDependency) -> Removed:
    """As `bd dep remove`. An edge that is not there is no error."""
    edges = project.tracker.read(lambda b: edge_summaries.outgoing(b, [body.issue_id], []))
    is_there = any(edge["depends_on_id"] == body.depends_on_id for edge in edges["items"])
    if is_there:
        project.tracker.unlink(body.issue_id, body.depends_on_id)
    return {"removed": is_there}


def link(
    project: Project, param: str, source: str, target: str, type: str, metadata: Raw | None = None
) -> None:
    """An end that is missing is the request's fault here, and not a 404."""
    try:
        edge = project.tracker.link(
            project.bead(source).id, target, type, metadata=metadata or None
        )
        if edge["depends_on_id"] != target:
            raise NotFound(target)
    except NotFound as missing:
        raise invalid(param, missing.message) from None
