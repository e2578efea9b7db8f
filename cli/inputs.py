"""Text that a flag points at: a file, or standard input."""

import sys

from beadlog.eventstore.errors import Refusal
from beadlog.projections.textfiles import MAX_TEXT_FILE_BYTES, decode_text, read_text, within_limit


def read_source(path: str) -> str:
    """A file's text; `-` is standard input, which is never read unless asked for."""
    if path != "-":
        return read_text(path)
    data = sys.stdin.buffer.read(MAX_TEXT_FILE_BYTES + 1) if sys.stdin else b""
    return decode_text(within_limit(data, "standard input"), "standard input")


def one_source(what: str, text: str | None, path: str | None, stdin: bool = False) -> str | None:
    """Text given in at most one of three ways."""
    if (text is not None) + (path is not None) + stdin > 1:
        raise Refusal(
            f"cannot specify more than one source of the {what}",
            hint="give the text, a file or standard input",
        )
    return text if path is None and not stdin else read_source(path or "-")
