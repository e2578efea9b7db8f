"""Reads single JSON values of a bd record, in each spelling that real exports have.

Each function gives None for null, and raises `ValueError` with what it expected.
"""

import re
from datetime import UTC, datetime
from typing import Any

from msgspec import Raw, json

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker import vocabulary
from beadlog.projections.tracker.rules.values import MAX_NAME_CHARACTERS, MAX_TEXT_BYTES
from beadlog.projections.values import jsontext
from beadlog.projections.values.times import EARLIEST_US, LATEST_US, from_datetime, whole_seconds

_decode = json.Decoder(float_hook=str).decode
_decode_list = json.Decoder(list[Raw] | None).decode
_decode_object = json.Decoder(dict[str, Raw]).decode
_TRUTHS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False}
_PRIORITIES = {f"{letter}{n}": n for n in range(5) for letter in ("", "p", "P")}
_SECONDS_END = 10**11
"""A count since 1970 above this (the year 5138) is in a smaller unit than seconds."""


def text(raw: bytes) -> str | None:
    """A string. A number stands for its digits, as in the ids of old comments."""
    value = _decode(raw)
    if type(value) is str:
        if len(raw) > MAX_TEXT_BYTES and len(value.encode()) > MAX_TEXT_BYTES:
            raise ValueError(f"at most {MAX_TEXT_BYTES >> 20} MiB of text")
        return value
    if type(value) is int:
        return str(value)
    if value is None:
        return None
    raise ValueError("a string")


def name(raw: bytes) -> str | None:
    """Short text that goes into an index."""
    return checked_name(text(raw))


def checked_name(value: str | None) -> str | None:
    if value and (len(value) > MAX_NAME_CHARACTERS or "\0" in value):
        raise ValueError(f"at most {MAX_NAME_CHARACTERS} characters, and no NUL")
    return value


def issue_id(raw: bytes) -> str | None:
    value = (name(raw) or "").strip()
    if not value.isprintable():
        raise ValueError("printable characters")
    return value or None


def integer(raw: bytes) -> int | None:
    spelling = (text(raw) or "").strip()
    if not spelling:
        return None
    if not re.fullmatch(r"-?[0-9]{1,19}(\.0*)?", spelling) or (
        abs(number := int(spelling.partition(".")[0])) >> 63
    ):
        raise ValueError("a whole number of up to 64 bits")
    return number


def boolean(raw: bytes) -> bool | None:
    value = _decode(raw)
    if value is not None and (value := _TRUTHS.get(str(value).strip().lower())) is None:
        raise ValueError("true or false")
    return None if value is None else bool(value)


def priority(raw: bytes) -> int | None:
    spelling = (text(raw) or "").strip().removesuffix(".0")
    if spelling and spelling not in _PRIORITIES:
        raise ValueError("0 to 4, or P0 to P4")
    return _PRIORITIES.get(spelling)


def status(raw: bytes) -> str | None:
    lower = (name(raw) or "").strip().lower()
    return vocabulary.IN_PROGRESS if squeezed(lower) == "inprogress" else lower or None


def issue_type(raw: bytes) -> str | None:
    spelling = (name(raw) or "").strip()
    is_known = spelling.lower() in vocabulary.UNREADY_TYPES
    return spelling.lower() if is_known else vocabulary.canonical_type(spelling) or None


def edge_type(raw: bytes) -> str | None:
    spelling = (name(raw) or "").strip()
    return _EDGE_TYPES.get(squeezed(spelling), spelling) or None


def squeezed(word: str) -> str:
    """What `createdAt`, `Created At` and `created_at` have in common."""
    return word.lower().replace("_", "").replace("-", "").replace(" ", "")


_EDGE_TYPES = {squeezed(each): each for each in vocabulary.EDGE_TYPES}


def names(raw: bytes) -> tuple[str, ...] | None:
    """An array of names, or one string of them with commas between."""
    if raw[:1] == b'"':
        found = [checked_name(part.strip()) for part in (text(raw) or "").split(",")]
    else:
        found = [name(bytes(item)) for item in array(raw)]
    return tuple(filter(None, found)) or None


def array(raw: bytes) -> list[Raw]:
    try:
        return _decode_list(raw) or []
    except ValueError:
        if raw[:1] == b"{":
            return [Raw(raw)]  # PowerShell writes an array of one as the item alone.
        raise ValueError("an array") from None


def members(raw: Raw) -> dict[str, Raw]:
    try:
        return _decode_object(raw)
    except ValueError:
        raise ValueError("an object") from None


def any_json(raw: bytes) -> str:
    """JSON as text, exact but for white space."""
    if len(raw) > MAX_TEXT_BYTES:
        raise ValueError(f"at most {MAX_TEXT_BYTES >> 20} MiB of JSON")
    try:
        return jsontext.compact(raw)
    except Refusal:
        raise ValueError(f"JSON nested at most {jsontext.MAX_NESTING} deep") from None


def metadata(raw: bytes) -> str | None:
    value = any_json(raw)
    return None if value in ("{}", "null") else value


def edge_metadata(raw: bytes) -> str | None:
    """bd writes it as a string that holds JSON."""
    value = text(raw) if raw[:1] == b'"' else metadata(raw)
    return None if value == "{}" else value


def time(raw: bytes) -> int | None:
    """Microseconds since 1970, cut to the second. A time without a zone is UTC."""
    value: Any = _decode(raw)
    if value is None or value == "":
        return None
    try:
        moment = _moment(str(value))
        time_us = from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError, OSError):
        raise ValueError("a time such as 2026-03-01T09:00:00Z") from None
    if EARLIEST_US <= time_us <= LATEST_US:
        return whole_seconds(time_us)
    return EARLIEST_US if time_us < 0 else LATEST_US


def _moment(spelling: str) -> datetime:
    if spelling[4:5] == "-":
        try:
            return datetime.fromisoformat(spelling)
        except ValueError:
            pass
    spelling = spelling.strip().upper()
    if len(spelling) > 80:
        raise ValueError(spelling)
    if count := re.fullmatch(r"(?:/DATE\()?([0-9]{9,19}|0)(?:\.[0-9]*)?(?:\)/)?", spelling):
        seconds = int(count[1])
        if len(count[1]) == len("20260301090000"):
            return datetime.strptime(count[1], "%Y%m%d%H%M%S")
        while seconds > _SECONDS_END:
            seconds //= 1000
        return datetime.fromtimestamp(seconds, UTC)
    if re.match(r"[0-9]{4}", spelling):
        # Go prints `2026-03-01 09:00:00 -0800 PST m=+0.01`.
        spelling = re.sub(r" ([+-][0-9]{2}:?[0-9]{2})( [A-Z0-9+-]+)?( M=\S+)?$", r"\1", spelling)
        return datetime.fromisoformat(re.sub(r" ?(UTC|GMT)$", "Z", spelling).replace("/", "-"))
    if re.fullmatch(r"([A-Z]{3}, )?\d+ [A-Z]{3} \d{4} [\d:]+ (GMT|UTC?|[+-]\d{4})", spelling):
        from email.utils import parsedate_to_datetime

        return parsedate_to_datetime(spelling)
    raise ValueError(spelling)
