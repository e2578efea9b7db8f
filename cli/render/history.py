"""Times and values in the lines of the commands that show history."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from beadlog.cli.output import one_line
from beadlog.projections.values import jsontext


def local_time(time: str) -> str:
    try:
        return datetime.fromisoformat(time).astimezone().isoformat(" ")[:19]
    except (ValueError, OverflowError, OSError):
        return time


def proof_note(row: Mapping[str, Any], *, has_roster: bool) -> str:
    """What follows an actor's name. With no roster, it is no news that an event is unsigned."""
    if row["proof"] == "unsigned" and not has_roster:
        return ""
    from beadlog.projections.trust.proofs import in_words

    return f" [{one_line(in_words(row['proof'], row.get('signed_by', '')))}]"


def brief(value: Any, width: int = 80) -> str:
    """Any value on one line of bounded length."""
    if value is None:
        return "(none)"
    text = one_line(value if isinstance(value, str) else jsontext.dump(value))
    return text if len(text) <= width else text[: width - 1] + "…"
