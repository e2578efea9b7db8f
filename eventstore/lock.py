"""The writers' lock. It is the operating system's, so it dies with its process."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from beadlog.eventstore.errors import Failure, StorageFailure


class LockTimeout(Failure):
    def __init__(self, path: str, timeout_s: float) -> None:
        super().__init__(
            f"another process has held the lock {path} for over {timeout_s:g} s",
            hint="nothing was written; let that process finish or end it, then try again "
            "(the lock ends with its process, so never delete the file)",
            code="lock_timeout",
        )


@contextmanager
def locked(path: str, timeout_s: float) -> Iterator[None]:
    while True:
        with _locked_file(path, timeout_s) as descriptor:
            # A lock on a file that was deleted while we queued keeps nobody out.
            if _is_still_there(descriptor, path):
                yield
                return


def _is_still_there(descriptor: int, path: str) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), os.stat(path))
    except FileNotFoundError:
        return False


@contextmanager
def _locked_file(path: str, timeout_s: float) -> Iterator[int]:
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise StorageFailure("take the write lock", error) from None
    try:
        try:
            if not (_try_lock(descriptor) or _wait_for_lock(descriptor, timeout_s)):
                raise LockTimeout(path, timeout_s)
        except OSError as error:
            raise Failure(
                f"cannot lock {path}: {error.strerror}",
                hint="nothing was written; keep .beads on a file system that supports locks",
            ) from None
        try:
            yield descriptor
        finally:
            _unlock(descriptor)
    finally:
        os.close(descriptor)


def is_held(path: str) -> bool:
    """Whether a writer is at work. Never waits, and creates nothing."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return False
    try:
        if not _try_lock(descriptor, shared=True):
            return True
        _unlock(descriptor)
    except OSError:
        pass  # Where nobody can lock, nobody writes.
    finally:
        os.close(descriptor)
    return False


if sys.platform == "win32":
    import msvcrt
    import time

    def _try_lock(descriptor: int, *, shared: bool = False) -> bool:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

    def _unlock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

    def _wait_for_lock(descriptor: int, timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while time.monotonic() < deadline:
            if _try_lock(descriptor):
                return True
            time.sleep(0.005)
        return False

else:
    import fcntl

    def _try_lock(descriptor: int, *, shared: bool = False) -> bool:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)

    def _wait_for_lock(descriptor: int, timeout_s: float) -> bool:
        """Queue in the kernel, where polling would starve a writer. flock has no timeout."""
        import threading

        # Both descriptors share one lock, so a wait that we gave up on lets go by itself.
        twin = os.dup(descriptor)
        outcome: list[OSError | None] = []

        def wait() -> None:
            try:
                fcntl.flock(twin, fcntl.LOCK_EX)
                outcome.append(None)
            except OSError as error:
                outcome.append(error)
            finally:
                os.close(twin)

        waiter = threading.Thread(target=wait, daemon=True)
        waiter.start()
        waiter.join(timeout_s)
        if outcome and outcome[0] is not None:
            raise outcome[0]
        return bool(outcome)
