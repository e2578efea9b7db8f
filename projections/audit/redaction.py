"""Takes an event's text back, and finds where else in the logs the same text is."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from msgspec import json, msgpack

from beadlog.eventstore.erasure import erase_redacted
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import HASH_BYTES, SALT_BYTES, Change, Event, Redacted
from beadlog.eventstore.folding import View
from beadlog.eventstore.transaction import Transaction
from beadlog.projections.audit.entries import Entry
from beadlog.projections.audit.log import Logged, described
from beadlog.projections.history import checked_prefix, only_match
from beadlog.projections.streams import STREAMS
from beadlog.projections.tracker.events import Commented, Created, SettingChanged
from beadlog.projections.tracker.memories import default_key
from beadlog.projections.workspace import Workspace

_SHORTEST_TEXT = 6
_WORD = re.compile(r"[A-Za-z0-9_+/-]{16,}")


class Redaction(NamedTuple):
    erased: list[Entry]
    """The event that was named, then its copies."""
    is_new: bool
    """False if all of them had been redacted before."""
    repeats: list[Entry]
    """Other events whose text holds some of the same, and which were left as they are."""
    fixed: list[Entry]
    """Events that hold it where nothing can be erased: in a label, a key, a name."""
    needles: list[bytes]
    """What was searched for. These are the secret: do not print them."""


def redact(workspace: Workspace, hash: str, reason: str, *, secret: str | None = None) -> Redaction:
    """Erase all the free text of an event and of its copies, here and on each clone that syncs.

    With `secret`, so is the text of every other event that contains it. A rerun is harmless, and
    finishes a redaction that was cut short.
    """
    prefix = checked_prefix(hash)
    found = [each for each in _logged(workspace) if each[1].hash.hex().startswith(prefix)]
    named = only_match(prefix, found)
    subject = named[1].header.subject
    related = (each for each in _logged(workspace) if each[1].header.subject == subject)
    siblings = [each for each in related if each[1].hash != named[1].hash]
    copies = [named, *(e for e in siblings if _is_copy(e[1], named[1]) or _is_unsetting(e[1]))]
    texts = [text for _, event in copies for text in _texts(event)]
    _check(named[1], texts, reason, secret)
    needles = _needles([secret] if secret else [*texts, *_tokens(texts)])
    slugs = _slugs(named[1], secret)
    secrets = needles if secret else _needles(_tokens(texts))
    slugged = {event.hash for _, event in siblings if _holds(event.parts.text, slugs)}
    copied = {event.hash for _, event in copies}
    repeats, fixed = list[Logged](), list[Logged]()
    for stream, event in _logged(workspace):
        parts = event.parts
        if event.hash not in copied and (event.hash in slugged or _holds(parts.text, needles)):
            repeats.append((stream, event))
        if _holds(parts.body + parts.header, secrets):
            fixed.append((stream, event))
    if secret:
        copies, repeats = copies + repeats, []
    is_new = False
    for stream in dict.fromkeys(stream for stream, _ in copies):
        store, events = workspace.store_of(stream), [e for s, e in copies if s == stream]
        is_new |= store.transact(workspace.identity.actor, partial(_emit, stream, events, reason))
        erase_redacted(store)
    erased, repeated, kept = (_without_text(workspace, each) for each in (copies, repeats, fixed))
    return Redaction(erased, is_new, repeated, kept, needles)


def _logged(workspace: Workspace) -> Iterator[Logged]:
    """Read anew for each search, since the logs can be larger than memory."""
    return ((s, event) for s in STREAMS for event in workspace.store_of(s).events(s))


def late_copies(view: View[Any], stream: str) -> Iterator[str]:
    """A note for each redacted import of which another clone's copy has arrived since."""
    subjects = dict.fromkeys(key[HASH_BYTES:] for key, _ in view.redactions[stream].scan())
    for subject in subjects:
        yield from _late_copies(stream, view.history(stream, subject))


