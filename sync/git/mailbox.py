"""A git remote as a mailbox.

A stream is the ref PREFIX/STREAM/main, with one batch in each commit. A spill is a ref
`main-<hex>` beside it, which a later append merges in and deletes. Readers take the union.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TypeVar

from msgspec import Struct, msgpack

from beadlog.sync.git.errors import KEPT, hidden
from beadlog.sync.git.objects import Chain, MissingObject, Objects, write_chains
from beadlog.sync.git.refs import COPIES, RefNames, is_spill
from beadlog.sync.git.remote import GitRemote
from beadlog.sync.mailbox import START, Listing, Parcel, RemoteFailure

T = TypeVar("T")

_SPILLS_MERGED_AT_ONCE = 64
# One less than git's "infinite" depth, which would also deepen the user's own branches.
_ALL_OUR_HISTORY = "--depth=2147483646"


class Cursor(Struct, array_like=True):
    tips: dict[str, str] = {}
    """The remote's refs, all of whose batches have been listed."""
    settled: set[str] = set()
    """Tips that need no merging: they are merged already, or are no commits."""


def cursor_of(data: bytes) -> Cursor:
    return msgpack.decode(data, type=Cursor) if data else Cursor()


def _is_housekeeping_due(tip: str) -> bool:
    """Git's own costs a process, so one commit in 64 gives it a turn. The hash is the dice."""
    return int(tip[:2], 16) % 64 == 0


