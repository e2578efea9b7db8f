"""What a file of records adds to the tracker. An import never deletes, and never revives."""

from collections.abc import Container, Iterator

from msgspec.structs import replace

from beadlog.eventstore.event import Body, Change
from beadlog.projections.streams import LOCAL, TRACKER
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import (
    LOCAL_EDGES,
    MEMORY_STEM,
    UID_BYTES,
    Edge,
    Fields,
    absent_uid,
)
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.fold.apply import edge_slot, label_slot
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import listing
from beadlog.projections.tracker.reports import ImportReport
from beadlog.projections.tracker.rules import import_diff, import_gaps, links
from beadlog.projections.tracker.rules.editing import change
from beadlog.projections.tracker.rules.import_match import Match, are_different_issues, match_all
from beadlog.projections.tracker.rules.import_records import Contents, Incoming
from beadlog.projections.tracker.rules.settings import change_setting
from beadlog.projections.tracker.rules.values import split
from beadlog.projections.tracker.vocabulary import EXTERNAL, OPEN
from beadlog.projections.values.times import whole_seconds

OLDER, SAME, NEWER = -1, 0, 1


class ImportPlan:
    """Each of `steps` may be emitted before the next is made. Then `report` is complete."""

    def __init__(
        self,
        board: Board,
        contents: Contents,
        *,
        allow_stale: bool = False,
        dedup: bool = False,
        wins_ties: bool = False,
    ) -> None:
        """With `wins_ties`, a record replaces an issue that was updated in the same second."""
        self._board, self._contents, self._allow_stale = board, contents, allow_stale
        self._wins_ties = wins_ties
        self._matches = match_all(board, contents.issues)
        self.report = ImportReport(source="", created=0, skipped=0)
        self.report.repeats_skipped = len(contents.issues) + contents.buried - len(self._matches)
        self._targets = {match.id: match for match in self._matches}
        self._note_what_is_passed_over()
        if dedup:
            self._drop_known_titles()
        self._promoted = self._take_promotions()
        self._is_first = not board.size()
        self._gaps = import_gaps.Gaps()

    def __len__(self) -> int:
        return len(self._matches)

    def steps(self) -> Iterator[list[Change]]:
        """The changes for each issue in turn, and last those that concern no single record."""
        rebinding = []
        if not self._is_first:
            self._note_shared_ids()
            rebinding = self._rebind()
        yield from map(self._changes_for, self._matches)
        settings = self._settings()
        self._complete_report()
        yield rebinding + settings

    def note_namesakes(self, board: Board, known: Container[bytes]) -> list[str]:
        """After a bulk write: the ids that it gave out, and that someone else gave out meanwhile.

        `known` has the beads that had a suffix before it met the work of others.
        """
        losers = (board.state.bead(uid) for uid in suffixed_uids(board) if uid not in known)
        shared = sorted({bead.id for bead in losers if bead and bead.id in self._targets})
        self.report.shared_ids = list(dict.fromkeys(self.report.shared_ids + shared))
        return shared

    def _changes_for(self, match: Match) -> list[Change]:
        """No other step touches this bead, so it is still as it was before the import."""
        record = self._promoted.get(match.uid) or match.record(self._contents.issues)
        bead = match.bead(self._board)
        self._gaps.note(match.id, record, bead)
        if bead and bead.is_deleted:
            self.report.deleted_skipped_ids.append(match.id)
            return []
        changes = self._update(match, record, bead) if bead else self._create(match, record)
        if record.comments:
            self.report.comments += sum(type(each.body) is events.Commented for each in changes)
        return changes

    def _settings(self) -> list[Change]:
        """A memory replaces the one here. Any other setting fills only a gap."""
        board, report, changes = self._board, self.report, []
        for key, value in self._contents.memories.items():
            if board.setting(MEMORY_STEM + key) not in (None, value):
                report.replaced_memories.append(key)
            changes += change_setting(board, MEMORY_STEM + key, value)
        report.settings_left = list(self._contents.settings_left)
        for key, value in self._contents.settings.items():
            if filling := change_setting(board, key, value, is_default=True):
                changes += filling
                report.settings += 1
            elif board.setting(key) != value:
                report.settings_left.append(key)
        return changes

    def _note_what_is_passed_over(self) -> None:
        for issue_id in sorted(self._contents.deleted_at.keys() - self._targets.keys()):
            if self._board.by_id(issue_id):
                self.report.tombstoned_ids.append(issue_id)
        records = self._contents.issues
        for place, record in enumerate(records) if self.report.repeats_skipped else ():
            match, title = self._targets.get(record.id), record.texts["title"]
            if match is None or match.place == place or record.uid:
                continue
            if are_different_issues(records[match.place], title, record.created_at):
                self.report.overwritten_issues.append(f"{record.id} ({title})")

    def _note_shared_ids(self) -> None:
        for match in (match for match in self._matches if not match.is_stored):
            if (rival := self._board.by_id(match.id)) and rival.uid != match.uid:
                self.report.shared_ids.append(match.id)

    def _take_promotions(self) -> dict[bytes, Incoming]:
        """By uid, the records that replace a wisp. Each is created anew, with the wisp's parts."""
        promoted = {}
        for match in self._matches:
            if match.is_local and (wisp := match.bead(self._board)):
                record = match.record(self._contents.issues)
                if _is_promoted(wisp, record):
                    promoted[match.uid] = import_diff.with_parts_of(self._board, wisp, record)
                    match.is_stored = match.is_local = False
        return promoted

    def _create(self, match: Match, record: Incoming) -> list[Change]:
        uid, board = match.uid, self._board
        self.report.created += 1
        self.report.ids.append(match.id)
        fields = import_diff.completed(record, None, board.now)
        stream = LOCAL if record.is_local else TRACKER
        own, local = [], []
        for edge, is_to_wisp in self._edges(match, record, fields) if record.edges else ():
            if is_to_wisp and stream != LOCAL:
                local.append(Change(LOCAL, LOCAL_EDGES + uid, events.Linked(edge)))
            else:
                own.append(edge)
        labels = tuple(sorted(set(record.labels))) if record.labels else ()
        body = events.Created(match.id, fields, labels, tuple(own), is_imported=True)
        changes = [Change(stream, uid, body, record.texts, max(fields.updated_at, 0)), *local]
        changes += import_diff.new_comments(stream, uid, record, fields.created_at, ())
        return changes + import_diff.newer_lease(board, uid, record, None)

    def _update(self, match: Match, record: Incoming, bead: Bead) -> list[Change]:
        board, report = self._board, self.report
        age = NEWER if self._allow_stale else _age(record.updated_at, bead)
        if age == SAME and self._wins_ties:
            age = NEWER
        is_another = are_different_issues(record, bead.title, whole_seconds(bead.created_at))
        if age == OLDER:
            report.stale_skipped_ids.append(match.id)
            if is_another:
                return []
            # A comment leaves `updated_at` alone, so an older record may still bring a new one.
            return import_diff.new_comments(
                bead.stream, bead.uid, record, bead.created_at, bead.comments
            )
        if age == NEWER and is_another:
            report.overwritten_issues.append(f"{match.id} ({bead.title})")
        fields = import_diff.completed(record, bead, board.now)
        shown = bead if bead.defer_until is None else board[bead.uid]
        changed = import_diff.changed_values(
            shown if fields.status == OPEN else bead, fields, record.texts
        )
        changes = []
        if age == NEWER:
            changes = self._overwrite(match, bead, fields, changed)
        elif changed:
            report.tie_kept_local_ids.append(match.id)
        changes += self._additions(match, record, bead, fields, age)
        if age == NEWER or not changed:
            changes += import_diff.newer_lease(board, bead.uid, record, bead)
        if changes:
            report.updated += 1
            report.ids.append(match.id)
            report.updated_issues.append({"id": match.id, "changes": _summary(changes)})
        else:
            report.unchanged += 1
        return changes

    def _overwrite(
        self, match: Match, bead: Bead, fields: Fields, changed: dict[str, object]
    ) -> list[Change]:
        time = fields.updated_at
        bodies: list[tuple[Body, dict[str, str] | None]] = []
        if match.id not in (bead.id, self._board[bead.uid].id, *bead.former_ids):
            bodies.append((events.Renamed(match.id), None))
        if bodies or changed or match.updated_at not in (None, whole_seconds(bead.updated_at)):
            values, texts = split(changed | {"updated_at": time})
            bodies.append((events.Updated(tuple(changed), values, is_imported=True), texts))
        return [Change(bead.stream, bead.uid, body, text, max(time, 0)) for body, text in bodies]

    def _additions(
        self, match: Match, record: Incoming, bead: Bead, fields: Fields, age: int
    ) -> list[Change]:
        """Labels, edges and comments, but for those removed here since the record was written."""
        time = max(fields.updated_at, 0)
        local = self._board.state.local_edges.get(bead.uid)
        removed = (
            {} if self._allow_stale else dict((*bead.removed, *(local.removed if local else ())))
        )
        written_at = record.updated_at if age == NEWER and record.updated_at else 0

        def is_wanted(slot: str, added_at: int = 0) -> bool:
            since = max(written_at, added_at if added_at <= self._board.now else 0)
            return slot not in removed or removed[slot] < since

        changes = []
        labels = sorted(set(record.labels).difference(bead.labels))
        if added := tuple(label for label in labels if is_wanted(label_slot(label))):
            changes.append(Change(bead.stream, bead.uid, events.Labelled(added), None, time))
        present = {(edge.target, edge.type) for edge in bead.edges}
        for edge, is_to_wisp in self._edges(match, record, fields):
            names = [(uid, edge.type) for uid in (edge.target, absent_uid(edge.target_id))]
            if present.isdisjoint(names) and all(
                is_wanted(edge_slot(*name), edge.created_at) for name in names
            ):
                changes.append(replace(_link(bead, edge, is_to_wisp), happened_at=time))
        return changes + import_diff.new_comments(
            bead.stream, bead.uid, record, bead.created_at, bead.comments
        )

    def _edges(self, match: Match, record: Incoming, fields: Fields) -> Iterator[tuple[Edge, bool]]:
        """A record's edges, each once, and whether each points at a wisp."""
        seen = set()
        for given in record.edges:
            target_id = given.depends_on_id
            uid, is_wisp = self._target(target_id)
            if not target_id or uid == match.uid or given.issue_id not in ("", match.id):
                problem = "not this issue's edge" if target_id else "no target"
                self.report.skipped_dependencies.append(
                    f"{given.issue_id or match.id} -> {target_id}: "
                    + ("depends on itself" if uid == match.uid else f"{problem} ({match.id})")
                )
            elif (key := (uid or absent_uid(target_id), given.type)) not in seen:
                seen.add(key)
                if not uid and not target_id.startswith(EXTERNAL):
                    self.report.dangling_dependencies.append(f"{match.id} -> {target_id}")
                time = fields.created_at if given.created_at is None else given.created_at
                rest = (given.created_by, given.metadata, given.thread_id, given.extra)
                yield Edge(*key, target_id, time, *rest), is_wisp

    def _target(self, issue_id: str) -> tuple[bytes, bool]:
        if match := self._targets.get(issue_id):
            return match.uid, match.is_local
        bead = self._board.by_id(issue_id) or max(
            self._board.formerly(issue_id), key=lambda each: each.created_at, default=None
        )
        return (bead.uid, bead.is_local) if bead else (b"", False)

    def _rebind(self) -> list[Change]:
        """Point the edges that knew only an id at the bead that now has it."""
        board, changes = self._board, []
        for issue_id, match in self._targets.items():
            absent = absent_uid(issue_id)
            waiting = {key[-UID_BYTES:] for key in board.state.indexes.incoming.keys(absent)}
            if not waiting or ((target := match.bead(board)) and target.is_deleted):
                continue
            for bead in (board[uid] for uid in sorted(waiting - {match.uid})):
                loose = [edge for edge in bead.edges if edge.target == absent]
                changes += links.remove_edges(board, bead, loose)
                bound = (replace(edge, target=match.uid) for edge in loose)
                changes += (_link(bead, edge, match.is_local) for edge in bound)
                self.report.rebound_dependencies += len(loose)
        return changes

    def _drop_known_titles(self) -> None:
        """Leave out new records whose title an open issue has. Their edges go to that issue."""
        titles = {
            bead.title.strip().casefold(): Match(bead.id, bead.uid, bead.is_local, is_stored=True)
            for bead in listing.listed(self._board, Filter())
        }
        kept, records = [], self._contents.issues
        for match in self._matches:
            if not match.is_stored and (
                twin := titles.get(records[match.place].texts["title"].strip().casefold())
            ):
                self._targets[match.id] = twin
                self.report.dedup_skipped += 1
            else:
                kept.append(match)
        self._matches = kept

    def _complete_report(self) -> None:
        report, contents = self.report, self._contents
        report.memories, report.tombstones_skipped = len(contents.memories), contents.tombstones
        self._gaps.tell(self._board, report)
        report.other_records_skipped = dict(contents.other_records)
        report.unknown_keys = dict(sorted(contents.unknown_keys.items()))
        report.skipped = (
            (report.tombstones_skipped + report.repeats_skipped + report.dedup_skipped)
            + (len(report.stale_skipped_ids) + len(report.deleted_skipped_ids))
            + contents.other_records.total()
        )


