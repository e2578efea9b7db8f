"""Settings that must not end in silence when git checks out, resets, stashes or cleans their file.

Their last values are noted beside the log, which git leaves alone.
"""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from msgspec import json

from beadlog.eventstore.disk import Disk, read_file
from beadlog.projections.project import layout

KEPT = (
    "server.url",
    "claim.confirm",
    "close.require-acceptance",
    "sign.key",
    "no-push",
    "no-git-ops",
)
"""One write without these can do lasting harm, so they stay in force until they are unset."""
WATCHED = (
    *KEPT,
    "create.require-description",
    "validation.on-create",
    "validation.on-close",
    "routing.mode",
    "routing.default",
    "routing.contributor",
    "export.auto",
    "sync.on-hooks",
    "sync.ref-prefix",
    "roster",
)
_OFF = ("0", "f", "false", "no", "off", "none")


class Safeguards:
    def __init__(self, beads_dir: str) -> None:
        self._path = os.path.join(beads_dir, layout.LOG, "safeguards.json")
        self._noted: dict[str, str] = {}
        with suppress(OSError, ValueError):
            self._noted = json.decode(read_file(self._path) or b"{}", type=dict[str, str])

    def kept(self, in_files: Mapping[str, str]) -> dict[str, str]:
        """What stays in force although the project's files no longer have it."""
        return {k: v for k, v in self._noted.items() if k in KEPT and k not in in_files}

    def warnings(self, in_files: Mapping[str, str]) -> Iterator[str]:
        """No value is named, since a URL may hold a password."""
        for key, value in self._noted.items():
            if key in KEPT and key not in in_files:
                way_out = "bd server leave" if key == "server.url" else f"bd config unset {key}"
                yield (
                    f"{key} is gone from the config files, as after a git checkout, reset or "
                    f"stash; it stays in force on this clone until `{way_out}`"
                )
            elif in_files.get(key) != value:
                what = "has changed in" if key in in_files else "is gone from"
                yield f"{key} {what} the config files; `bd config get {key}` shows what holds now"

    def note(self, in_files: Mapping[str, str], chosen: Collection[str] = ()) -> None:
        """Remember the present values. The `chosen` keys were just set or unset on purpose."""
        values = {k: v for k, v in self.kept(in_files).items() if k not in chosen}
        values |= {k: in_files[k] for k in WATCHED if in_files.get(k, "no").lower() not in _OFF}
        if values != self._noted and os.path.isdir(os.path.dirname(self._path)):
            with suppress(OSError):  # A reader may not be allowed to write.
                Disk().replace(self._path, json.encode(values))
            self._noted = values
