"""Copies of other repositories' issues, for one view of them all. They never leave this clone."""

import os
import re
from collections.abc import Iterable
from tempfile import TemporaryFile
from typing import NamedTuple

from msgspec.structs import replace

from beadlog.eventstore.errors import Failure, Refusal, StorageFailure
from beadlog.eventstore.scratch import scratch_view
from beadlog.eventstore.spool import Spool
from beadlog.projections.access import PastAccess
from beadlog.projections.project import discovery, layout
from beadlog.projections.project.config_file import set_key
from beadlog.projections.repositories import open_other, path_from
from beadlog.projections.stores import takes_in
from beadlog.projections.streams import LOCAL, TRACKER
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.fold.state import TrackerState
from beadlog.projections.tracker.rules.import_gaps import comments_from_elsewhere
from beadlog.projections.tracker.rules.import_records import Contents, Incoming
from beadlog.projections.tracker.rules.importing import ImportPlan
from beadlog.projections.tracker.service import Tracker
from beadlog.projections.tracker.session import Session
from beadlog.projections.values import jsontext
from beadlog.projections.values.dropped import some_names
from beadlog.projections.values.nouns import counted
from beadlog.projections.workflows.wisp_compaction import sweep
from beadlog.projections.workspace import Workspace
from beadlog.sync.files.bd_export import export_file
from beadlog.sync.files.bd_import import read_file, read_stream
from beadlog.sync.git.errors import without_credentials
from beadlog.sync.remotes import checked_url
from beadlog.sync.sources import source_events

KEY = "repos.additional"
TAG = "source_repo"


class Hydration(NamedTuple):
    repos_synced: int
    repos_skipped: int
    """Those with nothing new, and those that could not be read."""
    issues_imported: int


def additional(workspace: Workspace) -> list[str]:
    text = workspace.config.get(KEY) or "[]"
    listed = jsontext.load(text) if text.startswith("[") else text.split(",")
    return [str(each) for each in listed] if isinstance(listed, list) else [text]


def add_repository(workspace: Workspace, source: str) -> None:
    """`source` is a path from the folder that holds `.beads`, or a git URL."""
    if _is_url(source):
        if re.search("://[^/@]*:[^/]*@", checked_url(source)):
            raise Refusal("the URL holds a password", hint="leave that to git's credential helper")
    elif path_from(workspace, source) == path_from(workspace, "."):
        raise Refusal(f"{source!r} is this repository", hint="give the path of another")
    elif not os.path.isfile(_export_of(workspace, source)):
        open_other(workspace, source)
    if _as_configured(workspace, source):
        raise Refusal(f"repository already configured: {source}", hint="`bd repo sync` reads it")
    _save(workspace, [*additional(workspace), source])


@takes_in
def remove_repository(workspace: Workspace, given: str) -> int:
    """Forget a repository and its copies, and say how many those were."""
    if (source := _as_configured(workspace, given)) is None:
        raise Refusal(f"repository not found: {given}", hint="`bd repo list` shows them")

    def delete_copies(session: Session) -> int:
        copies = _copies(session.board, source)
        ids = [bead.id for bead in copies if bead.is_local]
        session.warnings += _lost_edits(b for b in copies if _is_edited(b) or _has_own_comment(b))
        return len(workspace.tracker.delete(ids).beads) if ids else 0

    deleted = workspace.tracker.write(delete_copies)
    # With their events gone, adding the repository again brings them back.
    sweep(workspace)
    _save(workspace, [each for each in additional(workspace) if each != source])
    return deleted


@takes_in
def hydrate(workspace: Workspace) -> Hydration:
    """Import each repository's issues as `bd import` would. One that fails is only warned of."""
    workspace.tracker_store.before_write()
    counts = []
    for source in additional(workspace):
        try:
            issues = [_as_copy(issue, source) for issue in _read(workspace, source).issues]
        except Failure as failure:
            workspace.surroundings.warn(
                f"skipping {without_credentials(source)}: {failure.message}"
            )
            counts.append(0)
        else:
            counts.append(_store(workspace, source, issues))
    return Hydration(len(counts) - counts.count(0), counts.count(0), sum(counts))


def _as_configured(workspace: Workspace, source: str) -> str | None:
    """How the config spells a repository, since `../lib` and `../lib/` are one."""

    def place(each: str) -> str:
        return each if _is_url(each) else path_from(workspace, each)

    return next((each for each in additional(workspace) if place(each) == place(source)), None)


