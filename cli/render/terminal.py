"""Colour and alignment, and the rule that users' text never steers a terminal.

`app.output.paint(text, "red")` puts marks round text, which can then go into any f-string. Only
`render` turns marks into escape sequences, after it has defused those that the text held.
"""

from __future__ import annotations

import codecs
import io
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TextIO

from beadlog.projections.project.console import is_terminal as is_terminal

Style = Literal["bold", "dim", "red", "green", "yellow", "blue", "magenta", "cyan", ""]

_CODES = {"bold": "01", "dim": "02", "red": "31", "green": "32", "yellow": "33"}
_CODES |= {"blue": "34", "magenta": "35", "cyan": "36"}
_RESET = "00"
# Drawn at each import and never printed, so that no stored text can hold it.
_MARK = "\0" + os.urandom(8).hex()

_UNSAFE_IN_JSON = (*range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_JSON_ESCAPES = {code: f"\\u{code:04x}" for code in _UNSAFE_IN_JSON}
_VISIBLE = _JSON_ESCAPES | {code: f"\\x{code:02x}" for code in range(0x7F, 0xA0)}
_VISIBLE |= {code: chr(0x2400 + code) for code in range(0x20) if code not in (0x09, 0x0A)}


def takes_colour(stream: TextIO | None) -> bool:
    environ = os.environ
    is_declined = environ.get("NO_COLOR") or environ.get("CLICOLOR") == "0"
    return is_terminal(stream) and not is_declined and environ.get("TERM") != "dumb"


def columns() -> int | None:
    """The terminal's width, or None in a pipe, where nothing should be cut or wrapped."""
    try:
        return os.get_terminal_size(sys.stdout.fileno()).columns or None
    except (AttributeError, OSError, ValueError):
        return None


def visible(text: str) -> str:
    """The text with its control characters shown as their pictures or as escapes."""
    return text if text.isprintable() else text.replace("\r\n", "\n").translate(_VISIBLE)


def visible_json(text: str) -> str:
    """The same JSON value, with the controls escaped that JSON allows bare."""
    return text.translate(_JSON_ESCAPES)


class DefusedJson(io.BytesIO):
    """Passes JSON on to a terminal, in pieces that may end within a character."""

    def __init__(self, screen: TextIO) -> None:
        super().__init__()
        self._screen = screen
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode

    def write(self, data: Any, /) -> int:
        self._screen.write(visible_json(self._decode(data)))
        return len(data)


def marked(text: str, styles: Iterable[Style]) -> str:
    opening = "".join(_MARK + _CODES[style] for style in styles if style)
    return f"{opening}{text}{_MARK}{_RESET}" if opening and text else text


def render(text: str, *, is_coloured: bool) -> str:
    first, *parts = text.split(_MARK)
    codes = (f"\x1b[{part[:2]}m" if is_coloured else "" for part in parts)
    return visible(first) + "".join(c + visible(p[2:]) for c, p in zip(codes, parts, strict=True))


def width(text: str) -> int:
    """The cells that text takes: none for marks and accents, two for a wide character."""
    plain = render(text, is_coloured=False)
    if plain.isascii():
        return len(plain)
    from rich.cells import cell_len

    return cell_len(plain)


def pad(text: str, cells: int) -> str:
    return text + " " * (cells - width(text))


def aligned(rows: Sequence[Sequence[str]], *, indent: str = "", gap: str = "  ") -> list[str]:
    """Rows of equal length as lines, each column as wide as its widest cell."""
    widths = [max(map(width, column)) for column in list(zip(*rows, strict=True))[:-1]]
    return [(indent + gap.join([*map(pad, row, widths), row[-1]])).rstrip() for row in rows]
