"""Finds issues that git says were worked on, but that nobody closed."""

import re
from collections.abc import Iterable
from typing import TypedDict

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.filters import Filter, tests_of
from beadlog.projections.tracker.queries.listing import natural_key
from beadlog.projections.tracker.queries.mentions import ids_in
from beadlog.projections.tracker.service import Tracker
from beadlog.projections.tracker.session import Outcomes
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.workspace import Workspace
from beadlog.sync.git.process import Git

# A body often names work that is still to do, so there only a closing word counts.
_CLOSING = re.compile(
    r"(?im)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|implements):? +(\S+(?:, \S+)*)"
)


class Orphan(TypedDict):
    issue_id: str
    title: str
    status: str
    latest_commit: str
    latest_commit_message: str


def find_orphans(
    workspace: Workspace, tracker: Tracker | None = None, wanted: Filter | None = None
) -> list[Orphan]:
    """Unclosed issues named in the subject of a commit of HEAD, or after `Fixes` in its body."""
    if workspace.checkout is None:
        raise Refusal("orphans needs a git repository", hint="run it inside the project's checkout")
    git = Git(workspace.location.start, workspace.environ)
    options = ("-z", "--no-show-signature", "--encoding=UTF-8", "--format=%h %s%n%b")
    latest: dict[str, tuple[str, str]] = {}
    for entry in git.local("log", *options, "--ignore-missing", "HEAD", "--").split("\0"):
        heading, _, body = entry.encode(errors="replace").decode().partition("\n")
        commit, _, subject = heading.partition(" ")
        for word in ids_in(" ".join([subject, *_CLOSING.findall(body)])):
            latest.setdefault(word, (commit, subject))

    def query(board: Board) -> list[Orphan]:
        tests = tests_of(wanted or Filter(), board.now)
        beads = filter(None, map(board.by_id, sorted(latest, key=natural_key)))
        return [
            Orphan(
                issue_id=bead.id,
                title=bead.title,
                status=bead.status,
                latest_commit=latest[bead.id][0],
                latest_commit_message=latest[bead.id][1],
            )
            for bead in beads
            if bead.is_live and all(test(bead) for test in tests)
        ]

    return (tracker or workspace.tracker).read(query)


def close_orphans(tracker: Tracker, orphans: Iterable[Orphan]) -> Outcomes[Issue]:
    """Close those that the usual guards allow, with their commit as the reason."""
    commits = {orphan["issue_id"]: orphan["latest_commit"] for orphan in orphans}
    return tracker.each(commits, lambda id: tracker.close(id, f"Implemented in {commits[id]}"))
