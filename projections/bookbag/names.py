"""A record's key is a namespace and a bead id, and both must be safe as names of files."""

from typing import NamedTuple

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import digest

GLOBAL = "__global__"
NOT_RECORDS = ("board", "index")
"""Readers of the `<bead>.json` layout skip these names."""
MAX_NAME_BYTES = 200
_SUBJECT_BYTES = 16


class Key(NamedTuple):
    namespace: str
    bead: str
    uid: bytes = b""
    """Which record is meant, if different beads were submitted under this id."""

    @property
    def names(self) -> tuple[str, str]:
        """What every event starts with."""
        return self.namespace, self.bead

    @property
    def folder(self) -> str:
        return folder_of(self.namespace)

    @property
    def subject(self) -> bytes:
        # By folder, so that `a/b` and `a__b`, which share a file, are one record.
        return digest(f"{self.folder}\0{self.bead}".encode(errors="replace"))[:_SUBJECT_BYTES]

    def __str__(self) -> str:
        return self.bead if self.namespace == GLOBAL else f"{self.bead} in {self.namespace}"


def folder_of(namespace: str) -> str:
    return namespace.replace("/", "__")


def namespace_of(name: str | None) -> str:
    """The namespace that a flag or a folder names."""
    if not name or name == GLOBAL:
        return GLOBAL
    owner, separator, repo = name.partition("__")
    return f"{owner}/{repo}" if owner and separator and repo and "/" not in name else name


def key_of(bead: str, namespace: str | None = None) -> Key:
    return Key(namespace_of(namespace), bead)


def checked_key(key: Key) -> Key:
    """The key, unless it could name anything but one visible file in one folder."""
    if fault := _fault(key.bead) or (key.bead in NOT_RECORDS and "that name is reserved"):
        raise Refusal(
            f"invalid bead id {key.bead[:60]!a}: {fault}",
            hint="the id becomes a file name; use one like bd-a1b2c3",
        )
    is_path = any(part in ("", ".", "..") for part in key.namespace.split("/"))
    if fault := _fault(key.folder) or (is_path and "it reads as a path"):
        raise Refusal(
            f"invalid namespace {key.namespace[:60]!a}: {fault}", hint="use one like owner/repo"
        )
    return key


def _fault(name: str) -> str:
    if not name or name != name.strip():
        return "it is empty, or has a space at one end"
    if not name.isprintable() or "/" in name or "\\" in name:
        return "it has a slash or a control character"
    if name.startswith("."):
        return "it starts with a dot"
    return f"it is over {MAX_NAME_BYTES} bytes" if len(name.encode()) > MAX_NAME_BYTES else ""