def _late_copies(stream: str, related: list[Event]) -> Iterator[str]:
    whole = [event for event in related if not event.is_erased]
    for named in (event for event in related if event.is_erased):
        if copy := next((event for event in whole if _is_copy(event, named)), None):
            name = named.hash.hex()[:12]
            yield (
                f"{stream}: event {copy.hash.hex()[:12]} is a second import of the redacted event "
                f"{name}, and has its text; `bd redact {name}` erases that too"
            )


def _check(event: Event, texts: list[str], reason: str, secret: str | None) -> None:
    name = f"event {event.hash.hex()[:12]}"
    if not reason.strip():
        raise Refusal("a redaction needs a reason", hint="say why with --reason TEXT")
    if not event.header.text_digest:
        raise Refusal(
            f"{name} ({event.header.type}) has no free text to erase",
            hint="ids, labels and names are part of the chain; `bd log ID` shows the other events",
        )
    if secret is not None and len(secret) < _SHORTEST_TEXT:
        raise Refusal(
            "--text is too short to tell from other text", hint="give 6 characters or more"
        )
    if secret and not event.is_erased and not _holds(event.parts.text, _needles([secret])):
        raise Refusal(
            f"{name} does not contain that text", hint="`bd log --json` shows what it has"
        )
    if any(each in reason for each in ([secret] if secret else _tokens(texts))):
        raise Refusal("the reason repeats the text to erase", hint="it stays in the log; reword it")


def _emit(stream: str, events: list[Event], reason: str, transaction: Transaction[Any]) -> bool:
    changes = [
        Change(stream, event.header.subject, Redacted(event.hash), {"reason": reason})
        for event in events
        if not transaction.view.is_redacted(stream, event)
    ]
    transaction.emit(changes)
    return bool(changes)


def _is_copy(event: Event, named: Event) -> bool:
    """As when two clones import one export, or a wisp is promoted."""
    ours, theirs = named.header, event.header
    if theirs.subject != ours.subject or theirs.type != ours.type or not theirs.text_digest:
        return False
    if not named.is_erased:
        return event.parts.text[SALT_BYTES:] == named.parts.text[SALT_BYTES:]
    # The text is gone, but the body of an import still tells a copy that has arrived since.
    is_telling = ours.type in (Created.TYPE, Commented.TYPE) or b"fingerprint" in named.parts.body
    return is_telling and theirs.body_digest == ours.body_digest


def _is_unsetting(event: Event) -> bool:
    """Such an event holds only its key, and a memory's key may be made from its text."""
    return event.header.type == SettingChanged.TYPE and _texts_by_name(event).keys() == {"key"}


def _slugs(event: Event, secret: str | None) -> list[bytes]:
    """How the text is spelt in a memory's key, if that was made from it."""
    texts = _texts_by_name(event) if event.header.type == SettingChanged.TYPE else {}
    with suppress(Refusal):
        if (slug := default_key(secret or texts.get("value", ""))) in texts.get("key", ""):
            return _needles([slug])
    return []


def _texts_by_name(event: Event) -> dict[str, str]:
    try:
        return msgpack.decode(event.parts.text[SALT_BYTES:], type=dict[str, str])
    except ValueError:
        return {}


def _texts(event: Event) -> list[str]:
    texts = _texts_by_name(event)
    if event.header.type == SettingChanged.TYPE:
        texts.pop("key", None)
    return list(texts.values())


def _tokens(texts: Iterable[str]) -> Iterator[str]:
    """The words that look like credentials."""
    words = (word for text in texts for word in _WORD.findall(text))
    return (word for word in words if re.search("[0-9]", word) and re.search("[A-Za-z]", word))


def _needles(texts: Iterable[str]) -> list[bytes]:
    """Each text as it is, and as it is spelt inside JSON."""
    plain = {text.encode(errors="replace") for text in texts if len(text) >= _SHORTEST_TEXT}
    return sorted(plain | {json.encode(text.decode())[1:-1] for text in plain})


def _holds(data: bytes, needles: list[bytes]) -> bool:
    return any(needle in data for needle in needles)


def _without_text(workspace: Workspace, logged: list[Logged]) -> list[Entry]:
    keys = ("hash", "stream", "type", "id", "actor", "time")
    return [{key: entry[key] for key in keys} for entry in described(workspace, logged)]
