"""The folders in which copies are kept between questions. Deleting one loses nothing."""

import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryDirectory

from beadlog.eventstore.errors import Failure
from beadlog.eventstore.event import digest
from beadlog.eventstore.lock import locked

_KEPT_S = 7 * 24 * 3600


def cache_folder(environ: Mapping[str, str]) -> str:
    home = environ.get("HOME") or os.path.expanduser("~")
    given = environ.get("XDG_CACHE_HOME") or environ.get("LOCALAPPDATA") or ""
    top = given if os.path.isabs(given) else os.path.join(home, ".cache")
    return os.path.join(top, "beadlog", "sources")


@contextmanager
def folder_for(label: str, environ: Mapping[str, str]) -> Iterator[str]:
    """A source's folder, for the caller alone. If it is in use or unwritable, a temporary one."""
    top = cache_folder(environ)
    folder = os.path.join(top, digest(os.fsencode(label)).hex()[:32])
    with ExitStack() as stack:
        try:
            os.makedirs(top, mode=0o700, exist_ok=True)
            forget_copies(environ, unused_for_s=_KEPT_S)
            stack.enter_context(locked(folder + ".lock", 0))
            os.makedirs(folder, mode=0o700, exist_ok=True)
            os.utime(folder)
        except (OSError, Failure):
            folder = stack.enter_context(TemporaryDirectory(prefix="beadlog-"))
        yield folder


def forget_copies(environ: Mapping[str, str], *, unused_for_s: float | None = None) -> list[str]:
    """Delete the copies, and name those that stay because a command is reading them."""
    top, left = cache_folder(environ), []
    folders = []
    with suppress(OSError):
        folders = [entry.path for entry in os.scandir(top) if entry.is_dir()]
    for folder in folders:
        try:
            if unused_for_s is None or time.time() - os.path.getmtime(folder) > unused_for_s:
                with locked(folder + ".lock", 0):
                    shutil.rmtree(folder)
        except (OSError, Failure):
            left.append(folder)
    return left
