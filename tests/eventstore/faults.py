"""A disk that fails or dies at a chosen step, and knows what a power cut would leave of it.

The real files play the page cache. What is durable is kept beside them, by the least that POSIX
promises: a file's bytes once it is fsynced, and a name once its folder is. As on Linux, a failed
fsync gives up on the bytes that were waiting, so that a second one succeeds without them.
"""

import errno
import os
import random
import shutil
from contextlib import suppress
from pathlib import Path

from beadlog.eventstore.disk import Disk

FOLDER = object()
PIECE_BYTES = 64
"""Writes tear in pieces far smaller than a sector, so that small frames tear too."""


class Died(BaseException):
    """The process is gone, so nothing that it does on its way out reaches the disk."""


class File:
    def __init__(self, content=b""):
        self.durable = content
        self.waiting = []
        """Unsynced writes as (offset, data), and truncations as (size, None)."""

    def after(self, keeps, junk):
        content = bytearray(self.durable)
        for offset, data in self.waiting:
            if data is None:
                if keeps():
                    content = content[:offset].ljust(offset, b"\0")
                continue
            if keeps():  # The new size may arrive without the bytes.
                content += junk(max(0, offset + len(data) - len(content)))
            for start in range(0, len(data), PIECE_BYTES):
                if keeps():
                    piece, at = data[start : start + PIECE_BYTES], offset + start
                    content = content.ljust(at, b"\0")
                    content[at : at + len(piece)] = piece
        return bytes(content)


class FaultyDisk(Disk):
    def __init__(self, root):
        """Takes what is under `root` as durable. Caches and git's folders are not its business."""
        self.names = {}
        for folder, folders, names in os.walk(root):
            folders[:] = [name for name in folders if not name.endswith((".git", "cache"))]
            self.names[folder] = FOLDER
            paths = [os.path.join(folder, name) for name in names]
            self.names |= {path: File(Path(path).read_bytes()) for path in paths}
        self.durable_names = dict(self.names)
        self.waiting_names = []
        self.arm()

    def arm(self, step=None, fault=None):
        """Faults are "die", an error's name, or that with " for good", which outlasts the step."""
        self.steps, self._step, self._fault = [], step, fault

    def write(self, path, offset, data):
        error = self._next("write", path)
        if error is None or len(self.steps) - 1 == self._step:
            data = data if error is None else data[: len(data) // 2]
            super().write(path, offset, data)
            if path not in self.names:
                self._rename({path: File()})
            self.names[path].waiting.append((offset, data))
        if error:
            raise error

    def sync(self, path):
        error, file = self._next("sync", path), self.names.get(path)
        if isinstance(error, OSError) and file:
            file.waiting = []
        if error:
            raise error
        file.durable, file.waiting = file.after(lambda: True, bytes), []

    def sync_folder(self, path):
        self._pass("sync_folder", path)
        others = []
        for change in self.waiting_names:
            if os.path.dirname(next(iter(change))) == path:
                self.durable_names |= change
            else:
                others.append(change)
        self.waiting_names = others

    def truncate(self, path, size):
        self._pass("truncate", path)
        super().truncate(path, size)
        self.names[path].waiting.append((size, None))

    def rename(self, source, target):
        self._pass("rename", source)
        super().rename(source, target)
        self._rename({target: self.names[source], source: None})

    def remove(self, path):
        self._pass("remove", path)
        super().remove(path)
        self._rename({path: None})

    def make_one_folder(self, path):
        self._pass("make_folder", path)
        super().make_one_folder(path)
        self._rename({path: FOLDER})

    def cut_power(self, seed=None):
        """Lose all that is not durable or, with a seed, a random part of it."""
        chance = random.Random(seed)
        share = 0 if seed is None else chance.choice((0.3, 0.6, 0.9))
        junk = chance.choice((bytes, chance.randbytes))

        def keeps():
            return chance.random() < share

        left = dict(self.durable_names)
        for change in self.waiting_names:
            left |= change if keeps() else {}
        for path in sorted(left.keys() | self.names.keys()):
            file = left.get(path)
            if file is None and os.path.isdir(path):
                shutil.rmtree(path)
            elif file is None:
                Path(path).unlink(missing_ok=True)
            elif file is not FOLDER:
                with suppress(FileNotFoundError):  # Its folder was lost.
                    Path(path).write_bytes(file.after(keeps, junk))

    def _rename(self, change):
        self.names = {path: file for path, file in (self.names | change).items() if file}
        self.waiting_names.append(change)

    def _pass(self, action, path):
        if error := self._next(action, path):
            raise error

    def _next(self, action, path):
        step = len(self.steps)
        self.steps.append(f"{action} {os.path.basename(path)}")
        if self._step is None or step < self._step:
            return None
        if self._fault == "die":
            return Died()
        name, _, lasts = self._fault.partition(" ")
        if step > self._step and not lasts:
            return None
        code = getattr(errno, name)
        return OSError(code, os.strerror(code), path)
