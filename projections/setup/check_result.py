"""What one of `bd doctor`'s checks has to say."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

_NAMED = 5


class CheckResult(NamedTuple):
    status: Literal["ok", "warning", "error"]
    message: str
    fix: str = ""
    """What a person can do about it."""
    repair: Callable[[], object] | None = None
    """What `--fix` does. It may give a list of sentences on the outcome."""


def fine(message: str) -> CheckResult:
    return CheckResult("ok", message)


def some_of(names: Sequence[str], separator: str = ", ") -> str:
    more = f", and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return separator.join(names[:_NAMED]) + more
