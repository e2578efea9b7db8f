"""A bundle: batches in a file, for clones with no network between them.

    "BEADBDL\\n" | version u32 | CRC-32 u32 | batches u32 | CRC-32 u32

and then the batches, end to end.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BufferedReader
from typing import BinaryIO, cast

from beadlog.eventstore.erasure import erase_redacted
from beadlog.eventstore.errors import BadEvents, NewerFormat, Refusal, StorageFailure
from beadlog.eventstore.event import Event
from beadlog.eventstore.follower import no_progress
from beadlog.eventstore.progress import Meter, reported
from beadlog.eventstore.segments import checksummed
from beadlog.eventstore.shelf import Shelf, joined
from beadlog.eventstore.store import Surroundings
from beadlog.projections.stores import takes_in
from beadlog.projections.streams import SYNCED_STREAMS
from beadlog.projections.workspace import Workspace
from beadlog.sync import batch
from beadlog.sync.batch import BadBatch
from beadlog.sync.exchange import checked_streams
from beadlog.sync.report import Report, Unfinished

MAGIC = b"BEADBDL\n"
HEADER_BYTES = 24

Contents = dict[str, Sequence[Event]]


def create_bundle(
    workspace: Workspace, path: str | os.PathLike[str], streams: Sequence[str] = SYNCED_STREAMS
) -> dict[str, int]:
    """Write the whole history of these streams to a file. Returns how many events each has."""
    streams = checked_streams(streams)
    contents = {stream: shareable_events(workspace, stream) for stream in streams}
    return write_bundle(os.fspath(path), contents, workspace.surroundings)


@takes_in
def apply_bundle(
    workspace: Workspace, path: str | os.PathLike[str], streams: Sequence[str] = SYNCED_STREAMS
) -> Report:
    """Merge a bundle in. It removes nothing, and a second time it adds nothing."""
    streams = checked_streams(streams)
    return adopt_contents(workspace, read_bundle(name := os.fspath(path), workspace), name, streams)


def adopt_contents(
    workspace: Workspace, contents: Contents, name: str, streams: Sequence[str] = SYNCED_STREAMS
) -> Report:
    report = Report()
    report.remotes.append(name)
    for stream in (each for each in contents if each in streams):
        try:
            report.streams[stream].received = workspace.store_of(stream).adopt(
                stream, contents[stream]
            )
        except BadEvents as bad:
            raise Unfinished(
                _unusable(name, f"in its {stream} stream, {bad.message}"), report
            ) from None
    return report


def shareable_events(workspace: Workspace, stream: str) -> Sequence[Event]:
    """Every durable event of a stream, with no redacted text."""
    store = workspace.store_of(stream)
    head = store.durable_head(stream)
    erase_redacted(store)
    events, total = store.events(stream, None, head), sum(end.count for end in head)
    progress = workspace.surroundings.progress
    return Shelf(store.log_folder).keep(reported(progress, "Reading", events, total))


def write_bundle(
    path: str, contents: Mapping[str, Sequence[Event]], outside: Surroundings
) -> dict[str, int]:
    """Returns how many distinct events each stream has."""
    if os.path.lexists(path) and not (is_bundle(path) or _is_empty_file(path)):
        raise Refusal(f"{path} exists and is not a bundle", hint="choose another name")
    packed = {s: batch.Batches(s, events, outside.progress) for s, events in contents.items()}
    count = sum(map(len, packed.values()))
    try:
        with outside.disk.replacing(target := os.path.realpath(path)) as file:
            file.write(batch.preamble(MAGIC) + checksummed(count.to_bytes(4, "little")))
            for batches in packed.values():
                for pieces in batch.pieces_of(batches):
                    file.writelines(pieces)
        outside.disk.sync_folder(os.path.dirname(target))
    except OSError as error:
        raise StorageFailure(f"write {path}", OSError(error.errno, error.strerror)) from None
    return {stream: batches.event_count for stream, batches in packed.items()}


def is_bundle(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def read_bundle(path: str, workspace: Workspace | None = None) -> Contents:
    """A bundle's events by stream, or an error if any byte of it is wrong.

    A workspace lends its disk, and shows the progress.
    """
    shelf = Shelf(workspace.beads_dir if workspace else None)
    meter = Meter(workspace.surroundings.progress if workspace else no_progress, "Reading")
    try:
        with open(path, "rb") as file, _unzipped(file) as plain, meter:
            return decode_bundle(plain, lambda events: shelf.keep(meter.counting(events)))
    except BadBatch as bad:
        raise _unusable(path, bad.message) from None
    except NewerFormat as newer:
        raise Refusal(f"{path}: {newer.message}", hint=newer.hint, code=newer.code) from None
    except OSError as error:
        raise Refusal(f"cannot read {path}: {error.strerror}", hint="check the path") from None


def decode_bundle(
    file: BinaryIO, keep: Callable[[Iterable[Event]], Sequence[Event]] = list
) -> Contents:
    header = file.read(HEADER_BYTES)
    batch.check_preamble(header, MAGIC, "bundle")
    counted = header[batch.PREAMBLE_BYTES :]
    if len(header) < HEADER_BYTES or counted != checksummed(counted[:4]):
        raise BadBatch("the bundle's header is damaged")
    parts: dict[str, list[Sequence[Event]]] = {}
    offset = HEADER_BYTES
    for _ in range(int.from_bytes(counted[:4], "little")):
        try:
            start = file.read(batch.HEADER_BYTES)
            size = batch.read_heading(start).size if start else 1
            stream, events = batch.open_batch(_pieces(file, start, size))
            parts.setdefault(stream, []).append(keep(events))
        except BadBatch as bad:
            raise BadBatch(f"the batch at byte {offset}: {bad.message}") from None
        offset += size
    if file.read(1):
        raise BadBatch(f"it goes on after its last batch, at byte {offset}")
    return {stream: joined(batches) for stream, batches in parts.items()}


def _pieces(file: BinaryIO, start: bytes, size: int) -> Iterator[bytes]:
    """A batch of which the start has been read."""
    yield start
    left = size - len(start)
    while left:
        if not (piece := file.read(min(left, batch.PIECE_BYTES))):
            raise BadBatch("the file is cut short")
        left -= len(piece)
        yield piece


@contextmanager
def _unzipped(file: BufferedReader) -> Iterator[BinaryIO]:
    if file.peek(2)[:2] != b"\x1f\x8b":
        yield file
        return
    import gzip
    import zlib

    try:
        with gzip.open(file) as unzipped:
            yield cast(BinaryIO, unzipped)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadBatch(f"it is a broken gzip file ({error})") from None


def _is_empty_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.getsize(path)


def _unusable(path: str, problem: str) -> BadEvents:
    hint = "make it again with `bd bundle create`, and copy it as a binary file"
    return BadEvents(f"cannot use {path}: {problem}", hint=hint, code="bad_bundle")
