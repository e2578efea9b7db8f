"""The server's log on standard error: one line for each event."""

import json
import sys
import time
from contextlib import suppress


def log(event: str, **facts: object) -> None:
    pairs = "".join(f" {name}={_word(str(value))}" for name, value in facts.items())
    with suppress(OSError):  # Serving goes on after whoever read the log has gone.
        sys.stderr.write(f"bd serve: {time.strftime('%Y/%m/%d %H:%M:%S')} event={event}{pairs}\n")


def warn(message: str) -> None:
    log("warning", message=message)


def _word(text: str) -> str:
    is_plain = text and text.isprintable() and not {" ", '"'}.intersection(text)
    return text if is_plain else json.dumps(text)
