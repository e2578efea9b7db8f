"""What an import lacks or replaces that whoever asked for it would not expect."""

from collections import Counter
from collections.abc import Iterable, Iterator

from beadlog.eventstore.event import digest
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.reports import ImportReport
from beadlog.projections.tracker.rules.import_match import Match
from beadlog.projections.tracker.vocabulary import CLOSED, EXTERNAL, HARD_BLOCKERS
from beadlog.projections.values.nouns import counted

FETCH_COMMAND = "bd import --from-bd PATH"
_NAMES_SHOWN = 6


def missing_comments(matches: Iterable[Match]) -> dict[str, int]:
    """By id, how many comments the records count that neither they nor the store hold."""
    missing = {}
    for match in matches:
        record, bead = match.record, match.bead
        if record.comment_count > len(record.comments) and not (bead and bead.is_deleted):
            held = max(len(record.comments), comments_from_elsewhere(bead) if bead else 0)
            if record.comment_count > held:
                missing[match.id] = record.comment_count - held
    return missing


def unknown_projects(board: Board, matches: Iterable[Match]) -> dict[str, int]:
    """By name, how many unclosed issues wait for a project that this clone cannot ask."""
    waiting = Counter[str]()
    for record in (match.record for match in matches if match.record.edges):
        targets = (edge.depends_on_id for edge in record.edges if edge.type in HARD_BLOCKERS)
        if record.fields.status != CLOSED:
            waiting.update({each.split(":")[1] for each in targets if each.startswith(EXTERNAL)})
    is_known = board.locality.config
    return {p: n for p, n in sorted(waiting.items()) if not is_known(f"external_projects.{p}")}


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
        ("settings of the original bd that were not taken over", report.settings_left),
    ):
        if names:
            yield f"{what}: {some_names(names)}"


def some_names(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(name[:120] for name in names[:_NAMES_SHOWN]) + more


def comments_from_elsewhere(bead: Bead) -> int:
    """One that was written here since the import must not stand in for one that is missing."""
    if bead.imported_at is None:
        return len(bead.comments)
    return sum(not digest(each.id.encode()).startswith(each.key) for each in bead.comments)
