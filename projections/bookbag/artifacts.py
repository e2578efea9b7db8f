"""A commit as an artifact: its diff is what is judged, and its tree is what is accepted."""

from __future__ import annotations

from typing import TYPE_CHECKING

from beadlog.eventstore.errors import Refusal
from beadlog.projections.bookbag import records
from beadlog.projections.bookbag.values import MAX_FIELDS_BYTES

if TYPE_CHECKING:
    from beadlog.projections.bookbag.events import Submitted
    from beadlog.projections.bookbag.model import Round
    from beadlog.projections.bookbag.project import Project
    from beadlog.projections.project.commits import Commits


def artifact_of(
    project: Project, output: str | None, commit: str | None, base: str | None
) -> tuple[str, dict[str, str]]:
    """Its text, and what names the commit that it is the diff of."""
    if (output is None) == (commit is None) or (base is not None and commit is None):
        raise Refusal(
            "give either an artifact, or a commit and perhaps its base",
            hint="use --output TEXT, --file FILE or --commit REV",
        )
    if commit is None:
        return output or "", {}
    commits = project.commits()
    change = commits.change(commit, base)
    if not (diff := commits.diff(change, MAX_FIELDS_BYTES)):
        raise Refusal(f"{commit} changes nothing", hint="commit the work, or give --base REV")
    return diff, change._asdict()


def differences_from(
    commits: Commits, round: Round, work: Submitted, revision: str, base: str | None
) -> tuple[list[str], list[str]]:
    """Why a revision is not the work that was judged; and what could not be checked."""
    from beadlog.projections.project.commits import Commit

    commit = commits.resolve(revision)
    target = None if base is None else commits.resolve(base)
    if not work.tree:
        return ["the submission names no commit"], []
    if commits.tree_of(commit) != work.tree:
        return [f"{commit[:12]} differs from {work.commit[:12]}, which was submitted"], []
    if target and work.base and not commits.is_ancestor(work.base, target):
        return [f"the submitted diff starts at {work.base[:12]}, which is not in {base}"], []
    # From a later start, the same tree would undo what the branch has gained meanwhile.
    fork = commits.left_at(commit, target) if target else ""
    is_merged = fork == commit
    start_tree = commits.tree_of(work.base) if fork and work.base else ""
    if fork and not is_merged and commits.tree_of(fork) != start_tree:
        start = work.base[:12] or "nothing"
        return [f"the submitted diff starts at {start}, but a merge would start at {fork[:12]}"], []
    if round.submission.fields is None:
        return ["the artifact was redacted, so it cannot be compared with the commit"], []
    if work.base and not commits.has(work.base):
        return [], [f"the artifact was not compared with the diff: {work.base[:12]} is not here"]
    artifact = records.fields_of(round.submission).get("output")
    if artifact != commits.diff(Commit(commit, work.tree, work.base), MAX_FIELDS_BYTES):
        return ["the artifact that was judged is not the commit's diff"], []
    return [], []
