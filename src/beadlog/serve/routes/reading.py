"""Showing, listing and counting issues."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict, cast

from msgspec import Meta

from beadlog.projections.tracker import paging
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.query import run_query
from beadlog.projections.tracker.shapes import Issue
from beadlog.serve.operations import Shape, operation
from beadlog.serve.project import Project
from beadlog.serve.routes import filters
from beadlog.serve.routes.values import Limit, Page, cut, whole

ListSort = Literal[
    "priority", "created", "updated", "closed", "status", "id", "title", "type", "assignee"
]


class ReadyQuery(filters.ReadyOrder, kw_only=True):
    limit: Limit = 100
    brief: bool = False


class ListQuery(filters.ListConditions, kw_only=True):
    sort: Literal["created", "priority"] = "created"
    cursor: str | None = None
    limit: Limit = 50
    brief: bool = False


class ExpressionQuery(Shape, kw_only=True):
    q: str
    all: bool = False
    sort: ListSort | None = None
    reverse: bool = False
    limit: Limit = 50


class CountQuery(filters.CountConditions, kw_only=True):
    group_by: Literal["status", "priority", "type", "assignee", "label"] | None = None


class DetailsQuery(Shape, kw_only=True):
    include_comments: bool = False
    include_dependents: bool = False
    brief_deps: bool = False


class StatsQuery(Shape, kw_only=True):
    assignee: Annotated[str, Meta(min_length=1)] | None = None
    skip_blocked: bool = False


class IssuesPage(TypedDict):
    items: list[Issue]
    has_more: bool
    next_cursor: NotRequired[str]


class Count(TypedDict):
    total: int
    groups: NotRequired[dict[str, int]]


class Stats(TypedDict):
    summary: dict[str, float]
    blocked_count_skipped: bool


@operation("GET", "ready", "ready.list")
def list_ready_work(project: Project, query: ReadyQuery) -> Page[Issue]:
    """As `bd ready`."""
    wanted = query.wanted()
    if lacks_parent(project, query):
        return whole([])
    page = cut(lambda most: project.tracker.ready(wanted, sort=query.sort, limit=most), query.limit)
    page["items"] = _shown(page["items"], query.brief)
    return page


@operation("GET", "ready:count", "ready.count")
def count_ready_work(project: Project, query: filters.ReadyConditions) -> Count:
    """How many issues are ready."""
    wanted = query.wanted()
    return {"total": 0 if lacks_parent(project, query) else project.tracker.ready_count(wanted)}


@operation("GET", "issues", "issues.list")
def list_issues(project: Project, query: ListQuery) -> IssuesPage:
    """As `bd list`, in pages, the newest first. `parent` means all levels below it."""
    wanted = query.wanted()
    if lacks_parent(project, query):
        return {"items": [], "has_more": False}
    rows, cursor = paging.page(
        project.tracker,
        wanted,
        by_priority=query.sort == "priority",
        limit=query.limit,
        cursor=query.cursor,
    )
    page = IssuesPage(items=_shown(rows, query.brief), has_more=cursor is not None)
    if cursor:
        page["next_cursor"] = cursor
    return page


@operation("GET", "issues:query", "issues.query")
def query_issues(project: Project, query: ExpressionQuery) -> Page[Issue]:
    """As `bd query`."""
    return cut(
        lambda most: run_query(
            project.tracker,
            query.q,
            include_closed=query.all,
            sort=query.sort,
            reverse=query.reverse,
            limit=most,
        ),
        query.limit,
    )


@operation("GET", "issues:count", "issues.count")
def count_issues(project: Project, query: CountQuery) -> Count:
    """As `bd count`."""
    if query.group_by is None:
        return {"total": project.tracker.count(query.wanted())}
    total, groups = project.tracker.count_by(query.group_by, query.wanted())
    return {"total": total, "groups": groups}


@operation("GET", "issues/{id}", "issues.get")
def get_issue(project: Project, id: str, query: DetailsQuery) -> Issue:
    """As `bd show`, with the issue's `revision`."""
    shown = project.tracker.show(project.bead(id).id)
    issue: dict[str, Any] = records.with_brief_edges(shown) if query.brief_deps else dict(shown)
    if not query.include_dependents:
        issue.pop("dependents", None)
    if not query.include_comments and issue.pop("comments", None):
        issue["comments_omitted"] = True
    return cast(Issue, issue)


@operation("GET", "stats", "stats.get")
def get_stats(project: Project, query: StatsQuery) -> Stats:
    """As `bd status`. The blocked are counted in any case, since that costs nothing."""
    summary = project.tracker.status(assignee=query.assignee)
    return {"summary": summary, "blocked_count_skipped": False}


def lacks_parent(project: Project, query: filters.WorkConditions) -> bool:
    """A parent that does not exist has no children, which is no error."""
    return project.tracker.read(lambda board: bool(query.parent and not board.by_id(query.parent)))


def _shown(rows: list[Issue], is_brief: bool) -> list[Issue]:
    return list(map(records.brief, rows)) if is_brief else rows
