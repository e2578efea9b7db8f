"""The table of operations, from which the routes, the capabilities and the document are made.

An operation is a function. Its parameters say what it takes: `id` or `key` from the path, `query`
and `body` as their annotations describe them, and first the `Project` or the `Service`.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar, get_type_hints

from msgspec import Struct

F = TypeVar("F", bound=Callable[..., Any])

BD, OURS = "/v0/beads/", "/v0/beadlog/"
SMALL_BODY, LARGE_BODY = 1 << 20, 4 << 20

Kind = Literal[
    "read",
    # One transaction of the tracker.
    "write",
    # A write that has transactions of its own, as one to the bookbag has.
    "write_alone",
    # It is awaited with the `Service`, and uses the store as it sees fit.
    "service",
]


class Shape(Struct, kw_only=True, forbid_unknown_fields=True):
    """A query, a body or a part of one."""


class Operation(NamedTuple):
    method: str
    path: str
    capability: str
    kind: Kind
    function: Callable[..., Any]
    query: type[Shape] | None
    body: type[Shape] | None
    reply: Any
    max_body_bytes: int


OPERATIONS: list[Operation] = []


def operation(
    method: str,
    path: str,
    capability: str = "",
    *,
    kind: Kind | None = None,
    max_body_bytes: int = SMALL_BODY,
) -> Callable[[F], F]:
    """A path that does not start at the root is one of bd's."""

    def register(function: F) -> F:
        hints = get_type_hints(function)
        OPERATIONS.append(
            Operation(
                method,
                path if path.startswith("/") else BD + path,
                capability,
                kind or ("read" if method == "GET" else "write"),
                function,
                hints.get("query"),
                hints.get("body"),
                hints["return"],
                max_body_bytes,
            )
        )
        return function

    return register
