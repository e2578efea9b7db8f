"""Turns an error into the problem document that bd's clients expect."""

from http import HTTPStatus
from typing import Any, NotRequired, TypedDict

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.lock import LockTimeout
from beadlog.projections.project.write_guard import Frozen
from beadlog.projections.tracker.rules.guards import GuardMismatch
from beadlog.projections.tracker.vocabulary import Obstacle
from beadlog.sync.mailbox import RemoteFailure

STATUSES = {
    "invalid_argument": 400,
    "invalid_cursor": 400,
    "unauthenticated": 401,
    "not_found": 404,
    "already_claimed": 409,
    "already_exists": 409,
    "already_stored": 409,
    "dependency_cycle": 409,
    "dependency_exists": 409,
    "events_journal_disabled": 409,
    "not_claimable": 409,
    "not_closable": 409,
    "not_releasable": 409,
    "not_supported": 409,
    "precondition_failed": 409,
    "stale_proposal": 409,
    "untrusted": 409,
    "internal": 500,
    "busy": 503,
    "db_unavailable": 503,
    "events_watch_saturated": 503,
}


class ProblemDocument(TypedDict):
    """Some codes add further members, such as the `assignee` of `already_claimed`."""

    status: int
    title: str
    code: str
    request_id: str
    detail: NotRequired[str]
    param: NotRequired[str]
    reason: NotRequired[str]


class Problem(Obstacle):
    def __init__(self, code: str, detail: str = "", *, retry_s: int = 0, **facts: Any) -> None:
        super().__init__(code, detail, hint="", **facts)
        self.status = STATUSES[code]
        self.headers = {"Retry-After": str(retry_s)} if retry_s else {}

    def document(self, request_id: str) -> dict[str, object]:
        title, detail = HTTPStatus(self.status).phrase, self.message
        head = {"status": self.status, "title": title, "code": self.code, "request_id": request_id}
        return head | ({"detail": detail} if detail else {}) | self.facts


def invalid(param: str, detail: str, reason: str = "invalid_value", **facts: Any) -> Problem:
    named: dict[str, Any] = {"param": param} if param else {}
    return Problem("invalid_argument", detail, reason=reason, **named, **facts)


def problem_of(error: Exception) -> Problem:
    """Only a refusal gives its cause away; that of a failure is for the server's log."""
    match error:
        case Problem():
            return error
        case GuardMismatch():
            param = f"expected_{'version' if error.name == 'revision' else error.name}"
            sent: dict[str, Any] = {param: error.expected}
            return Problem(error.code, error.message, param=param, **sent)
        case LockTimeout():
            return Problem("busy", retry_s=5)
        # After a lost reply the write may have happened, so nobody is invited to send it again.
        case RemoteFailure() | Frozen() if error.code != "reply_lost":
            return Problem("db_unavailable", retry_s=5)
        case Refusal(code="not_accepted"):  # bd's clients know one code for every guard of a close.
            return Problem("not_closable", error.message)
        case Refusal() if error.code in STATUSES:
            facts: dict[str, Any] = error.facts if isinstance(error, Obstacle) else {}
            if error.code == "already_exists":
                facts = {"param": "id"}
            return Problem(error.code, error.message, **facts)
        case Refusal():
            return invalid("", "; ".join(filter(None, (error.message, error.hint))))
    return Problem("internal")
