"""Who is acting. Git is asked only when a write needs the answer, and then once."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from functools import cached_property

from beadlog.projections.project.config import Config


class Identity:
    def __init__(
        self, actor: str | None, folder: str, config: Config, environ: Mapping[str, str]
    ) -> None:
        self._given = actor
        self._folder = folder
        self._config = config
        self._environ = environ

    @cached_property
    def actor(self) -> str:
        return (
            self._given
            or self._environ.get("BEADS_ACTOR")
            or self._config.get("actor")
            or self._git_user.get("user.name")
            or self._environ.get("USER")
            or self._environ.get("USERNAME")
            or "unknown"
        )

    @property
    def is_named(self) -> bool:
        """Whether this call was given its name, rather than finding the one that all here share."""
        return bool(
            self._given or self._environ.get("BEADS_ACTOR") or self._environ.get("BD_ACTOR")
        )

    @cached_property
    def owner(self) -> str:
        return self._environ.get("GIT_AUTHOR_EMAIL") or self._git_user.get("user.email", "")

    @cached_property
    def _git_user(self) -> dict[str, str]:
        query = ["git", "-C", self._folder, "config", "-z", "--get-regexp", r"^user\.(name|email)$"]
        try:
            entries = _output_of(query, self._environ).decode(errors="replace").split("\0")
        except OSError:
            return {}
        return {key: value for key, _, value in (entry.partition("\n") for entry in entries)}


def _output_of(command: list[str], environ: Mapping[str, str]) -> bytes:
    if sys.platform == "win32":
        import subprocess

        return subprocess.run(command, capture_output=True, env=environ, check=False).stdout
    # Importing subprocess would cost every write more than running git does.
    reader, writer = os.pipe()
    with open(reader, "rb") as output:
        try:
            actions = [
                (os.POSIX_SPAWN_DUP2, writer, 1),
                (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
            ]
            process = os.posix_spawnp(command[0], command, environ, file_actions=actions)
        finally:
            os.close(writer)
        answer = output.read()
    os.waitpid(process, 0)
    return answer
