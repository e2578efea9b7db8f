"""The bookbag, for students and judges that have no clone. These writes are not signed."""

from functools import partial
from typing import Any, Literal

from msgspec import UNSET, UnsetType

from beadlog.eventstore.errors import Refusal
from beadlog.projections.bookbag.acceptance import Acceptance
from beadlog.projections.bookbag.records import Record
from beadlog.projections.bookbag.service import Bookbag
from beadlog.serve.operations import LARGE_BODY, OURS, Shape, operation
from beadlog.serve.problems import Problem, invalid
from beadlog.serve.project import Project
from beadlog.serve.routes.values import Acted, Limit, Line, Page, Word, cut, given

RECORDS = OURS + "bookbag"


class Namespace(Shape, kw_only=True):
    repo: str | None = None


class RecordQuery(Namespace, kw_only=True):
    judge: Literal["cto", "coo"] | None = None


class CheckQuery(Namespace, kw_only=True):
    commit: Line | None = None
    base: Line | None = None


class QueueQuery(Namespace, kw_only=True):
    needs: str | None = None
    outcome: str | None = None
    limit: Limit = 50


class Entry(Acted, kw_only=True):
    repo: Word | UnsetType = UNSET
    extra: dict[str, Any] | UnsetType = UNSET

    def arguments(self) -> dict[str, Any]:
        return {name: value for name, value in given(self, type(self)).items() if name != "actor"}


class Submit(Entry, kw_only=True):
    output: str
    student: str | UnsetType = UNSET
    task: str | UnsetType = UNSET
    domain: str | UnsetType = UNSET
    difficulty: str | UnsetType = UNSET
    summary: str | UnsetType = UNSET
    verification: str | UnsetType = UNSET
    lens: str | UnsetType = UNSET
    ac_met: list[str] | UnsetType = UNSET
    files_changed: list[str] | UnsetType = UNSET
    blockers: list[str] | UnsetType = UNSET

    def write(self, id: str, bookbag: Bookbag) -> Record:
        return bookbag.submit(id, **self.arguments())


class Verdict(Entry, kw_only=True):
    judge: Literal["cto", "coo"]
    verdict: Literal["PASS", "FAIL"]
    submission: Word | UnsetType = UNSET
    score: float | UnsetType = UNSET
    confidence: float | UnsetType = UNSET
    findings: list[str | dict[str, Any]] = []
    lens: str | UnsetType = UNSET

    def write(self, id: str, bookbag: Bookbag) -> Record:
        return bookbag.verdict(id, **self.arguments())


class Decide(Entry, kw_only=True):
    decision: Literal["accept", "reject"]
    submission: Word | UnsetType = UNSET
    reason: str = ""
    override: bool = False

    def write(self, id: str, bookbag: Bookbag) -> Record:
        arguments = self.arguments()
        if arguments.pop("decision") == "accept":
            return bookbag.accept(id, **arguments)
        if arguments.pop("override"):
            raise invalid("override", "only an acceptance overrides the judges")
        return bookbag.reject(id, **arguments)


@operation("GET", RECORDS, "beadlog.bookbag.list")
def list_records(project: Project, query: QueueQuery) -> Page[Record]:
    """As `bd bookbag list`."""
    listed = partial(
        project.bookbag.list, repo=query.repo, needs=query.needs, outcome=query.outcome
    )
    return cut(lambda most: listed(limit=most), query.limit)


@operation("GET", RECORDS + "/{id}", "beadlog.bookbag.get")
def get_record(project: Project, id: str, query: RecordQuery) -> Record:
    """As `bd bookbag show`. For a `judge`, it leaves out what the others have said."""
    return project.bookbag.show(id, repo=query.repo, judge=query.judge)


@operation("GET", RECORDS + "/{id}:check", "beadlog.bookbag.check")
def check(project: Project, id: str, query: CheckQuery) -> Acceptance:
    """As `bd bookbag check`. Work that is not accepted is no error: see `accepted`."""
    return project.bookbag.check(id, repo=query.repo, commit=query.commit, base=query.base)


@operation(
    "POST",
    RECORDS + "/{id}:submit",
    "beadlog.bookbag.submit",
    kind="write_alone",
    max_body_bytes=LARGE_BODY,
)
def submit(project: Project, id: str, body: Submit) -> Record:
    """As `bd bookbag submit --output`."""
    return _unsigned(project, id, body)


@operation("POST", RECORDS + "/{id}:verdict", "beadlog.bookbag.verdict", kind="write_alone")
def give_verdict(project: Project, id: str, body: Verdict) -> Record:
    """As `bd bookbag verdict`."""
    return _unsigned(project, id, body)


@operation("POST", RECORDS + "/{id}:decide", "beadlog.bookbag.decide", kind="write_alone")
def decide(project: Project, id: str, body: Decide) -> Record:
    """As `bd bookbag accept` or `reject`."""
    return _unsigned(project, id, body)


def _unsigned(project: Project, id: str, body: Submit | Verdict | Decide) -> Record:
    try:
        return body.write(id, project.bookbag)
    except Refusal as refusal:
        if refusal.code != "untrusted":
            raise
        how = f"to sign it, start with POST {RECORDS}/ID:propose"
        raise Problem("untrusted", f"{refusal.message}; {how}") from None