def _store(workspace: Workspace, source: str, issues: list[Incoming]) -> int:
    def is_free(board: Board, issue: Incoming) -> bool:
        bead = (issue.uid and board.state.record(issue.uid)) or board.by_id(issue.id)
        return not bead or (bead.is_local and _source_of(bead) == source)

    def store(session: Session) -> tuple[int, int]:
        free = [issue for issue in issues if is_free(session.board, issue)]
        # Exports tell only whole seconds, and a copy must not miss a second change within one.
        plan = ImportPlan(session.board, Contents(free), wins_ties=True)
        before = {issue.id: session.board.by_id(issue.id) for issue in free}
        session.emit(change for step in plan.steps() for change in step)
        session.warnings += _lost_edits(
            bead
            for id in plan.report.ids
            if (bead := before.get(id))
            and _is_edited(bead)
            and not _is_edited(session.board[bead.uid])
        )
        session.warnings += _left_behind(session.board, source, issues)
        return plan.report.created + plan.report.updated, len(issues) - len(free)

    changed, taken = workspace.tracker.write(store)
    if taken:
        workspace.surroundings.warn(
            f"kept {counted(taken, 'issue')} of {source} that we had already"
        )
    return changed


def _copies(board: Board, source: str) -> list[Bead]:
    wisps = (bead for _, bead in board.state.wisps.scan() if not bead.is_deleted)
    return [board[bead.uid] for bead in wisps if _source_of(bead) == source]


def _left_behind(board: Board, source: str, issues: list[Incoming]) -> list[str]:
    """Such a copy stays, since work here may rest on it, and an export may be only a part."""
    ids, uids = {issue.id for issue in issues}, {issue.uid for issue in issues}
    copies = (copy for copy in _copies(board, source) if copy.is_local)
    gone = sorted(copy.id for copy in copies if copy.id not in ids and copy.uid not in uids)
    problem = f"{without_credentials(source)} no longer has {some_names(gone)}"
    return [f"{problem}; a copy stays here until `bd delete` removes it"] if gone else []


def _is_edited(copy: Bead) -> bool:
    return copy.updated_at != copy.imported_at


def _has_own_comment(copy: Bead) -> bool:
    return len(copy.comments) > comments_from_elsewhere(copy)


def _lost_edits(copies: Iterable[Bead]) -> list[str]:
    ids = [copy.id for copy in copies]
    return [f"what was changed only in these copies is lost: {some_names(ids)}"] if ids else []


def _read(workspace: Workspace, source: str) -> Contents:
    if _is_url(source):
        spool = Spool()
        spool.extend(source_events(source, TRACKER, workspace))
        with scratch_view(TrackerState, (TRACKER, LOCAL), lambda _, at: spool.event_at(at)) as view:
            view.absorb(TRACKER, spool)
            past = PastAccess(view, workspace.surroundings.clock(), workspace.identity)
            return _exported(workspace, Tracker(past, workspace.locality), source)
    if os.path.isfile(export := _export_of(workspace, source)) and not os.path.isdir(
        os.path.join(os.path.dirname(export), layout.LOG)
    ):
        return read_file(export)
    return _exported(workspace, open_other(workspace, source).tracker, source)


def _exported(workspace: Workspace, tracker: Tracker, source: str) -> Contents:
    try:
        with TemporaryFile() as lines:
            export_file(workspace, lines, tracker=tracker)
            lines.seek(0)
            return read_stream(lines, source)
    except OSError as error:
        raise StorageFailure("write a temporary file", error) from None


def _as_copy(issue: Incoming, source: str) -> Incoming:
    extra = jsontext.members(issue.texts.get("extra", "{}")) | {TAG: jsontext.dump(source)}
    fields = replace(issue.fields, no_history=not issue.fields.ephemeral)
    return replace(issue, fields=fields, texts=issue.texts | {"extra": jsontext.join(extra)})


def _source_of(bead: Bead) -> object:
    return jsontext.load(jsontext.members(bead.extra or "{}").get(TAG, "null"))


def _export_of(workspace: Workspace, path: str) -> str:
    return os.path.join(path_from(workspace, path), discovery.FOLDER, layout.EXPORT)


def _is_url(source: str) -> bool:
    return bool(re.match(r"[\w+]+://|[^/\\]+@[^/\\]+:", source))


def _save(workspace: Workspace, sources: list[str]) -> None:
    workspace.tracker_store.before_write()
    path = os.path.join(workspace.location.files_dir, "config.yaml")
    set_key(path, KEY, jsontext.dump(sources) if sources else None)
    workspace.config.reload()
