"""The least git that can sync."""

import re

from beadlog.eventstore.errors import Refusal
from beadlog.sync.git.process import Git

LEAST = "2.29"
"""The first with `fetch --no-write-fetch-head`, so every sync with an older one fails at once."""


def checked_version(git: Git) -> str:
    """Git's version. It costs a process, so a sync asks only once something has failed."""
    said = git.local("version", check=False)
    found = re.search(r"\d+\.\d+[.\d]*\b", said)
    if found and _numbers(found[0]) < _numbers(LEAST):
        raise Refusal(
            f"sync needs git {LEAST} or later, and this is git {found[0]}",
            hint="upgrade git, or carry the events in a file with `bd bundle`",
            code="old_git",
        )
    return found[0] if found else said.strip()


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:2]]
