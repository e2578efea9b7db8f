"""What an import lacks or replaces that whoever asked for it would not expect."""

from collections import Counter
from collections.abc import Iterable, Iterator

from beadlog.eventstore.event import digest
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.reports import ImportReport
from beadlog.projections.tracker.rules.import_records import Incoming
from beadlog.projections.tracker.vocabulary import CLOSED, EDGE_TYPES, EXTERNAL, HARD_BLOCKERS
from beadlog.projections.values.dropped import Dropped, some_names
from beadlog.projections.values.nouns import counted

FETCH_COMMAND = "bd import --from-bd PATH"


class Gaps:
    """Takes note of the records as they pass, and keeps none."""

    def __init__(self) -> None:
        self._missing_comments: dict[str, int] = {}
        self._statuses, self._types = Counter[str](), Counter[str]()
        self._edge_types, self._projects = Counter[str](), Counter[str]()

    def note(self, issue_id: str, record: Incoming, bead: Bead | None) -> None:
        if record.comment_count and (missing := missing_comments(record, bead)):
            self._missing_comments[issue_id] = missing
        self._statuses[record.fields.status] += 1
        self._types[record.fields.issue_type] += 1
        for edge in record.edges:
            self._edge_types[edge.type] += 1
        if record.edges and record.fields.status != CLOSED:
            targets = (edge.depends_on_id for edge in record.edges if edge.type in HARD_BLOCKERS)
            self._projects.update({t.split(":")[1] for t in targets if t.startswith(EXTERNAL)})

    def tell(self, board: Board, report: ImportReport) -> None:
        report.missing_comments = self._missing_comments
        known = (p for p in self._projects if board.locality.config(f"external_projects.{p}"))
        report.unknown_projects = _without(self._projects, known)
        report.unknown_statuses = _without(self._statuses, board.statuses())
        report.unknown_types = _without(self._types, (*board.issue_types(), *board.infra_types()))
        report.unknown_dependency_types = _without(self._edge_types, EDGE_TYPES)


def _without(counts: Counter[str], known: Iterable[str]) -> dict[str, int]:
    return {name: counts[name] for name in sorted(counts.keys() - set(known))}


def missing_comments(record: Incoming, bead: Bead | None) -> int:
    """How many comments the record counts that neither it nor the store holds."""
    if record.comment_count <= len(record.comments) or (bead and bead.is_deleted):
        return 0
    held = max(len(record.comments), comments_from_elsewhere(bead) if bead else 0)
    return max(record.comment_count - held, 0)


def warnings(report: ImportReport) -> Iterator[str]:
    """Given by every command that imports, even a quiet one."""
    if missing := report.missing_comments:
        yield (
            f"the import lacks {counted(sum(missing.values()), 'comment')} "
            f"of {counted(len(missing), 'issue')}: "
            f"{report.source} counts them but does not hold them. Keep the original bd's files, "
            f"and run `{FETCH_COMMAND}` with the path of that program"
        )
    for name, count in report.unknown_projects.items():
        yield (
            f"external:{name}, a project that is unknown here, now blocks "
            f"{counted(count, 'issue')}; "
            f"`bd config set external_projects.{name} PATH` says where it is"
        )
    for what, names in (
        ("deleted in the file, but kept here (see `bd delete`)", report.tombstoned_ids),
        ("replaced by a different issue with the same id", report.overwritten_issues),
        ("memories replaced", report.replaced_memories),
    ):
        if names:
            yield f"{what}: {some_names(names)}"
    dropped = Dropped()
    dropped.left_out("these settings of the original bd", *report.settings_left)
    yield from dropped


def namesake_warning(ids: list[str]) -> str:
    return (
        f"also given to other issues while the import ran: {some_names(ids)}. Of each pair, the "
        "issue that was created later now has a suffix; see `bd conflicts`"
    )


def comments_from_elsewhere(bead: Bead) -> int:
    """One that was written here since the import must not stand in for one that is missing."""
    if bead.imported_at is None:
        return len(bead.comments)
    return sum(not digest(each.id.encode()).startswith(each.key) for each in bead.comments)
