"""The values that several operations take or give."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Generic, TypedDict, TypeVar

from msgspec import UNSET, Meta, Raw, field

from beadlog.projections.tracker.shapes import Issue
from beadlog.serve.operations import Shape
from beadlog.serve.problems import invalid

T = TypeVar("T")

_NO_CONTROLS = r"^[^\x00-\x1f\x7f-\x9f]*$(?!\n)"

Name = Annotated[str, Meta(max_length=255)]
Word = Annotated[str, Meta(min_length=1, max_length=255)]
Line = Annotated[str, Meta(max_length=255, pattern=_NO_CONTROLS)]
Revision = Annotated[str, Meta(pattern=r"^-?[0-9]{1,19}$")]
Priority = Annotated[int, Meta(ge=0, le=4)]
Minutes = Annotated[int, Meta(ge=0, lt=1 << 31)]
Limit = Annotated[int, Meta(ge=0, lt=1 << 62)]
Time = Annotated[datetime, Meta(tz=True)]
Batch = Annotated[list[T], Meta(min_length=1, max_length=100)]


class Acted(Shape, kw_only=True):
    """`actor` is the caller's own claim, which is recorded and not proved."""

    actor: Annotated[str, Meta(min_length=1)]

    def __post_init__(self) -> None:
        self.actor = checked_name("actor", self.actor)


class Page(TypedDict, Generic[T]):
    items: list[T]
    has_more: bool


class Issues(TypedDict):
    items: list[Issue]


def checked_name(param: str, given: str) -> str:
    name = given.strip()
    if not (0 < len(name) <= 255 and len(name.encode()) <= 256 and re.match(_NO_CONTROLS, name)):
        raise invalid(param, f"{param} needs 1 to 255 characters, and no control character")
    return name


def any_json() -> Any:
    """The default of a `Raw` member, which is empty if left out and keeps numbers as spelt."""
    return field(default_factory=Raw)


def text_of(value: Raw) -> str | None:
    try:
        return bytes(value).decode() or None
    except UnicodeDecodeError:
        raise invalid("", "the body is not valid UTF-8") from None


def given(shape: Shape, described_by: type[Shape]) -> dict[str, Any]:
    """Those members that one of its bases describes, and that were sent."""
    members = {name: getattr(shape, name) for name in described_by.__struct_fields__}
    return {name: value for name, value in members.items() if value is not UNSET}


def commas(values: list[str]) -> list[str]:
    return list(filter(None, map(str.strip, ",".join(values).split(","))))


def whole(items: list[T]) -> Page[T]:
    return {"items": items, "has_more": False}


def cut(fetch: Callable[[int], list[T]], limit: int) -> Page[T]:
    """`fetch` gives at most so many, or all for 0."""
    if not limit:
        return whole(fetch(0))
    items = fetch(limit + 1)
    return {"items": items[:limit], "has_more": len(items) > limit}
