"""Reads a request's query and body into the types that an operation declares."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, inspect

from beadlog.projections.values.jsontext import replace_lone_surrogates
from beadlog.serve.problems import Problem, invalid

S = TypeVar("S", bound=Struct)

_TRUTHS = {
    **dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True),
    **dict.fromkeys(("0", "f", "F", "false", "False", "FALSE"), False),
}
_COMPLAINT = re.compile(
    r"(?:Object (?P<how>contains unknown|missing required) field `(?P<name>.*?)`|.*?)"
    r"(?: - at `(?:key` in `)?\$\.?(?P<path>[^`]*)`)?",
    re.DOTALL,
)
_NO_CONTROLS = re.compile(r"matching regex '\^\[\^\S+'")


def decode_body(data: bytes, shape: type[S]) -> S:
    try:
        return msgspec.json.decode(replace_lone_surrogates(data), type=shape)
    except msgspec.ValidationError as error:
        raise _problem(error) from None
    except (ValueError, RecursionError) as error:
        raise invalid("", f"the body is not JSON: {error}") from None


def decode_query(pairs: Iterable[tuple[str, str]], shape: type[S]) -> S:
    """An empty value counts as none, unless the parameter has a least length."""
    kinds, seen = _kinds(shape), set()
    given: dict[str, Any] = {}
    for name, text in pairs:
        if (kind := kinds.get(name)) is None:
            raise invalid(name, f"unknown parameter {name!r}", "unknown_parameter")
        if isinstance(kind, inspect.ListType):
            given.setdefault(name, []).extend([text] if text else [])
        elif name in seen:
            raise invalid(name, f"{name} is given more than once")
        elif text or (isinstance(kind, inspect.StrType) and kind.min_length):
            given[name] = _scalar(kind, text)
        seen.add(name)
    try:
        return msgspec.convert(given, shape)
    except msgspec.ValidationError as error:
        raise _problem(error) from None


def _scalar(kind: inspect.Type, text: str) -> object:
    """What cannot be read stays text, which the shape then refuses by name."""
    if isinstance(kind, inspect.BoolType):
        return _TRUTHS.get(text, text)
    if isinstance(kind, inspect.IntType) and re.fullmatch(r"[+-]?[0-9]{1,19}", text):
        return int(text)
    return text


@cache
def _kinds(shape: type[Struct]) -> dict[str, inspect.Type]:
    described = inspect.type_info(shape)
    assert isinstance(described, inspect.StructType)
    return {field.encode_name: _without_none(field.type) for field in described.fields}


def _without_none(kind: inspect.Type) -> inspect.Type:
    if isinstance(kind, inspect.UnionType):
        return next(each for each in kind.types if not isinstance(each, inspect.NoneType))
    return kind


def _problem(error: msgspec.ValidationError) -> Problem:
    found = _COMPLAINT.fullmatch(str(error))
    assert found
    param = ".".join(filter(None, (found["path"], found["name"])))
    is_unknown = found["how"] == "contains unknown"
    detail = _NO_CONTROLS.sub("with no control character", str(error))
    return invalid(param, detail, "unknown_parameter" if is_unknown else "invalid_value")
