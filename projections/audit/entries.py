"""An event as `bd log` gives it: its header, its content decoded, and one line on what it did."""

from collections.abc import Callable
from typing import Any, assert_never

from msgspec import Struct
from msgspec.structs import asdict

from beadlog.eventstore.event import Event, Lost, Redacted, provenance_of
from beadlog.eventstore.projection import Fact
from beadlog.projections.tracker import events
from beadlog.projections.tracker.fold.apply import text_of, updated_value
from beadlog.projections.tracker.queries.records import TIME_FIELDS
from beadlog.projections.values.nouns import counted
from beadlog.projections.values.times import format_precisely

Entry = dict[str, Any]
_QUOTED_CHARACTERS = 60
_SHOWN_WHEN_ZERO = ("priority", "estimated_minutes", "score", "confidence")


def entry(
    stream: str, id: str, event: Event, fact: Fact | None, summarise: Callable[[Fact], str]
) -> Entry:
    header = event.header
    result = {
        "hash": event.hash.hex(),
        "stream": stream,
        "type": header.type,
        "id": id,
        "actor": header.actor,
        "time": format_precisely(header.time),
        "writer": header.writer.hex(),
        "summary": summary_of(fact, summarise),
        "subject": header.subject.hex(),
        "previous": header.previous.hex(),
        "seen": [each.hex() for each in header.seen],
        "basis": [each.hex() for each in header.basis],
        "ends_transaction": header.ends_transaction,
        "body": _plain(fact.body) if fact else None,
    }
    if provenance := provenance_of(event):
        result["provenance"] = provenance
    if event.is_erased:
        result["redacted"] = True
    elif fact and fact.text:
        result["text"] = fact.text
    return result


def quoted(text: str) -> str:
    line = " ".join(text[: 4 * _QUOTED_CHARACTERS].split())
    return f'"{line}"' if len(line) <= _QUOTED_CHARACTERS else f'"{line[:_QUOTED_CHARACTERS]}…"'


def because(fact: Fact) -> str:
    reason = text_of(fact, "reason")
    return f": {quoted(reason)}" if reason else ""


def summary_of(fact: Fact | None, summarise: Callable[[Fact], str]) -> str:
    if fact is None:
        return "(this version cannot read it)"
    if type(fact.body) is Redacted:
        return f"erased the text of {fact.body.event.hex()[:12]}{because(fact)}"
    if type(fact.body) is Lost:
        return f"recorded that damage destroyed {counted(fact.body.count, 'event')}"
    return summarise(fact)


def tracker_summary(fact: Fact, id_of: Callable[[bytes], str]) -> str:
    forced = " (forced)" if getattr(fact.body, "is_forced", False) else ""
    return _what(fact, id_of) + forced


def _what(fact: Fact, id_of: Callable[[bytes], str]) -> str:
    match body := fact.body:
        case events.Created():
            verb = "imported" if body.is_imported else "created"
            return f"{verb} {quoted(text_of(fact, 'title'))}"
        case events.Updated() if body.mentions:
            pairs = (f"{old} to {new}" for old, new in body.mentions)
            return f"changed the mentions of {', '.join(pairs)}"
        case events.Updated():
            names = (n for n in body.names if n in events.FIELD_NAMES or n in events.TEXTS)
            values = (f"{n}={_shown(n, updated_value(fact, n))}" for n in names)
            return f"{'imported' if body.is_imported else 'set'} {', '.join(values)}"
        case events.Claimed():
            return f"claimed for {body.assignee}" + (" (confirmed)" if body.is_confirmed else "")
        case events.ClaimRenewed():
            return f"renewed the claim until {format_precisely(body.expires_at)[:19]}Z"
        case events.Released():
            return "reclaimed" if body.is_reclaimed else "released"
        case events.Closed() | events.Reopened() | events.Deleted():
            return body.TYPE.partition(".")[2] + because(fact)
        case events.Renamed():
            return f"renamed to {body.id}"
        case events.Noted():
            return f"noted {quoted(text_of(fact, 'text'))}"
        case events.Labelled():
            return f"labels {_signed(body.added, body.removed)}"
        case events.MetadataChanged():
            return f"metadata {_signed(body.set, body.unset)}"
        case events.Linked(edge=edge):
            return f"depends on {id_of(edge.target) or edge.target_id} ({edge.type})"
        case events.Unlinked():
            return f"no longer depends on {id_of(body.target) or 'an absent issue'} ({body.type})"
        case events.Reparented(edge=None):
            return "left its parent"
        case events.Reparented(edge=events.Edge() as edge):
            return f"moved under {id_of(edge.target) or edge.target_id}"
        case events.Commented():
            return f"comment by {body.author}: {quoted(text_of(fact, 'text'))}"
        case events.CommentEdited():
            return f"edited a comment to {quoted(text_of(fact, 'text'))}"
        case events.CommentDeleted():
            return "deleted a comment"
        case events.ConflictsSettled():
            return f"settled {', '.join(body.slots)}"
        case events.SettingChanged():
            if fact.text is not None and "value" not in fact.text:
                return f"unset {text_of(fact, 'key')}"
            return f"set {text_of(fact, 'key')}={quoted(text_of(fact, 'value'))}"
        case events.LeaseRenewed():
            return f"renewed the lease of {body.holder}"
    assert_never(body)


def _signed(added: tuple[str, ...], removed: tuple[str, ...]) -> str:
    return " ".join([*(f"+{name}" for name in added), *(f"-{name}" for name in removed)])


def _shown(name: str, value: Any) -> str:
    if value is None or value == "":
        return "(none)"
    return quoted(value) if name in events.TEXTS else str(_plain(value, name))


def _plain(value: Any, name: str = "") -> Any:
    """JSON's kinds of value: hex for bytes, RFC 3339 for times, and no empty fields."""
    if isinstance(value, Struct):
        fields = asdict(value).items()
        return {
            k: _plain(v, k)
            for k, v in fields
            if v or (type(v) in (int, float) and k in _SHOWN_WHEN_ZERO)
        }
    if isinstance(value, tuple):
        return [_plain(each) for each in value]
    if isinstance(value, bytes):
        return value.hex()
    is_time = type(value) is int and (name in TIME_FIELDS or name.endswith("_at"))
    return format_precisely(value) if is_time else value
