"""Warm start: a resident process has imported the code, and a fork of it runs each call.

`bd` loads this file on every call, and `caller`, `channel` and `peers` on every warm one. They
import only what Python has loaded anyway, and modules written in C.
"""

import os


class RunsCold(Exception):
    """The call has not begun, and its caller must run it. The message says why."""


def is_wanted() -> bool:
    if choice := os.environ.get("BD_WARM"):
        return choice.lower() in ("1", "t", "true", "yes", "on")
    return os.access(switch_path(), os.F_OK)


def switch_path() -> str:
    """The file that is there after `bd warm on`."""
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return os.path.join(folder, "beadlog", "warm")
