"""Claiming, releasing, closing and reopening."""

from typing import Any, NotRequired, TypedDict

from msgspec import UNSET, UnsetType

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import NotFound
from beadlog.projections.tracker.rules.guards import open_children
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.tracker.vocabulary import NEEDS_CONFIRMATION
from beadlog.serve.operations import LARGE_BODY, Shape, operation
from beadlog.serve.problems import problem_of
from beadlog.serve.project import Project
from beadlog.serve.routes.editing import Updated
from beadlog.serve.routes.filters import ReadyOrder
from beadlog.serve.routes.reading import lacks_parent
from beadlog.serve.routes.values import Acted, Batch, Line, Revision, Word
from beadlog.sync.confirmed.pending import DoubtFile


class Release(Acted, kw_only=True):
    expected_assignee: Word | UnsetType = UNSET
    force: bool = False


class Reopen(Acted, kw_only=True):
    reason: Line = ""
    expected_version: Revision | UnsetType = UNSET


class Close(Reopen, kw_only=True):
    session: Line = ""
    force: bool = False


class BatchCloseItem(Shape, kw_only=True):
    id: Word
    reason: Line = ""


class BatchClose(Acted, kw_only=True):
    items: Batch[BatchCloseItem]
    session: Line = ""
    force: bool = False


class Claimed(TypedDict):
    issue: Issue
    already_claimed: bool


class ClaimedNext(TypedDict):
    claimed: NotRequired[Issue]


class Closing(TypedDict):
    issue: Issue
    already_closed: bool
    open_children: int


class Closed(Closing):
    revision: str


class Reopened(TypedDict):
    issue: Issue
    already_open: bool
    revision: str


class CloseOutcomes(TypedDict):
    outcomes: list[dict[str, Any]]


@operation("POST", "issues/{id}:claim", "issues.claim")
def claim_issue(project: Project, id: str, body: Acted) -> Claimed:
    """As `bd update --claim`. The holder may repeat it. As in bd, the issue has no labels."""
    if project.bead(id).ephemeral:
        raise NotFound(id)
    issue, changed = project.tracker.outcome(lambda: project.tracker.claim(id))
    issue.pop("labels", None)
    return {"issue": issue, "already_claimed": not changed}


@operation("POST", "issues:claimNext", "issues.claimNext")
def claim_next_issue(project: Project, query: ReadyOrder, body: Acted) -> ClaimedNext:
    """As `bd ready --claim`. With nothing ready, the reply is empty."""
    wanted = query.wanted()
    if lacks_parent(project, query):
        return {}
    # A write that is sent under the caller's own name first regains a claim whose reply was lost.
    if project.tracker.access.is_confirming and DoubtFile(project).read():
        raise Refusal("an earlier claim is unanswered", hint="", code=NEEDS_CONFIRMATION)
    claimed = project.tracker.claim_ready(wanted, sort=query.sort)
    return {"claimed": claimed} if claimed else {}


@operation("POST", "issues/{id}:release", "issues.release")
def release_issue(project: Project, id: str, body: Release) -> Updated:
    """As `bd unclaim`."""
    holder = body.expected_assignee or None
    issue = project.tracker.unclaim(project.bead(id).id, force=body.force, if_assignee=holder)
    return {"issue": issue, "changed": True, "revision": project.final_revision(id)}


@operation("POST", "issues/{id}:close", "issues.close")
def close_issue(project: Project, id: str, body: Close) -> Closed:
    """As `bd close`, but any actor may close what is pinned or what another holds."""
    project.expect(id, revision=body.expected_version)
    closing = close(project, id, body.reason, body.session, force=body.force)
    return {**closing, "revision": project.final_revision(id)}


@operation("POST", "issues:batchClose", "issues.batchClose", max_body_bytes=LARGE_BODY)
def batch_close_issues(project: Project, body: BatchClose) -> CloseOutcomes:
    """Close those that can be closed. Each of the others has a `code` in place of its `issue`."""
    outcomes: list[dict[str, Any]] = []
    for item in body.items:
        try:
            closing = close(project, item.id, item.reason, body.session, force=body.force)
            outcomes.append({"issue_id": item.id, **closing})
        except Refusal as refusal:
            code = refusal.code if isinstance(refusal, NotFound) else "not_closable"
            facts = problem_of(refusal).facts if refusal.code == code else {}
            outcomes.append({"issue_id": item.id, "code": code, "detail": refusal.message, **facts})
    return {"outcomes": outcomes}


@operation("POST", "issues/{id}:reopen", "issues.reopen")
def reopen_issue(project: Project, id: str, body: Reopen) -> Reopened:
    """As `bd reopen`, but an issue that is not done stays as it is."""
    project.expect(id, revision=body.expected_version)
    tracker = project.tracker
    is_done = tracker.read(lambda board: board.category(project.bead(id).status) == "done")
    issue = tracker.reopen(id, body.reason) if is_done else tracker.get(id)
    return {"issue": issue, "already_open": not is_done, "revision": project.final_revision(id)}


def close(project: Project, id: str, reason: str, session: str, *, force: bool) -> Closing:
    bead = project.bead(id)
    issue = project.tracker.close(id, reason or "Closed", session_id=session, force=force)
    was_closed = issue.pop("already_closed", False)
    children = project.tracker.read(lambda board: open_children(board, bead))
    return {"issue": issue, "already_closed": was_closed, "open_children": children}
