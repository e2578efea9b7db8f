"""Reads and writes the bookbag as a folder of `NAMESPACE/<bead>.json` files."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec import DecodeError, json

from beadlog.eventstore.disk import Disk
from beadlog.eventstore.errors import Failure, Refusal, StorageFailure
from beadlog.eventstore.follower import Progress, no_progress
from beadlog.eventstore.progress import reported
from beadlog.eventstore.transaction import Transaction
from beadlog.projections.bookbag import queries, records, values
from beadlog.projections.bookbag.directory import under_id
from beadlog.projections.bookbag.importing import (
    Imported,
    has_news,
    home_of,
    import_record,
    submitted_at,
)
from beadlog.projections.bookbag.names import NOT_RECORDS, Key, checked_key, key_of
from beadlog.projections.bookbag.records import Record
from beadlog.projections.bookbag.service import Bookbag
from beadlog.projections.bookbag.state import BookbagState
from beadlog.projections.project.textfiles import read_text
from beadlog.projections.values import jsontext
from beadlog.projections.values.dropped import Dropped
from beadlog.sync.files.record_spool import RecordSpool, has_overflowed

Path = str | os.PathLike[str]
QUEUED_RECORDS = 2000
"""Up to so many are imported under the lock, and more as a bulk write."""
_SUFFIX = ".json"
_ADDED_BY_SHOW = ("submission", "outcome", "schema_version")


class ImportReport(NamedTuple):
    records: list[Imported]
    unreadable: list[str]
    """Why each file that was passed over is no record."""
    warnings: list[str]


class ExportReport(NamedTuple):
    written: list[str]
    unchanged: list[str]
    refused: list[Refusal]


class _File(NamedTuple):
    path: str
    key: Key
    record: Record


class _Found(NamedTuple):
    submitted_at: int
    number: int
    path: str
    home: Key


class _Rehearsed(Failure):
    """Unwinds the transaction of a dry run."""

    def __init__(self, report: ImportReport) -> None:
        super().__init__("rehearsed")
        self.report = report


def default_folder() -> str:
    return os.path.expanduser(os.environ.get("BOOKBAG_DIR") or "~/.hermes/bookbag")


def import_folder(
    bookbag: Bookbag,
    folder: Path | None = None,
    *,
    dry_run: bool = False,
    progress: Progress = no_progress,
) -> ImportReport:
    """Take in what is new in a folder of records, or in one record's file, as one transaction."""
    root = default_folder() if folder is None else os.fspath(folder)
    found, refusals, texts = list[_Found](), list[Refusal](), RecordSpool(str)
    for path, namespace in reported(progress, "Reading", _record_paths(root)):
        try:
            key, record = _read(path, namespace, text := read_text(path))
        except Refusal as refusal:
            refusals.append(refusal)
            continue
        home = _home(bookbag, key, record)
        found.append(_Found(submitted_at(record) or 0, len(texts), path, home))
        texts.append(text)
    if refusals and not found:
        raise refusals[0]
    found.sort()

    def decide(transaction: Transaction[BookbagState]) -> ImportReport:
        report = ImportReport([], [refusal.message for refusal in refusals], [])
        for _, number, path, home in reported(progress, "Importing", found, len(found)):
            record = _as_stored(_parse(path, text := texts[number]))
            report.records.append(result := import_record(transaction, home, record))
            report.warnings.extend(f"{path}: {each}" for each in _warnings(text, record, result))
        if dry_run:
            raise _Rehearsed(report)
        return report

    is_long = len(found) > QUEUED_RECORDS or has_overflowed(texts)
    try:
        report = (bookbag.access.transact_bulk if is_long else bookbag.access.transact)(decide)
    except _Rehearsed as rehearsed:
        report = rehearsed.report
    unread = Dropped()
    unread.left_out("folders that lie deeper than a namespace's", *_too_deep(root))
    report.warnings.extend(unread)
    return report


def export_folder(
    bookbag: Bookbag,
    folder: Path | None = None,
    *,
    repo: str | None = None,
    force: bool = False,
    warn: Callable[[str], None] = lambda message: None,
) -> ExportReport:
    """Write each record's current round. A file with news in it is left alone, unless forced."""
    root = default_folder() if folder is None else os.fspath(folder)
    bags = bookbag.access.read(lambda view: [b for b, _ in queries.listed(view.projection, repo)])
    current = [
        (Key(bag.namespace, id), under_id(records.record(bag.key, bag.current), bag, id))
        for id, bag in bookbag.finder.standing(bags)
        if bag.current
    ]
    report = ExportReport([], [], [])
    try:
        os.makedirs(root, exist_ok=True)
        for key, record in current:
            try:
                path = _place(root, key)
                is_written = _export(bookbag, _File(path, key, record), warn, force=force)
                (report.written if is_written else report.unchanged).append(path)
            except Refusal as refusal:
                report.refused.append(refusal)
    except OSError as error:
        raise StorageFailure(f"export to {root}", error) from None
    return report


