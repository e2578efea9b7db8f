"""An anchor: the newest events of each stream, to be kept where the store's owner cannot reach.

Every event's hash covers all that it rests on, so these few vouch for the whole history.
"""

import re
from collections.abc import Iterable
from typing import Any

from msgspec import Struct, ValidationError, convert, json, to_builtins

from beadlog.eventstore.errors import NewerFormat, Refusal
from beadlog.eventstore.event import Event
from beadlog.eventstore.verify import Problem
from beadlog.projections.audit.verification import Checks
from beadlog.projections.history import Past
from beadlog.projections.project.textfiles import read_text
from beadlog.projections.streams import SYNCED_STREAMS
from beadlog.projections.values.times import format_time
from beadlog.projections.workspace import Workspace

ANCHOR_VERSION = 1


class Heads(Struct, frozen=True, forbid_unknown_fields=True):
    events: int
    heads: list[str]


class Anchor(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    beadlog_anchor: int
    actor: str
    created_at: str
    streams: dict[str, Heads]
    signature: str = ""
    """An armoured SSH signature of `signed_bytes`."""

    @property
    def signed_bytes(self) -> bytes:
        """The rest as compact JSON with sorted keys, so that reformatting the file is harmless."""
        fields = to_builtins(self)
        fields.pop("signature", None)
        return json.encode(fields, order="sorted")

    def as_text(self) -> str:
        return json.format(json.encode(self)).decode() + "\n"


def make_anchor(source: Workspace | Past) -> Anchor:
    """Read from the logs, so that a wrong cache cannot be vouched for."""
    workspace = source.workspace if isinstance(source, Past) else source
    streams = {}
    for stream in SYNCED_STREAMS:
        if isinstance(source, Past):
            streams[stream] = _heads_of(source.events(stream))
        else:
            streams[stream] = _heads_of(source.store_of(stream).events(stream))
    if not any(each.heads for each in streams.values()):
        raise Refusal("there is no history to anchor", hint="`bd sync` fetches other clones' work")
    now = format_time(workspace.surroundings.clock())
    return Anchor(ANCHOR_VERSION, workspace.identity.actor, now, streams)


def _heads_of(events: Iterable[Event]) -> Heads:
    heads, named_early, count = set[bytes](), set[bytes](), 0
    for event in events:
        count += 1
        named_early.update(cause for cause in event.causes if cause not in heads)
        heads.difference_update(event.causes)
        heads.add(event.hash)
    return Heads(count, sorted(head.hex() for head in heads - named_early))


def read_anchor(path: str) -> Anchor:
    try:
        fields = json.decode(read_text(path), type=dict[str, Any])
        if type(version := fields.get("beadlog_anchor")) is int and version > ANCHOR_VERSION:
            raise NewerFormat(path, version)
        anchor = convert(fields, Anchor)
        heads = [head for each in anchor.streams.values() for head in each.heads]
        if anchor.streams.keys() != set(SYNCED_STREAMS):
            raise ValidationError("it must name the streams tracker and bookbag")
        if not heads or not all(re.fullmatch("[0-9a-f]{64}", head) for head in heads):
            raise ValidationError("its heads must be whole hashes")
    except (ValueError, RecursionError) as error:
        hint = "give a file that `bd anchor -o FILE` wrote"
        raise Refusal(f"{path} is not an anchor: {error}", hint=hint) from None
    return anchor


def check_anchor(anchor: Anchor, path: str, checks: Checks) -> None:
    """Add to each check whether its history still holds all that the anchor vouches for."""
    for stream, check in checks.items():
        anchored = anchor.streams[stream]
        missing = [h for h in anchored.heads if not check.view.has(stream, bytes.fromhex(h))]
        check.problems += (
            Problem(
                stream,
                f"event {head[:12]}, anchored at {anchor.created_at}, is not here: the history was "
                "rolled back or rewritten, or has not been synced since",
                path,
                event=head,
            )
            for head in missing
        )
        if anchored.heads and not missing:
            check.notes.append(
                f"{stream}: holds the history that was anchored at {anchor.created_at} "
                f"({anchored.events} events)"
            )
