"""Memories, which `bd prime` shows to every session, and plain key-value pairs. Both sync."""

from __future__ import annotations

from typing import TYPE_CHECKING

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import KEY_VALUE, KEY_VALUE_STEM, MEMORY_STEM
from beadlog.projections.tracker.rules.settings import change_setting

if TYPE_CHECKING:
    from beadlog.projections.tracker.session import Session, Sessions

_KEY_WORDS, _KEY_CHARACTERS = 8, 60


def memories(tracker: Sessions, containing: str = "") -> dict[str, str]:
    """The memories whose key or text contains something, in any case."""
    part, found = containing.casefold(), tracker.read(Board.memories)
    return {k: text for k, text in found.items() if part in k.casefold() or part in text.casefold()}


def remember(tracker: Sessions, text: str, key: str | None = None) -> dict[str, str]:
    """Store a memory. Gives its `key`, `value` and `action`: `remembered` or `updated`.

    Text that is just the key of a memory changes nothing, and the action is `recalled`.
    """
    if not text.strip():
        raise Refusal("memory content cannot be empty", hint="say what is to be remembered")
    if not key and (known := recall(tracker, text.strip())) is not None:
        return {"key": text.strip(), "value": known, "action": "recalled"}
    name = _checked(key or default_key(text))

    def decide(session: Session) -> str | None:
        former = _swap(tracker, MEMORY_STEM + name, text)
        if not key and former and former != text:
            session.warnings.append(
                f"this replaced a memory that starts with the same words: {former[:200]!r}; "
                "--key keeps two apart"
            )
        return former

    former = tracker.write(decide)
    return {"key": name, "value": text, "action": "remembered" if former is None else "updated"}


def recall(tracker: Sessions, key: str) -> str | None:
    """A memory's text, or None."""
    return tracker.read(lambda board: board.setting(MEMORY_STEM + key))


def forget(tracker: Sessions, key: str) -> str | None:
    """Remove a memory, and give the text that it had. The text stays in the log."""
    return _swap(tracker, MEMORY_STEM + key, None)


def default_key(text: str) -> str:
    words = "".join(c if c.isalnum() else " " for c in text.lower()).split()
    if not words:
        raise Refusal("cannot make a key from that text", hint="give one with --key")
    return "-".join(words[:_KEY_WORDS])[:_KEY_CHARACTERS].rstrip("-")


def pairs(tracker: Sessions) -> dict[str, str]:
    """Every key-value pair, sorted by key."""
    stored = tracker.read(lambda board: board.settings(KEY_VALUE))
    return {key.removeprefix(KEY_VALUE_STEM): value for key, value in stored.items()}


def get_value(tracker: Sessions, key: str) -> str | None:
    """The value of a key, or None."""
    return tracker.read(lambda board: board.setting(KEY_VALUE_STEM + key))


def set_value(tracker: Sessions, key: str, value: str | None) -> None:
    """Set a key, or clear it with None."""
    if (KEY_VALUE_STEM + key).startswith(MEMORY_STEM):
        raise Refusal(
            "keys that start with memory. are reserved: they hold memories",
            hint="use `bd remember` or `bd forget`",
        )
    _swap(tracker, KEY_VALUE_STEM + _checked(key), value)


def _checked(key: str) -> str:
    if not key.strip() or not key.isprintable() or len(key) > 255:
        raise Refusal(f"invalid key {key[:60]!r}", hint="a key has 1 to 255 printable characters")
    return key


def _swap(tracker: Sessions, key: str, value: str | None) -> str | None:
    def decide(session: Session) -> str | None:
        former = session.board.setting(key)
        session.emit(change_setting(session.board, key, value))
        return former

    return tracker.write(decide)