class GitMailbox:
    def __init__(self, remote: GitRemote, key: str, names: RefNames) -> None:
        self.remote = remote
        self.label = remote.label
        self.key = key
        self._names = names
        self._prefixes = names.read
        self._in_use: set[str] = set()
        self._objects = Objects(remote.git)
        self._is_completed = False
        self._folders: dict[str, str] = {}

    def fetch(self, cursors: Mapping[str, bytes]) -> dict[str, Listing]:
        before = {stream: cursor_of(cursor) for stream, cursor in cursors.items()}
        folders = (f"{prefix}/{stream}" for prefix in self._prefixes for stream in cursors)
        self._folders = {folder: self._copy_of(folder) for folder in folders}
        tips = [tip for cursor in before.values() for tip in cursor.tips.values()]
        options = () if tips and _is_housekeeping_due(tips[0]) else ("--no-auto-gc",)
        self.close()
        copies = self.remote.fetch(self._folders, *options, is_first=not tips)
        try:
            return {stream: self._list(stream, before[stream], copies) for stream in cursors}
        except MissingObject:
            if not self._complete():
                raise
            return self.fetch(cursors)

    def read(self, stream: str, name: str) -> bytes:
        return b"".join(self.read_pieces(stream, name))

    def read_pieces(self, stream: str, name: str) -> Iterator[bytes]:
        for file in self._even_if_left_out(self._objects.files_of, name):
            yield self._even_if_left_out(self._objects.file, file)

    def append(self, parcels: Mapping[str, Parcel]) -> dict[str, bytes]:
        cursors = {stream: cursor_of(parcel.cursor) for stream, parcel in parcels.items()}
        chains, merged = {}, {}
        for stream, cursor in cursors.items():
            main = self.main_of(stream)
            if cursor.tips.get(main) in cursor.settled:
                continue  # Nothing can follow what is no commit, so the parcel will be spilled.
            unsettled = (ref for ref, tip in cursor.tips.items() if tip not in cursor.settled)
            spills = list(filter(is_spill, unsettled))
            merged[stream] = {ref: cursor.tips[ref] for ref in spills[:_SPILLS_MERGED_AT_ONCE]}
            parents = [*filter(None, [cursor.tips.get(main)]), *merged[stream].values()]
            chains[main] = Chain(self._copy_of(main), parents, parcels[stream].batches)
        landed = self._push(chains)
        moved = {}
        for stream, cursor in cursors.items():
            if (main := self.main_of(stream)) in landed:
                cursor.tips[main] = landed[main]
                self._delete_spills(cursor, merged[stream])
                moved[stream] = msgpack.encode(cursor)
        return moved

    def spill(self, parcels: Mapping[str, Parcel]) -> dict[str, bytes]:
        refs = {stream: f"{self.main_of(stream)}-{os.urandom(8).hex()}" for stream in parcels}
        landed = self._push(
            {ref: Chain(self._copy_of(ref), (), parcels[s].batches) for s, ref in refs.items()}
        )
        moved = {}
        for stream, ref in refs.items():
            if ref not in landed:
                raise RemoteFailure(
                    f"{self.label} could not write the new ref {ref}",
                    hint=f"{KEPT}; check the remote's permissions and free space",
                    code="push_refused",
                )
            cursor = cursor_of(parcels[stream].cursor)
            cursor.tips[ref] = landed[ref]
            moved[stream] = msgpack.encode(cursor)
        return moved

    def replace(self, stream: str, parcel: Parcel) -> bool:
        """Make the parcel the stream's whole history, unless something came since its cursor."""
        main, tips = self.main_of(stream), cursor_of(parcel.cursor).tips
        chain = Chain(self._copy_of(main), (), parcel.batches)
        if not self._push({main: chain}, {main: tips.get(main, "")}):
            return False
        others = {ref: tip for ref, tip in tips.items() if ref != main}
        return not others or self.remote.push(dict.fromkeys(others, ""), others) == set(others)

    def has_data(self, streams: Iterable[str]) -> bool:
        """Asks the remote, and fetches nothing."""
        patterns = (f"{prefix}/{stream}/main*" for stream in streams for prefix in self._prefixes)
        return any(ref.startswith(self._prefixes) for ref in self.remote.remote_refs(*patterns))

    def main_of(self, stream: str) -> str:
        in_use = [prefix for prefix in self._prefixes if prefix in self._in_use]
        return f"{self._names.written or (in_use or self._prefixes[:1])[-1]}/{stream}/main"

    def close(self) -> None:
        self._objects.close()

    def _copy_of(self, ref: str) -> str:
        return f"{COPIES}/{self.key}/{ref.removeprefix('refs/')}"

    def _list(self, stream: str, before: Cursor, copies: list[str]) -> Listing:
        now = Cursor()
        for prefix in self._prefixes:
            folder = f"{prefix}/{stream}"
            for copy in copies:
                place, _, name = copy.rpartition("/")
                if place == self._copy_of(folder) and (name == "main" or is_spill(copy)):
                    found = self._objects.get(copy, "commit")
                    now.tips[f"{folder}/{name}"] = found.id
                    if found.content is None or found.id in before.settled:
                        now.settled.add(found.id)
                    self._in_use.add(prefix)
        known, tips = set(before.tips.values()), set(now.tips.values())
        names, parents = self._walk(now.tips.values(), known)
        # A merged spill may be gone with no loss. Any other tip that we no longer reach was lost.
        if is_rewritten := bool(known - before.settled - tips - parents):
            names, parents = self._walk(now.tips.values(), set())
        now.settled |= {t for ref, t in now.tips.items() if is_spill(ref) and t in parents}
        cursor = msgpack.encode(now) if now.tips else START
        return Listing(names, cursor, is_rewritten or not known)

    def _walk(self, tips: Iterable[str], known: set[str]) -> tuple[list[str], set[str]]:
        """The commits from the tips back to the known ones, oldest first, and their parents."""
        found: dict[str, list[str]] = {}
        waiting = list(tips)
        while waiting:
            commit = waiting.pop()
            if commit not in known and commit not in found:
                found[commit] = self._objects.parents(commit)
                waiting += found[commit]
        return list(reversed(found)), {parent for each in found.values() for parent in each}

    def _even_if_left_out(self, read: Callable[[str], T], name: str) -> T:
        try:
            return read(name)
        except MissingObject:
            if not self._complete():
                raise
            return read(name)

    def _complete(self) -> bool:
        """Fetch what a shallow or partial clone left out of our refs. Tried once."""
        if self._is_completed:
            return False
        self._is_completed = True
        # A depth also makes git ask for tips that it has, as `--refetch` does from 2.36 on.
        options = (_ALL_OUR_HISTORY, "--no-auto-gc")
        self.remote.fetch(self._folders, *options, is_first=True, is_again=True)
        return True

    def _push(
        self, chains: Mapping[str, Chain], leases: Mapping[str, str] | None = None
    ) -> dict[str, str]:
        if not chains:
            return {}
        tips = dict(zip(chains, write_chains(self.remote.git, list(chains.values())), strict=True))
        landed = self.remote.push(tips, leases)
        if new := sorted(ref for ref in landed if not chains[ref].parents):
            self._check_shown(new[0])
        return {ref: tips[ref] for ref in landed}

    def _check_shown(self, ref: str) -> None:
        """A host may take a ref and hide it. Any of its folder will do, as a spill gets merged."""
        if not self.remote.remote_refs(f"{ref.rpartition('/')[0]}/main*"):
            raise hidden(self.label, ref)

    def _delete_spills(self, cursor: Cursor, merged: dict[str, str]) -> None:
        cursor.settled.update(merged.values())
        if merged:
            with suppress(RemoteFailure):  # A host that forbids deletion only keeps more refs.
                self.remote.push(dict.fromkeys(merged, ""), merged)
