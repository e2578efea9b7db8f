"""What an import did, in words."""

from collections.abc import Mapping, Sequence

from beadlog.cli.output import one_line
from beadlog.projections.tracker.reports import ImportReport
from beadlog.projections.values.dropped import some_names
from beadlog.projections.values.nouns import counted


def summary_lines(report: ImportReport) -> list[str]:
    verb = "Would import" if report.dry_run else "Imported"
    memories = f" and {counted(report.memories, 'memory', 'memories')}" if report.memories else ""
    details = [
        report.updated and f"{report.created} new, {report.updated} updated",
        report.comments and counted(report.comments, "comment"),
        report.settings
        and counted(report.settings, "setting or key-value pair", "settings and key-value pairs"),
        report.unchanged and f"{report.unchanged} unchanged",
        _listed(
            "skipped {n} older than the issue here (--allow-stale applies them)",
            report.stale_skipped_ids,
        ),
        _listed("kept the local fields of {n} with the same time", report.tie_kept_local_ids),
        _listed("skipped {n} that were deleted here", report.deleted_skipped_ids),
        report.tombstones_skipped and f"skipped {report.tombstones_skipped} tombstones",
        report.repeats_skipped and f"skipped {report.repeats_skipped} repeats; the newest counts",
        report.dedup_skipped and f"skipped {report.dedup_skipped} with an open issue's title",
        _counted("skipped records of another kind", report.other_records_skipped),
        _listed("{n} ids now name two issues; see `bd conflicts`", report.shared_ids),
        _listed("skipped {n} invalid dependencies", report.skipped_dependencies),
        _listed("kept {n} dependencies on absent issues", report.dangling_dependencies),
        report.rebound_dependencies
        and f"{report.rebound_dependencies} earlier dependencies found their issue",
        _counted("kept unknown statuses (see status.custom)", report.unknown_statuses),
        _counted("kept unknown types (see types.custom)", report.unknown_types),
        _counted(
            "kept unknown dependency types, blocking nothing", report.unknown_dependency_types
        ),
        _counted("kept unknown keys", report.unknown_keys),
    ]
    headline = (
        f"{verb} {counted(report.created + report.updated, 'issue')}{memories} from {report.source}"
    )
    return [headline, *(f"  {one_line(str(detail))}" for detail in details if detail)]


def _listed(what: str, names: Sequence[str]) -> str:
    return f"{what.format(n=len(names))}: {some_names(names)}" if names else ""


def _counted(what: str, counts: Mapping[str, int]) -> str:
    return _listed(what, [f"{name} ({n})" for name, n in counts.items()])
