"""The roster: who has which key and which role, and which keys were revoked.

The file is only ever appended to, so its comments stay and a change is easy to review.
"""

import os
import tomllib
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, TypedDict, get_args

from msgspec import Meta, Struct, convert

from beadlog.eventstore.errors import Refusal
from beadlog.projections.project.textfiles import (
    read_text,
    refuse_unfinished_merge,
    rewrite_text,
)
from beadlog.projections.streams import BOOKBAG
from beadlog.projections.tracker.vocabulary import is_same_actor
from beadlog.projections.trust.keys import fingerprint, parse_public_key, spelt

Role = Literal["cto", "coo", "principal"]
ROLES: tuple[Role, ...] = get_args(Role)
_Hash = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
_HEADING = """\
# Who may speak under which name, and in which role. Review a change as you would code.

# The tracker's newest events when this file was begun. Those up to here need no signature.
"""


class _Member(Struct, forbid_unknown_fields=True):
    name: str
    key: str
    roles: list[Role] = []


class _Revocation(Struct, forbid_unknown_fields=True):
    key: str
    name: str = ""
    at: str = ""
    tracker: list[_Hash] = []
    bookbag: list[_Hash] = []


class _File(Struct, forbid_unknown_fields=True):
    since: list[_Hash] = []
    member: list[_Member] = []
    revoked: list[_Revocation] = []


class Member(TypedDict):
    """One key of one person."""

    name: str
    key: str
    fingerprint: str
    roles: list[Role]
    is_revoked: bool
    revoked_at: str


class Roster:
    def __init__(self, text: str, path: str) -> None:
        self.path = path
        self.members: dict[bytes, Member] = {}
        """By public key."""
        self._revocations: dict[bytes, list[_Revocation]] = {}
        refuse_unfinished_merge(text, path)
        try:
            content = convert(tomllib.loads(text), _File)
            for member in content.member:
                self._admit(member)
            for revocation in content.revoked:
                self._revoke(revocation)
        except (ValueError, RecursionError) as error:
            hint = "docs/trust.md shows a roster; `bd roster add` writes one"
            raise Refusal(f"invalid roster {path}: {error}", hint=hint, code="roster") from None
        self.since = list(map(bytes.fromhex, content.since))
        """The tracker's heads when the roster was begun."""

    @classmethod
    def read(cls, path: str) -> "Roster":
        return cls(read_text(path), path)

    def keys_of(self, name: str) -> list[bytes]:
        return [key for key, each in self.members.items() if is_same_actor(each["name"], name)]

    def revoked_after(self, key: bytes, stream: str) -> list[list[bytes]]:
        """For each revocation of the key, the stream's heads at that moment."""
        return [
            list(map(bytes.fromhex, each.bookbag if stream == BOOKBAG else each.tracker))
            for each in self._revocations.get(key, ())
        ]

    def _admit(self, entry: _Member) -> None:
        if not entry.name or entry.name != entry.name.strip() or not entry.name.isprintable():
            raise ValueError(f"{entry.name[:80]!r} is not a name")
        key = _key_of(entry)
        blank = Member(
            name=entry.name,
            key=spelt(key),
            fingerprint=fingerprint(key),
            roles=[],
            is_revoked=False,
            revoked_at="",
        )
        member = self.members.setdefault(key, blank)
        if not is_same_actor(member["name"], entry.name):
            raise ValueError(f"{member['name']} and {entry.name} cannot share one key")
        member["roles"] = [role for role in ROLES if role in member["roles"] + entry.roles]

    def _revoke(self, entry: _Revocation) -> None:
        key = _key_of(entry)
        self._revocations.setdefault(key, []).append(entry)
        if member := self.members.get(key):
            member["is_revoked"] = True
            member["revoked_at"] = member["revoked_at"] or entry.at


def add_member(
    path: str, name: str, key: bytes, roles: Sequence[str], since: list[str]
) -> tuple[Member, bool]:
    """The member, and whether anything was new. `since` are the tracker's heads."""
    if not name.isprintable() or not name or name != name.strip():
        raise Refusal(f"invalid name {name[:80]!a}", hint="give the name that they act under")
    if unknown := [role for role in roles if role not in ROLES]:
        raise Refusal(f"invalid role {unknown[0]!r}", hint=f"use one of {', '.join(ROLES)}")
    text = read_text(path) if os.path.exists(path) else _HEADING + _toml({"since": since})
    if known := Roster(text, path).members.get(key):
        if not is_same_actor(known["name"], name):
            raise Refusal(f"that key is {known['name']}'s", hint="give each person their own key")
        if known["is_revoked"]:
            raise Refusal(f"that key of {name} was revoked", hint="make a new key")
        if set(roles) <= set(known["roles"]):
            return known, False
    entry = {"name": name, "key": spelt(key), "roles": list(roles)}
    return _append(path, text, "member", [entry]).members[key], True


def revoke_keys(
    roster: Roster, keys: Sequence[bytes], heads: Mapping[str, list[str]], now: str
) -> list[Member]:
    """Those that were not revoked already. `heads` are each stream's newest events."""
    live = [key for key in keys if not roster.members[key]["is_revoked"]]
    entries = [
        {"name": roster.members[key]["name"], "key": spelt(key), "at": now, **heads} for key in live
    ]
    members = (
        _append(roster.path, read_text(roster.path), "revoked", entries).members if live else {}
    )
    return [members[key] for key in live]


def _append(path: str, text: str, table: str, entries: Sequence[Mapping[str, object]]) -> Roster:
    text = text.removesuffix("\n") + "\n"
    text += "".join(f"\n[[{table}]]\n{_toml(entry)}" for entry in entries)
    roster = Roster(text, path)
    rewrite_text(path, text)
    return roster


def _toml(values: Mapping[str, object]) -> str:
    import tomli_w

    return tomli_w.dumps(values)


def _key_of(entry: _Member | _Revocation) -> bytes:
    try:
        return parse_public_key(entry.key)
    except ValueError as error:
        raise ValueError(f"the key of {entry.name or 'a revocation'}: {error}") from None
