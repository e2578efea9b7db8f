"""Each target gives any bytes to a reader. It returns, or the reader has a bug.

Checksums would turn nearly every changed input away at the door, so a target's first byte says
whether to put them right first.
"""

import gzip
import io
import shutil
from contextlib import suppress
from pathlib import Path

from beadlog.eventstore.errors import Failure
from beadlog.eventstore.frames import PREFIX, prefix_for
from beadlog.eventstore.salvage import salvage
from beadlog.eventstore.segments import HEADER_BYTES, checksummed
from beadlog.eventstore.survey import survey
from beadlog.sync import batch
from beadlog.sync.files.bd_import import read_stream
from tests.eventstore.ledger import (
    MAIN,
    amounts,
    events,
    files,
    open_ledger,
    post,
    problems,
    redact,
)
from tests.sync.remote_tools import encode_batches

JSONL = b"""\
{"id":"t-1","title":"a","status":"closed","priority":1,"closed_at":"2026-01-02T03:04:05.6+01:00"}
{"id":"t-2","title":"\\ud83d","labels":["x"],"metadata":{"k":[1e9]},"comments":[{"id":1,"text":"c"}]}
{"id":"t-3","title":"c","dependencies":[{"depends_on_id":"t-1","type":"blocks","metadata":""}]}
{"_type":"memory","key":"k","value":"v"}
"""


def reframed(data):
    """The same frames, as far as their lengths make sense, with checksums that match."""
    frames = []
    while len(data) > PREFIX.size:
        end = PREFIX.size + int.from_bytes(data[:2], "little")
        payload, data = data[PREFIX.size : end], data[end:]
        frames.append(prefix_for(payload) + payload)
    return frames


class Targets:
    NAMES = ("segment", "head", "batch", "jsonl")

    def __init__(self, root):
        self.root = Path(root)
        store = open_ledger(self.root)
        post(store, 1, 2, account="a", memo="text")
        post(store, 3, account="a")
        redact(store, events(store)[0])
        self.folder = self.root / "log" / MAIN
        self.sound = {path.name: data for path, data in files(self.folder).items()}
        samples = {
            "segment": [self.sound["own-000001.seg"]],
            "head": [self.sound["head"]],
            "batch": encode_batches("tracker", events(store)),
        }
        self.seeds = {
            name: [bytes([mode]) + sample for sample in each for mode in range(4)]
            for name, each in samples.items()
        }
        array = b"[\n" + b",\n".join(JSONL.splitlines()) + b"\n]"
        self.seeds["jsonl"] = [
            JSONL,
            array,
            gzip.compress(JSONL, mtime=0),
            JSONL.decode().encode("utf-16"),
        ]

    def segment(self, data):
        mode, data = sum(data[:1]), data[1:]
        if mode & 1:
            data = data[:HEADER_BYTES] + b"".join(reframed(data[HEADER_BYTES:]))
        self._use({"own-000001.seg": data} | ({"head": b""} if mode & 2 else {}))

    def head(self, data):
        mode, data = sum(data[:1]), data[1:]
        if mode & 1:
            size = len(self.sound["head"]) - 512 - 4
            data = checksummed(data[:size]).ljust(512) + checksummed(data[512:][:size])
        self._use({"head": data})

    def batch(self, data):
        mode, data = sum(data[:1]), data[1:]
        if mode & 1:
            frames = reframed(data[batch.HEADER_BYTES :])
            data = batch.header_of("tracker", len(frames), sum(map(len, frames))) + b"".join(frames)
        try:
            offered = batch.decode_batch(data).events
        except Failure:
            return
        store = self._store({})
        with suppress(Failure):
            store.adopt(MAIN, offered)
        assert problems(store) == []

    def jsonl(self, data):
        try:
            read_stream(io.BytesIO(data), "issues.jsonl")
        except Failure as failure:
            assert "issues.jsonl" in failure.message and failure.hint

    def _store(self, contents):
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        for name, data in (self.sound | contents).items():
            (self.folder / name).write_bytes(data)
        return open_ledger(self.root)

    def _use(self, contents):
        """Reading gives an answer or an error, and unless the format is newer, a repair works."""
        store = self._store(contents)
        for read in (amounts, problems):
            with suppress(Failure):
                read(store)
        try:
            salvage(store, MAIN, "ana", is_synced=True)
        except Failure as failure:
            assert failure.code == "newer_format"
            return
        assert survey(store.streams[MAIN], is_synced=True).faults == []
        post(store, 99, account="new")
        assert 99 in amounts(open_ledger(self.root))
