"""Batches as git commits. A commit's tree holds one batch, cut into numbered files."""

import re
import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count, takewhile
from typing import NamedTuple

from beadlog.eventstore.errors import Failure
from beadlog.sync.batch import BadBatch, pieces_of
from beadlog.sync.git.process import Git

FILE_BYTES = 1024 * 1024
"""One import is one batch however large, and a host's git holds dozens of files at a time."""
MAX_FILE_BYTES = 32 * 1024 * 1024
"""What the first release writes, and the most that any reads."""
_MAX_BYTES = {"commit": 1024 * 1024, "tree": 1024 * 1024, "blob": MAX_FILE_BYTES}
_FILE = b"batch-%04d"


class MissingObject(Failure):
    """As in a shallow or partial clone that got our branches along with the others."""

    def __init__(self, name: str) -> None:
        hint = "nothing was lost; `git fsck` says what is wrong with this repository"
        super().__init__(f"git cannot read its object {name}", hint=hint)


class Found(NamedTuple):
    id: str
    content: bytes | None
    """None if it is of another type than was asked for, or too large."""


class Chain(NamedTuple):
    """Commits to write, one for each batch."""

    ref: str
    parents: Sequence[str]
    batches: Sequence[bytes]


class Objects:
    """Reads any number of objects through one git process."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._process: subprocess.Popen[bytes] | None = None

    def get(self, name: str, kind: str) -> Found:
        if self._process is None:
            # A partial clone would fetch what it lacks one object at a time, with no time limit.
            offline = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
            self._process = self._git.start(["cat-file", "--batch"], offline, subprocess.DEVNULL)
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None and replies is not None
        with suppress(BrokenPipeError):
            requests.write(name.encode() + b"\n")
            requests.flush()
        words = replies.readline().decode().split()
        if len(words) == 3:
            object_id, found_kind, size = words[0], words[1], int(words[2])
            if found_kind != kind or size > _MAX_BYTES[kind]:
                self.close()
                return Found(object_id, None)
            content = replies.read(size)
            if replies.read(1):
                return Found(object_id, content)
        self.close()
        raise MissingObject(name)

    def parents(self, commit: str) -> list[str]:
        header = (self.get(commit, "commit").content or b"").partition(b"\n\n")[0]
        return [found.decode() for found in re.findall(rb"(?m)^parent ([0-9a-f]{40,64})$", header)]

    def file(self, name: str) -> bytes:
        if (content := self.get(name, "blob").content) is None:
            raise BadBatch(f"it holds a file of over {MAX_FILE_BYTES:,} bytes")
        return content

    def files_of(self, commit: str) -> list[str]:
        """Those that make up its batch, in order."""
        content = self.get(commit, "commit").content or b""
        if not (tree := re.match(rb"tree ([0-9a-f]{40,64})\n", content)):
            raise BadBatch("it is not a commit of a batch")
        listing = self.get(tree[1].decode(), "tree").content or b""
        entry = rb"(?s)([0-7]{5,6}) ([^\0]{1,4096})\0(.{%d})" % (len(commit) // 2)
        files = {name: raw for mode, name, raw in re.findall(entry, listing) if mode == b"100644"}
        if not (names := list(takewhile(files.__contains__, (_FILE % n for n in count())))):
            raise BadBatch("the commit holds no batch")
        return [files[name].hex() for name in names]

    def close(self) -> None:
        if (process := self._process) is not None:
            self._process = None
            with suppress(BrokenPipeError), process:
                self._git.end(process)


def write_chains(git: Git, chains: Sequence[Chain]) -> list[str]:
    """Write commits with no index, identity, filter or signature. Returns each chain's tip."""
    arguments = ("fast-import", "--quiet", "--force", "--done")
    return git.local(*arguments, feed=_script(chains)).split()


def _script(chains: Sequence[Chain]) -> Iterator[bytes]:
    for mark, chain in enumerate(chains, 1):
        ref = chain.ref.encode()
        yield b"reset %s\n" % ref
        for position, pieces in enumerate(pieces_of(chain.batches)):
            yield b"commit %s\nmark :%d\n" % (ref, mark)
            yield b"committer beadlog <beadlog@localhost> %d +0000\n" % time.time()
            yield from _data(b"beadlog batch [skip ci]\n")
            for index, parent in enumerate(() if position else chain.parents):
                yield b"%s %s\n" % (b"merge" if index else b"from", parent.encode())
            yield b"deleteall\n"
            for number, content in enumerate(_as_files(pieces)):
                yield b"M 100644 inline %s\n" % (_FILE % number)
                yield from _data(content)
        yield b"\nget-mark :%d\n" % mark
    yield b"done\n"


def _as_files(pieces: Iterable[bytes]) -> Iterator[bytes]:
    held = bytearray()
    for piece in pieces:
        held += piece
        while len(held) > FILE_BYTES:
            yield bytes(held[:FILE_BYTES])
            del held[:FILE_BYTES]
    yield bytes(held)


def _data(content: bytes) -> list[bytes]:
    return [b"data %d\n" % len(content), content, b"\n"]
