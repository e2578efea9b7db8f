"""The kinds of file in which an editor is told about `bd`.

Each maps a file's text to the text with, or without, our part. "" means no file.
"""

import json
import re
import tomllib
from typing import Any, NamedTuple

from beadlog.eventstore.errors import Refusal
from beadlog.projections.integrations.marked_blocks import MARKDOWN

_OUR_COMMAND = re.compile(r"bd (prime( --[a-z-]+)*|(codex|cursor)-hook \w+)")


class Instructions(NamedTuple):
    body: str
    head: str = ""
    """What a new file starts with."""

    def added(self, text: str, path: str) -> str:
        block = MARKDOWN.wrap(self.body)
        if parts := MARKDOWN.split(text, path):
            return block.join(parts)
        return (text.rstrip("\n") + "\n\n" if text else self.head) + block

    def removed(self, text: str, path: str) -> str:
        if (parts := MARKDOWN.split(text, path)) is None:
            return text
        before, after = parts
        if before == self.head and not after:
            return ""
        return (before[:-1] if before.endswith("\n\n") else before) + after


class Hooks(NamedTuple):
    """A JSON file with a list of entries for each event under `hooks`."""

    entries: dict[str, dict[str, Any]]
    defaults: dict[str, Any] | None = None

    def added(self, text: str, path: str) -> str:
        settings = _settings(text, path)
        hooks = settings.get("hooks", {})
        if all(entry in hooks.get(event, ()) for event, entry in self.entries.items()):
            return text
        hooks = _without_ours(hooks)
        for event, entry in self.entries.items():
            hooks.setdefault(event, []).append(entry)
        return _dumped((self.defaults or {}) | settings | {"hooks": hooks})

    def removed(self, text: str, path: str) -> str:
        settings = _settings(text, path)
        hooks = _without_ours(settings.get("hooks", {}))
        if hooks == settings.get("hooks", {}):
            return text
        rest = {k: v for k, v in (settings | {"hooks": hooks}).items() if k != "hooks" or hooks}
        return "" if rest == (self.defaults or {}) else _dumped(rest)


class Feature(NamedTuple):
    """A switch under `[features]` in a TOML file."""

    name: str

    def added(self, text: str, path: str) -> str:
        line = f"{self.name} = true\n"
        settings = _toml(text, path)
        features = settings.get("features", {})
        if isinstance(features, dict) and self.name in features:
            return text  # If it is off, that is the user's choice.
        edited, count = re.subn(r"(?m)^\[features\].*\n", lambda table: table[0] + line, text)
        if not count:
            edited = (text.rstrip("\n") + "\n\n" if text else "") + f"[features]\n{line}"
        try:
            tomllib.loads(edited)
        except tomllib.TOMLDecodeError:
            hint = f"set features.{self.name} = true there yourself, and try again"
            raise Refusal(f"cannot edit {path} safely", hint=hint) from None
        return edited

    def removed(self, text: str, path: str) -> str:
        # In a file with anything else in it, other hooks may need the switch.
        return "" if text == self.added("", path) else text


def _settings(text: str, path: str) -> dict[str, Any]:
    hint = "fix the file, and try again"
    try:
        settings = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise Refusal(f"{path}:{error.lineno}: invalid JSON: {error.msg}", hint=hint) from None
    except (ValueError, RecursionError):
        raise Refusal(f"{path} holds JSON that is too large or deep", hint=hint) from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if isinstance(hooks, dict):  # An older bd left null where it had emptied a list.
        for event in [event for event, entries in hooks.items() if entries is None]:
            del hooks[event]
    if not isinstance(hooks, dict) or not all(isinstance(each, list) for each in hooks.values()):
        raise Refusal(f'{path} must be an object whose "hooks" are lists by event', hint=hint)
    return dict(settings)


def _toml(text: str, path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise Refusal(f"{path}: invalid TOML: {error}", hint="fix the file") from None


def _without_ours(hooks: dict[str, list[Any]]) -> dict[str, list[Any]]:
    kept = {event: _others(entries) for event, entries in hooks.items()}
    return {event: entries for event, entries in kept.items() if entries or not hooks[event]}


def _others(entries: list[Any]) -> list[Any]:
    kept = []
    for entry in entries:
        if not isinstance(entry, dict):
            kept.append(entry)
        elif isinstance(group := entry.get("hooks"), list) and group:
            kept += [entry | {"hooks": rest}] if (rest := _others(group)) else []
        elif not _OUR_COMMAND.fullmatch(str(entry.get("command"))):
            kept.append(entry)
    return kept


def _dumped(settings: dict[str, Any]) -> str:
    return json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