def suffixed_uids(board: Board) -> set[bytes]:
    """The beads whose id an earlier one has."""
    return set(board.state.indexes.aliases.keys())


def _age(updated_at: int | None, bead: Bead) -> int:
    """Whether a record is older than the bead, as old, or newer."""
    is_edited = bead.imported_at is not None and bead.updated_at != bead.imported_at
    if updated_at is None:
        return OLDER if is_edited else NEWER
    stored = whole_seconds(bead.updated_at)
    # A date in the future stays newer than every edit, but is applied only once.
    if updated_at > stored and bead.imported_at is not None and updated_at <= bead.imported_at:
        return OLDER
    return (updated_at > stored) - (updated_at < stored)


def _is_promoted(bead: Bead, record: Incoming) -> bool:
    """Whether a wisp has become an ordinary issue elsewhere, and so must start to sync."""
    is_wisp = bead.is_local and (bead.ephemeral or bead.no_history) and not bead.is_deleted
    return is_wisp and not record.is_local and _age(record.updated_at, bead) == NEWER


def _link(bead: Bead, edge: Edge, is_to_wisp: bool) -> Change:
    if is_to_wisp and not bead.is_local:
        return Change(LOCAL, LOCAL_EDGES + bead.uid, events.Linked(edge))
    return change(bead, events.Linked(edge))


def _summary(changes: list[Change]) -> str:
    words: list[str] = []
    for each in changes:
        if type(each.body) is events.Updated:
            words += each.body.names or ["updated_at"]
        else:
            words.append(_PARTS[type(each.body)])
    return ", ".join(dict.fromkeys(words))


_PARTS: dict[type, str] = {
    events.Renamed: "id",
    events.Labelled: "labels",
    events.Linked: "dependencies",
    events.Commented: "comments",
    events.LeaseRenewed: "lease",
}
