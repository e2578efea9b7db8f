"""Users' JSON is kept as text, so that no number is rounded and no escape is lost."""

from typing import Any

from msgspec import Raw, json

from beadlog.eventstore.errors import Refusal

MAX_NESTING = 200


def compact(text: str | bytes, what: str = "JSON") -> str:
    """The same JSON without white space, or a refusal that names `what`."""
    try:
        data = text.encode() if isinstance(text, str) else text
        packed = _reformat(data).decode()
    except (ValueError, RecursionError) as error:
        raise Refusal(f"invalid {what}: {error}", hint="give valid JSON") from None
    if packed.count("[") + packed.count("{") > MAX_NESTING and _nesting(packed) > MAX_NESTING:
        raise Refusal(f"invalid {what}: nested over {MAX_NESTING} deep", hint="flatten it")
    return packed


def members(text: str) -> dict[str, str]:
    """Each key of a JSON object with its value's text. Empty for any other JSON."""
    try:
        return {k: bytes(v).decode() for k, v in json.decode(text, type=dict[str, Raw]).items()}
    except (ValueError, RecursionError):
        return {}


def join(values: dict[str, str]) -> str:
    """The object that has these members, in the order given."""
    return json.encode({key: Raw(value) for key, value in values.items()}).decode()


def dump(value: Any) -> str:
    try:
        return json.encode(value).decode()
    except (TypeError, ValueError, RecursionError) as error:
        raise Refusal(f"cannot store this as JSON: {error}", hint="give plain data") from None


def load(text: str) -> Any:
    """Plain Python data, with `Raw` for any number that a float or an int would change."""
    try:
        return _decode(text)
    except (ValueError, RecursionError):
        try:
            return Raw(_reformat(text.encode()))
        except (ValueError, RecursionError):
            return text


def _exact_float(spelling: str) -> float | Raw:
    number = float(spelling)
    return number if json.encode(number).decode() == spelling else Raw(spelling)


_decode = json.Decoder(float_hook=_exact_float).decode


def _reformat(data: bytes) -> bytes:
    try:
        return json.format(data, indent=-1)
    except ValueError:
        # msgspec refuses half a surrogate pair; Go, and so bd, reads it as U+FFFD.
        return json.format(replace_lone_surrogates(data), indent=-1)


def replace_lone_surrogates(data: bytes) -> bytes:
    import re

    pair = rb"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    escapes = re.compile(rb"\\\\|" + pair + rb"|(\\u[dD][89a-fA-F][0-9a-fA-F]{2})")
    return escapes.sub(lambda match: rb"\ufffd" if match[1] else match[0], data)


def _nesting(packed: str) -> int:
    import re

    depth = deepest = 0
    for mark in re.findall(r'"(?:[^"\\]++|\\.)*+"|([\[\]{}])', packed):
        depth += (mark in ("[", "{")) - (mark in ("]", "}"))
        deepest = max(deepest, depth)
    return deepest
