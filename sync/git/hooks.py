"""The settings that keep git from running the user's hooks."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from beadlog.eventstore.disk import read_file
from beadlog.projections.project.checkouts import find_checkout

_EVENTS = (
    "reference-transaction",
    "pre-push",
    "pre-auto-gc",
    "post-index-change",
    "pre-receive",
    "update",
    "post-receive",
    "post-update",
)
NO_HOOKS = (f"core.hooksPath={os.devnull}", *(f"hook.{event}.enabled=false" for event in _EVENTS))


def no_named_hooks(folder: str, environ: Mapping[str, str]) -> Iterator[str]:
    """Git 2.54, the first with hooks in its config, can turn them off only by their names."""
    home = environ.get("HOME") or os.path.expanduser("~")
    paths = [
        environ.get("GIT_CONFIG_GLOBAL") or os.path.join(home, ".gitconfig"),
        os.path.join(environ.get("XDG_CONFIG_HOME") or f"{home}/.config", "git", "config"),
    ]
    if checkout := find_checkout(folder):
        paths.append(os.path.join(checkout.common_dir, "config"))
    for path in paths:
        with suppress(OSError):
            for name in re.findall(rb'\[hook "([^"=\\\0]+)"\]', read_file(path) or b""):
                yield f"hook.{os.fsdecode(name)}.enabled=false"
