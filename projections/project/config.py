"""This clone's own settings: the environment over bd's YAML files."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

from msgspec import msgpack

from beadlog.eventstore.disk import read_file
from beadlog.eventstore.errors import Failure, Refusal
from beadlog.eventstore.event import digest
from beadlog.projections.project.safeguards import Safeguards
from beadlog.projections.project.textfiles import decode_text, refuse_unfinished_merge
from beadlog.projections.values import jsontext
from beadlog.projections.values.switches import is_on

_MAX_KEYS = 10_000
_Layers = tuple[dict[str, str], dict[str, str]]


@lru_cache
def variable_of(key: str) -> str:
    return "BD_" + key.upper().replace(".", "_").replace("-", "_")


class Config:
    def __init__(
        self, beads_dir: str | None, environ: Mapping[str, str], files_dir: str | None = None
    ) -> None:
        self._beads_dir = beads_dir
        self._files_dir = files_dir or beads_dir
        self._environ = environ
        self.overrides: dict[str, str] = {}
        """What a flag or an argument says, which beats every other source."""

    def get(self, key: str) -> str | None:
        if value := self.overrides.get(key) or self._environ.get(variable_of(key)):
            return value
        if key == "node_id" and (value := self._environ.get("BEADS_NODE_ID")):
            return value
        return self.values.get(key)

    def is_on(self, key: str) -> bool:
        return is_on(self.get(key))

    def section(self, name: str) -> dict[str, str]:
        """The keys under `name.`, without that part."""
        stem = name + "."
        return {key[len(stem) :]: v for key, v in self.values.items() if key.startswith(stem)}

    def files(self) -> list[str]:
        """The files that are read, the weakest first."""
        home = self._environ.get("HOME") or self._environ.get("USERPROFILE")
        paths = []
        if home:
            shared = self._environ.get("XDG_CONFIG_HOME") or os.path.join(home, ".config")
            paths += [os.path.join(p, "config.yaml") for p in (f"{home}/.beads", f"{shared}/bd")]
        if self._beads_dir and self._files_dir:
            paths.append(os.path.join(self._files_dir, "config.yaml"))
            paths.append(os.path.join(self._beads_dir, "config.local.yaml"))
        return paths

    def by_file(self) -> list[tuple[str, list[tuple[str, str]]]]:
        """Each file that sets anything, with its keys and values, the weakest first."""
        return [(path, list(parse(path, data).items())) for path, data in self._contents().items()]

    def reload(self, chosen: Collection[str] = ()) -> None:
        """After the files were changed on purpose. It lets go of the `chosen` keys' old values."""
        for name in ("values", "_layers", "_safeguards"):
            self.__dict__.pop(name, None)
        if self._safeguards:
            self._safeguards.note(self._layers[1], chosen)

    def review(self, *, may_write: bool) -> list[str]:
        """Warnings of the safeguards that something other than `bd` has changed."""
        try:
            in_files = self._layers[1]
        except (Failure, OSError):
            return []  # Whatever needs the broken file says so.
        warnings = list(self._safeguards.warnings(in_files)) if self._safeguards else []
        if self._safeguards and may_write:
            self._safeguards.note(in_files)
        return warnings

    def _contents(self) -> dict[str, bytes]:
        contents = {path: data for path in self.files() if (data := read_file(path))}
        return {path: data for path, data in contents.items() if _has_settings(data)}

    @cached_property
    def values(self) -> dict[str, str]:
        """All the files' keys, spelt flat. Lists are JSON arrays."""
        users, projects = self._layers
        return users | projects | (self._safeguards.kept(projects) if self._safeguards else {})

    @cached_property
    def _safeguards(self) -> Safeguards | None:
        return Safeguards(self._beads_dir) if self._beads_dir else None

    @cached_property
    def _layers(self) -> _Layers:
        """The keys of the user's files, and those of the project's."""
        if not (contents := self._contents()):
            return {}, {}
        # The YAML parser takes longer to import than a command takes to run, so its answer is kept.
        stamp = digest(msgpack.encode([(os.fsencode(p), data) for p, data in contents.items()]))
        cache = os.path.join(self._beads_dir, "cache", "config") if self._beads_dir else None
        with suppress(OSError, ValueError):
            if cache and (cached := read_file(cache)) and cached.startswith(stamp):
                return msgpack.decode(cached[len(stamp) :], type=_Layers)
        values: _Layers = ({}, {})
        own = self.files()[-2:] if self._beads_dir else []
        for path, data in contents.items():
            values[1 if path in own else 0].update(parse(path, data))
        if cache and os.path.isdir(os.path.dirname(cache)):
            with suppress(OSError), open(cache, "wb") as file:
                file.write(stamp + msgpack.encode(values))
        return values


def parse(path: str, data: bytes) -> dict[str, str]:
    import yaml

    text = decode_text(data, path)
    refuse_unfinished_merge(text, path)
    try:
        # Every scalar stays the text that was written: `prefix: no` is not False.
        document = yaml.load(text, yaml.BaseLoader)
        if not isinstance(document, dict | None):
            raise Refusal(f"{path} must hold `key: value` lines", hint="fix or remove the file")
        values = {}
        for key, value in _flattened(document or {}, ""):
            if any(c == "\0" or "\ud800" <= c <= "\udfff" for c in key + value):
                message = f"{path}: the key {key[:80]!r} has an escape that is not text"
                raise Refusal(message, hint="in single quotes, a backslash is just a backslash")
            values[key] = value
            if len(values) > _MAX_KEYS:
                raise Refusal(f"{path} has over {_MAX_KEYS} keys", hint="remove some")
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}:{mark.line + 1}" if mark else path
        problem = getattr(error, "problem", None) or getattr(error, "reason", "nested too deeply")
        raise Refusal(f"{place}: invalid YAML: {problem}", hint="fix or remove that line") from None
    return values


def _flattened(mapping: dict[str, Any], stem: str) -> Iterator[tuple[str, str]]:
    for key, value in mapping.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{stem}{key}.")
        elif isinstance(value, list):
            yield f"{stem}{key}", jsontext.dump([item for item in value if isinstance(item, str)])
        elif value not in ("", "~", "null"):
            yield f"{stem}{key}", value


def _has_settings(data: bytes) -> bool:
    return any(line.strip()[:1] not in (b"", b"#") for line in data.splitlines())
