"""What a person does by hand: answering issues labelled `human`, to-dos, and edits in an editor."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.filters import EVERYTHING
from beadlog.projections.tracker.operations import checks
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.rules.guards import FINISHING
from beadlog.projections.tracker.service import Tracker
from beadlog.projections.tracker.session import Session
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.tracker.vocabulary import CLOSED
from beadlog.projections.values.arguments import listed

HUMAN = "human"
RESPONDED, DISMISSED = "Responded", "Dismissed"


def questions(
    tracker: Tracker, statuses: Sequence[str] = (), *, closed: bool = False
) -> list[Issue]:
    """Issues labelled `human`, wisps and all: the unclosed ones, unless told."""
    wanted = replace(EVERYTHING, labels=[HUMAN], statuses=statuses, include_closed=closed)
    return tracker.list(wanted)


def question_counts(tracker: Tracker) -> dict[str, int]:
    """How many are `pending`, `responded` and `dismissed`, and their `total`."""
    issues = questions(tracker, closed=True)
    reasons = [each.get("close_reason", "") for each in issues if each["status"] == CLOSED]
    dismissed = sum(reason.startswith(DISMISSED) for reason in reasons)
    counts = {"total": len(issues), "pending": len(issues) - len(reasons)}
    return counts | {"responded": len(reasons) - dismissed, "dismissed": dismissed}


def respond(tracker: Tracker, id: str, response: str, *, force: bool = False) -> Issue:
    """Add the response as a comment and close the issue, whoever it is assigned to."""
    if not response.strip():
        raise Refusal("the response cannot be empty", hint="give it with --response")

    def answer() -> Issue:
        issue = _settle(tracker, id, RESPONDED, force=force)
        tracker.comment(id, f"Response: {response}")
        return issue

    return tracker.batch(answer)


def dismiss(tracker: Tracker, id: str, reason: str = "", *, force: bool = False) -> Issue:
    """Close the issue without an answer."""
    return _settle(tracker, id, f"{DISMISSED}: {reason}" if reason else DISMISSED, force=force)


def finish_todos(
    tracker: Tracker, ids: Sequence[str], reason: str = "Completed", *, force: bool = False
) -> list[str]:
    """Close all of these or none, and give their full ids."""

    def finish(session: Session, id: str) -> str:
        bead = session.board.find(id)
        checks.close(session, bead, reason, force=force)
        return bead.id

    def decide(session: Session) -> list[str]:
        session.board.refuse_stray_words(listed(ids))
        return [finish(session, id) for id in listed(ids)]

    return tracker.write(decide)


def replace_text(tracker: Tracker, id: str, field: str, before: str, after: str) -> Issue:
    """Set a text field, unless someone else has changed it since it read `before`."""

    def swap() -> Issue:
        if tracker.read(lambda board: getattr(board.find(id), field)) != before:
            raise Refusal(f"the {field} of {id} was changed meanwhile", hint="merge the two texts")
        change: dict[str, Any] = {field: after}
        return tracker.update(id, force=True, **change)  # Its writer saw what it replaces.

    return tracker.batch(swap)


def _settle(tracker: Tracker, id: str, reason: str, *, force: bool) -> Issue:
    def decide(session: Session) -> Issue:
        bead = session.board.find(id)
        # Anyone may answer a question, and at any time.
        advisory = checks.VALIDATION | FINISHING | {"holder"}
        if not checks.close(session, bead, reason, force=force, advisory=advisory):
            raise Refusal(f"issue {bead.id} is already closed", hint="`bd comment` adds to it")
        return records.issue(session.board, session.board[bead.uid])

    return tracker.write(decide)
