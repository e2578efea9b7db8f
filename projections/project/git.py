"""Asks git about, or changes, the local repository. For rare commands: it starts a process."""

import subprocess
from collections.abc import Mapping

from beadlog.eventstore.errors import Refusal


def ask_git(folder: str, environ: Mapping[str, str], *arguments: str) -> str | None:
    """Git's answer, or None if it has none or is not installed."""
    try:
        return run_git(folder, environ, *arguments)
    except Refusal:
        return None


def run_git(folder: str, environ: Mapping[str, str], *arguments: str) -> str:
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environ,
            encoding="utf-8",
            errors="surrogateescape",
            check=False,
        )
    except OSError as error:
        raise Refusal(f"cannot run git: {error.strerror}", hint="install git") from None
    if done.returncode:
        reason = done.stderr.strip().partition("\n")[0]
        raise Refusal(f"git {arguments[0]} failed: {reason}", hint="run this in a git repository")
    return done.stdout.removesuffix("\n")
