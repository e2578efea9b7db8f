"""The one rule for input: whatever is given is stored, or named in a warning, or refused.

A reader that takes less than it is given notes the rest in a `Dropped`, which has the words.
Only comments, and what is worked out again from the rest, pass in silence.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from msgspec import Struct

T = TypeVar("T")

_MOST_NAMED = 20


class Dropped:
    """What was not taken from one source, such as a file. Iterating gives the warnings."""

    def __init__(self, source: str = "") -> None:
        self._source = source
        self._names: dict[str, dict[str, None]] = {}
        self._unknown: dict[tuple[str, Sequence[str]], list[str]] = {}

    def left_out(self, kind: str, *names: str) -> None:
        """`kind` is a plural, such as "lines that are no route"."""
        self._note(f"{kind} were left out", names)

    def without_effect(self, *keys: str) -> None:
        self._note("these keys are kept, and have no effect", keys)

    def hidden(self, *names: str) -> None:
        self.left_out("values that another one hides", *names)

    def last_of(self, pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
        """`dict(pairs)`. It also serves as the `object_pairs_hook` of a JSON parser."""
        values: dict[str, T] = {}
        for key, value in pairs:
            if key in values and values[key] != value:
                self.hidden(key)
            values[key] = value
        return values

    def repeated_keys(self, text: str) -> None:
        """Those of a JSON text, at any depth. Whether it is valid is for its reader to say."""
        import json  # Only this parser shows a key that comes twice.

        with suppress(ValueError, RecursionError):
            json.loads(text, object_pairs_hook=self.last_of)

    def unknown_keys(self, data: object, parsed: object, path: str = "") -> None:
        """Those of `data`, at any depth, that found no field when it was converted to `parsed`."""
        if isinstance(parsed, Struct) and isinstance(data, dict):
            keys = parsed.__struct_encode_fields__
            names = dict(zip(keys, parsed.__struct_fields__, strict=True))
            for key, value in data.items():
                if key in names:
                    self.unknown_keys(value, getattr(parsed, names[key]), f"{path}{key}.")
                elif not key.startswith(("$", "_")):  # `$schema`, and a comment in JSON.
                    self._unknown.setdefault((key, keys), []).append(path + key)
        elif isinstance(parsed, tuple) and isinstance(data, list):
            for index, pair in enumerate(zip(data, parsed, strict=True)):
                self.unknown_keys(*pair, f"{path[:-1]}[{index}].")
        elif isinstance(parsed, dict) and isinstance(data, dict):
            for key, value in parsed.items():
                if isinstance(value, Struct):
                    self.unknown_keys(data[key], value, f"{path}{key}.")

    def tell(self, warn: Callable[[str], Any]) -> None:
        for warning in self:
            warn(warning)

    def __iter__(self) -> Iterator[str]:
        unknown = [_with_guess(*key, paths) for key, paths in self._unknown.items()]
        start = f"{self._source}: " if self._source else ""
        for what, names in (("unknown keys were left out", unknown), *self._names.items()):
            if names:
                yield f"{start}{what}: {some_names([*names], _MOST_NAMED)}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dropped) and [*self] == [*other]

    def _note(self, what: str, names: Iterable[str]) -> None:
        self._names.setdefault(what, {}).update(dict.fromkeys(names))


def no_effect(given: str, why: str) -> str:
    """The warning for a flag that is accepted, and not obeyed. `why` ends the sentence."""
    return f"{given} has no effect {why}"


def some_names(names: Sequence[str], most: int = 6) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(name[:200] for name in names[:most]) + more


def _with_guess(key: str, known: Sequence[str], paths: list[str]) -> str:
    """Where a key first stands, and what it may be a slip for."""
    from difflib import get_close_matches

    notes = [f"did you mean {meant}?" for meant in get_close_matches(key, known, 1, 0.8)]
    notes += [f"and {len(paths) - 1} more"] if paths[1:] else []
    return paths[0][:120] + (f" ({'; '.join(notes)})" if notes else "")
