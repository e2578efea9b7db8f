"""A bundle: batches in a file, for clones with no network between them.

    "BEADBDL\\n" | version u32 | CRC-32 u32 | batches u32 | CRC-32 u32

and then the batches, end to end.
"""

import os
from collections.abc import Mapping, Sequence
from typing import BinaryIO

from beadlog.eventstore.disk import Disk
from beadlog.eventstore.erasure import erase_redacted
from beadlog.eventstore.errors import BadEvents, NewerFormat, Refusal, StorageFailure
from beadlog.eventstore.event import Event
from beadlog.eventstore.segments import checksummed
from beadlog.projections.stores import takes_in
from beadlog.projections.streams import SYNCED_STREAMS
from beadlog.projections.workspace import Workspace
from beadlog.sync import batch
from beadlog.sync.batch import BadBatch
from beadlog.sync.exchange import checked_streams
from beadlog.sync.report import Report, Unfinished

MAGIC = b"BEADBDL\n"
HEADER_BYTES = 24
_CHUNK_BYTES = 16 * 1024 * 1024

Contents = dict[str, list[Event]]


def create_bundle(
    workspace: Workspace, path: str | os.PathLike[str], streams: Sequence[str] = SYNCED_STREAMS
) -> dict[str, int]:
    """Write the whole history of these streams to a file. Returns how many events each has."""
    streams = checked_streams(streams)
    contents = {stream: shareable_events(workspace, stream) for stream in streams}
    write_bundle(os.fspath(path), contents, workspace.surroundings.disk)
    return {stream: len(events) for stream, events in contents.items()}


@takes_in
def apply_bundle(
    workspace: Workspace, path: str | os.PathLike[str], streams: Sequence[str] = SYNCED_STREAMS
) -> Report:
    """Merge a bundle in. It removes nothing, and a second time it adds nothing."""
    streams = checked_streams(streams)
    return adopt_contents(workspace, read_bundle(os.fspath(path)), os.fspath(path), streams)


def adopt_contents(
    workspace: Workspace, contents: Contents, name: str, streams: Sequence[str] = SYNCED_STREAMS
) -> Report:
    report = Report()
    report.remotes.append(name)
    for stream in (each for each in contents if each in streams):
        try:
            report.streams[stream].received += workspace.store_of(stream).adopt(
                stream, contents[stream]
            )
        except BadEvents as bad:
            raise Unfinished(
                _unusable(name, f"in its {stream} stream, {bad.message}"), report
            ) from None
    return report


def shareable_events(workspace: Workspace, stream: str) -> list[Event]:
    """Every durable event of a stream, with no redacted text."""
    store = workspace.store_of(stream)
    head = store.durable_head(stream)
    erase_redacted(store)
    return list(store.events(stream, None, head))


def write_bundle(path: str, contents: Mapping[str, Sequence[Event]], disk: Disk) -> None:
    if os.path.lexists(path) and not (is_bundle(path) or _is_empty_file(path)):
        raise Refusal(f"{path} exists and is not a bundle", hint="choose another name")
    batches = [
        b for stream, events in contents.items() for b in batch.encode_batches(stream, events)
    ]
    header = batch.preamble(MAGIC) + checksummed(len(batches).to_bytes(4, "little"))
    try:
        disk.replace(os.path.realpath(path), b"".join([header, *batches]))
    except OSError as error:
        raise StorageFailure(f"write {path}", OSError(error.errno, error.strerror)) from None


def is_bundle(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def read_bundle(path: str) -> Contents:
    """A bundle's events by stream, or an error if any byte of it is wrong."""
    try:
        with open(path, "rb") as file:
            is_zipped = file.peek(2)[:2] == b"\x1f\x8b"
            return _read_zipped(file) if is_zipped else decode_bundle(file)
    except BadBatch as bad:
        raise _unusable(path, bad.message) from None
    except NewerFormat as newer:
        raise Refusal(f"{path}: {newer.message}", hint=newer.hint, code=newer.code) from None
    except OSError as error:
        raise Refusal(f"cannot read {path}: {error.strerror}", hint="check the path") from None


def decode_bundle(file: BinaryIO) -> Contents:
    header = file.read(HEADER_BYTES)
    batch.check_preamble(header, MAGIC, "bundle")
    counted = header[batch.PREAMBLE_BYTES :]
    if len(header) < HEADER_BYTES or counted != checksummed(counted[:4]):
        raise BadBatch("the bundle's header is damaged")
    contents: Contents = {}
    offset = HEADER_BYTES
    for _ in range(int.from_bytes(counted[:4], "little")):
        try:
            data = _next_batch(file)
            stream, events = batch.decode_batch(data)
        except BadBatch as bad:
            raise BadBatch(f"the batch at byte {offset}: {bad.message}") from None
        contents.setdefault(stream, []).extend(events)
        offset += len(data)
    if file.read(1):
        raise BadBatch(f"it goes on after its last batch, at byte {offset}")
    return contents


def _next_batch(file: BinaryIO) -> bytes:
    data = bytearray(file.read(batch.HEADER_BYTES))
    size = batch.read_heading(bytes(data)).size if data else 1
    while len(data) < size:
        # In chunks, so that memory follows the file's real size and not the one that it claims.
        if not (chunk := file.read(min(size - len(data), _CHUNK_BYTES))):
            raise BadBatch("the file is cut short")
        data += chunk
    return bytes(data)


def _read_zipped(file: BinaryIO) -> Contents:
    import gzip
    import zlib
    from typing import cast

    try:
        with gzip.open(file) as unzipped:
            return decode_bundle(cast(BinaryIO, unzipped))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadBatch(f"it is a broken gzip file ({error})") from None


def _is_empty_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.getsize(path)


def _unusable(path: str, problem: str) -> BadEvents:
    hint = "make it again with `bd bundle create`, and copy it as a binary file"
    return BadEvents(f"cannot use {path}: {problem}", hint=hint, code="bad_bundle")
