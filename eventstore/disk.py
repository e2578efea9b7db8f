"""Every call that changes a log's files, in one class, so that a test can fail or cut each."""

import os
import sys

BINARY: int = getattr(os, "O_BINARY", 0)


class Disk:
    def write(self, path: str, offset: int, data: bytes) -> None:
        """Write in place, creating the file if need be. Not durable until `sync`."""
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
        os.truncate(path, size)

    def rename(self, source: str, target: str) -> None:
        os.replace(source, target)

    def remove(self, path: str) -> None:
        os.remove(path)

    def make_folder(self, path: str) -> None:
        if not os.path.isdir(path):
            parent = os.path.dirname(path)
            self.make_folder(parent)
            os.makedirs(path, exist_ok=True)
            self.sync_folder(parent)

    def replace(self, path: str, data: bytes) -> None:
        """Give a file new content, whole or not at all. The caller keeps other writers out."""
        draft = path + ".new"
        try:
            self.write(draft, 0, data)
            self.truncate(draft, len(data))
            self.sync(draft)
            self.rename(draft, path)
        except OSError:
            if os.path.exists(draft):
                self.remove(draft)
            raise
        self.sync_folder(os.path.dirname(path))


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
