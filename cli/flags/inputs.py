"""What flags give: text in a file or on standard input, pairs, and choices that exclude others."""

from __future__ import annotations

import sys
from collections.abc import Sequence

import click

from beadlog.eventstore.errors import Refusal


def read_source(path: str) -> str:
    """A file's text; `-` is standard input, which is never read unless asked for."""
    from beadlog.projections.project import textfiles

    if path != "-":
        return textfiles.read_text(path)
    data = sys.stdin.buffer.read(textfiles.MAX_TEXT_FILE_BYTES + 1) if sys.stdin else b""
    return textfiles.decode_text(textfiles.within_limit(data, "standard input"), "standard input")


def source_name(path: str) -> str:
    return "standard input" if path == "-" else path


def one_source(what: str, text: str | None, path: str | None, stdin: bool = False) -> str | None:
    """Text given in at most one of three ways."""
    if (text is not None) + (path is not None) + stdin > 1:
        raise Refusal(
            f"cannot specify more than one source of the {what}",
            hint="give the text, a file or standard input",
        )
    return text if path is None and not stdin else read_source(path or "-")


def words_or_source(what: str, words: Sequence[str], path: str | None, stdin: bool) -> str:
    return one_source(what, " ".join(words) if words else None, path, stdin) or ""


def pairs(flag: str, given: Sequence[str]) -> list[tuple[str, str]]:
    """Metadata keys with their values, from `key=value`."""
    from beadlog.projections.tracker.vocabulary import checked_metadata_key

    for item in given:
        if "=" not in item:
            raise Refusal(
                f"invalid {flag} {item!r}: expected key=value", hint="add `=` and a value"
            )
    split = (item.partition("=") for item in given)
    return [(checked_metadata_key(key), value) for key, _, value in split]


def by_key(given: Sequence[tuple[str, str]], source: str) -> dict[str, str]:
    """The values of a flag or an argument that is repeated as `key=value`. The last one counts."""
    values = dict(given)
    if len(values) < len(given):
        from beadlog.projections.values.dropped import Dropped

        (dropped := Dropped(source)).last_of(given)
        dropped.tell(click.get_current_context().obj.output.warn)
    return values


def warn_of_repeated_keys(text: str, source: str) -> None:
    from beadlog.projections.values.dropped import Dropped

    (dropped := Dropped(source)).repeated_keys(text)
    dropped.tell(click.get_current_context().obj.output.warn)


def at_most_one(**given: object) -> None:
    """Refuse flags that exclude each other. Each keyword is a flag's name."""
    named = [name for name, value in given.items() if value]
    if len(named) > 1:
        first, second = ("--" + name.replace("_", "-") for name in named[:2])
        raise Refusal(f"{first} cannot be combined with {second}", hint="give one of them")
