"""Every call that changes a log's files, in one class, so that a test can fail or cut each."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

BINARY: int = getattr(os, "O_BINARY", 0)
_RENAMING, _DRAFT = "renaming", ".new"
_WINDOWS_RETRY_DELAYS_S = (0.01, 0.05, 0.2, 0.5, 1.0)


class Disk:
    def write(self, path: str, offset: int, data: bytes) -> None:
        """Write in place, creating the file if need be. Not durable until `sync`."""
        if data:
            self._unshare(path)
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | BINARY, 0o666)
        try:
            os.lseek(descriptor, offset, os.SEEK_SET)
            rest = memoryview(data)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
        finally:
            os.close(descriptor)

    def sync(self, path: str) -> None:
        _flush(os.open(path, os.O_WRONLY | BINARY))

    def sync_folder(self, path: str) -> None:
        """Make the folder's new, renamed and removed names durable."""
        if sys.platform != "win32":  # Windows cannot open a folder; NTFS journals its names.
            _flush(os.open(path, os.O_RDONLY))

    def truncate(self, path: str, size: int) -> None:
        self._unshare(path)
        os.truncate(path, size)

    def rename(self, source: str, target: str) -> None:
        _when_free(os.replace, source, target)

    def remove(self, path: str) -> None:
        _when_free(os.remove, path)

    def make_one_folder(self, path: str) -> None:
        os.makedirs(path, exist_ok=True)

    def make_folder(self, path: str) -> None:
        if not os.path.isdir(path):
            parent = os.path.dirname(path)
            self.make_folder(parent)
            self.make_one_folder(path)
            self.sync_folder(parent)

    def replace(self, path: str, data: bytes) -> None:
        """Give a file new content, whole or not at all. The caller keeps other writers out."""
        draft, folder = path + _DRAFT, os.path.dirname(path)
        with self._renamed_when_done(draft, path):
            self.write(draft, 0, data)
            self.truncate(draft, len(data))
            self.sync(draft)
            self.write(os.path.join(folder, _RENAMING), 0, b"")
        self.settle(folder)

    @contextmanager
    def replacing(
        self, path: str, *, mode: int | None = None, is_durable: bool = True
    ) -> Iterator[BinaryIO]:
        """A file to fill, which then takes the place of `path`, or of a link there.

        It is for files outside a log: writers need no lock, and readers see the old or the new.
        """
        folder, name = os.path.split(path)
        draft = os.path.join(folder, f".{name[:100]}.{os.urandom(4).hex()}.tmp")
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY
        with self._renamed_when_done(draft, path):
            descriptor = os.open(draft, flags, 0o666 if mode is None else mode | 0o200)
            with open(descriptor, "wb", buffering=1 << 20) as file:
                yield file
            if is_durable:
                self.sync(draft)
            if mode is not None:
                with suppress(OSError):  # Some file systems have no modes.
                    os.chmod(draft, mode)

    @contextmanager
    def _renamed_when_done(self, draft: str, path: str) -> Iterator[None]:
        try:
            yield
            self.rename(draft, path)
        except BaseException:
            if os.path.exists(draft):
                with suppress(OSError):
                    self.remove(draft)
            raise

    def settle(self, folder: str) -> None:
        """Finish a `replace` that may have been cut short after its rename.

        Otherwise a power cut could bring the old file back, without what was appended to the new.
        """
        if os.path.exists(marker := os.path.join(folder, _RENAMING)):
            self.sync_folder(folder)
            self.remove(marker)

    def _unshare(self, path: str) -> None:
        """A write in place would also change each copy that `cp -al` or a backup tool linked."""
        if not is_shared(path):
            return
        if path.endswith(_DRAFT):
            self.remove(path)
        else:
            self.replace(path, read_file(path) or b"")


def is_shared(path: str) -> bool:
    """Whether the file has another name, as a hard link."""
    try:
        return os.stat(path).st_nlink > 1
    except OSError:
        return False


def _when_free(change: Callable[..., None], *paths: str) -> None:
    """Windows refuses to replace or remove a file for as long as a reader has it open."""
    if sys.platform == "win32":
        for delay_s in _WINDOWS_RETRY_DELAYS_S:
            try:
                return change(*paths)
            except PermissionError:
                time.sleep(delay_s)
    return change(*paths)


def _flush(descriptor: int) -> None:
    try:
        if sys.platform == "darwin":
            import fcntl

            try:
                # Plain fsync on macOS stops at the drive's cache.
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            except OSError:
                os.fsync(descriptor)
        else:
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def read_file(path: str) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