def _record_paths(root: str) -> Iterator[tuple[str, str | None]]:
    """Each file that may be a record, with the name of its namespace's folder."""
    if os.path.isfile(root):
        yield root, None
        return
    for entry in _entries(root):
        inside = _entries(entry.path) if entry.is_dir() else [entry]
        for file in inside:
            stem, suffix = os.path.splitext(file.name)
            if suffix.lower() == _SUFFIX and stem not in NOT_RECORDS and file.is_file():
                yield file.path, None if file is entry else entry.name


def _too_deep(root: str) -> list[str]:
    """The folders of JSON files that lie inside a namespace's."""
    files = glob.iglob(os.path.join(glob.escape(root), "*", "*", "*" + _SUFFIX))
    return sorted(set(map(os.path.dirname, files)))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted((e for e in entries if not e.name.startswith(".")), key=lambda e: e.name)
    except OSError as error:
        hint = "name the folder of records, or set BOOKBAG_DIR"
        raise Refusal(f"cannot read {folder}: {error.strerror}", hint=hint) from None


def _read(path: str, namespace: str | None, text: str) -> tuple[Key, Record]:
    record = _as_stored(_parse(path, text))
    bead, repo = record.get("bead"), record.get("repo")
    if not (isinstance(bead, str) and bead):
        bead = os.path.splitext(os.path.basename(path))[0]
    try:
        key = checked_key(key_of(bead, repo if isinstance(repo, str) and repo else namespace))
        values.stored(record)
    except Refusal as refusal:
        raise Refusal(f"{path}: {refusal.message}", hint=refusal.hint) from None
    return key, record


def _as_stored(record: Record) -> Record:
    if "schema_version" in record and "submission" in record:
        return {name: value for name, value in record.items() if name not in _ADDED_BY_SHOW}
    return record


def _parse(path: str, text: str) -> Record:
    hint = "a record is one JSON object, as `bd bookbag export` writes it"
    data = jsontext.replace_lone_surrogates(text.encode())
    try:
        json.format(data)
    except (DecodeError, RecursionError) as error:
        place = re.search(r" \(byte (\d+)\)", str(error))
        line = data.rstrip()[: int(place[1]) if place else None].count(b"\n") + 1
        problem = str(error).replace(place[0] if place else "", "")
        raise Refusal(f"{path}:{line}: {problem}", hint=hint) from None
    record = jsontext.load(data.decode())
    if not isinstance(record, dict) or not record.keys() & {"bead", "output", "cto_verdict"}:
        raise Refusal(f"{path}: not a bookbag record", hint=hint)
    return record


def _warnings(text: str, record: Record, result: Imported) -> Iterator[str]:
    if result.result == "older":
        yield "skipped, since the bookbag has a later submission"
    dropped = Dropped()
    dropped.repeated_keys(text)
    dropped.left_out("parts of it", *result.left_out)
    dropped.without_effect(*(name for name in record if name in values.TRACKER_FIELDS))
    yield from dropped
    yield from records.problems(record)


def _place(root: str, key: Key) -> str:
    """Where a record goes. Its key may come from any clone, so it is checked again."""
    folder = os.path.join(root, checked_key(key).folder)
    path = os.path.join(folder, key.bead + _SUFFIX)
    is_inside = os.path.dirname(os.path.realpath(folder)) == os.path.realpath(root)
    if os.path.islink(folder) or not is_inside or os.path.dirname(path) != folder:
        raise Refusal(
            f"cannot export {key}: {folder} is a link, or leads out of {root}",
            hint="make it a plain folder",
        )
    os.makedirs(folder, exist_ok=True)
    return path


def _export(bookbag: Bookbag, file: _File, warn: Callable[[str], None], *, force: bool) -> bool:
    """Returns whether the file had to be written."""
    present = _present(file.path)
    if present == file.record:
        return False
    if present and not force and _has_news(bookbag, file.key, present):
        raise Refusal(
            f"{file.path} has changes that the bookbag lacks, and was left as it is",
            hint="run `bd bookbag import` first, or overwrite it with --force",
        )
    if not present and os.path.isfile(file.path) and not os.path.islink(file.path):
        os.replace(file.path, file.path + ".bak")
        warn(f"{file.path} could not be read as a record, and is kept as .bak")
    _replace(file.path, json.format(json.encode(file.record), indent=2) + b"\n")
    return True


def _has_news(bookbag: Bookbag, key: Key, record: Record) -> bool:
    home = _home(bookbag, key, record)
    return bookbag.access.read(lambda view: has_news(view, home, record))


def _home(bookbag: Bookbag, key: Key, record: Record) -> Key:
    place = bookbag.finder.place(key.bead, key.namespace, in_full=True)
    own = [bag.key for bag in place.bags]
    # Under the file's own id, so that every clone which imports it makes the same record.
    as_given = key._replace(uid=place.key.uid)
    return bookbag.access.read(lambda view: home_of(view, as_given, own, record))


def _present(path: str) -> Record:
    """What a file holds now. One that cannot be read counts as missing, as it does for readers."""
    with suppress(Refusal):
        if os.path.isfile(path) and not os.path.islink(path):
            return _parse(path, read_text(path))
    return {}


def _replace(path: str, content: bytes) -> None:
    """Readers see the old file or the new. A link in its place is replaced, never followed."""
    mode = os.stat(os.path.dirname(path)).st_mode & 0o666
    with Disk().replacing(path, mode=mode, is_durable=False) as file:
        file.write(content)
