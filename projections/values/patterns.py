"""Users' regular expressions, with bounds on time and size."""

import re
from collections.abc import Callable

import regex

from beadlog.eventstore.errors import Refusal

TIMEOUT_S = 1.0
MAX_SIZE = 10_000
"""With each counted repeat written out, as the engine does."""

_TOKEN = re.compile(
    r"\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*+\]|\{\s*([0-9][0-9 ]*)(?:,[0-9 ]*)?\}|.", re.DOTALL
)


def compiled(pattern: str) -> regex.Pattern[str]:
    """In Go's dialect, as formulas have it. Raises `ValueError` if this is no pattern."""
    tokens = _tokens(pattern)
    # In Go, `$` does not match before a last newline, and `\d` and `\w` are ASCII.
    ends = (r"\z",) if re.search(r"\(\?[a-zA-Z]*m", pattern) else (r"\z", "$")
    text = "".join(r"\Z" if token[0] in ends else token[0] for token in tokens)
    try:
        return regex.compile(text, 0 if r"\p" in pattern.lower() else regex.ASCII)
    except (regex.error, RecursionError) as error:
        raise ValueError(str(error)) from None


def mismatch(pattern: str, value: str) -> str:
    """How a value fails the pattern, which may match anywhere in it. Empty if it does not."""
    try:
        found = compiled(pattern).search(value, timeout=TIMEOUT_S)
    except (TimeoutError, MemoryError):
        return f'could not be checked against pattern "{pattern}" within {TIMEOUT_S:g} s'
    return "" if found else f'does not match pattern "{pattern}"'


def searcher(pattern: str, what: str) -> Callable[[str], bool]:
    """Tells whether a text has a match. The pattern is in Python's dialect."""
    try:
        _tokens(pattern)
        search = regex.compile(pattern).search
    except (ValueError, regex.error, RecursionError, OverflowError) as error:
        raise Refusal(f"invalid {what}: {error}", hint="check its syntax") from None

    def is_found(text: str) -> bool:
        try:
            return search(text, timeout=TIMEOUT_S) is not None
        except (TimeoutError, MemoryError):
            message = f"the {what} takes over {TIMEOUT_S:g} s on {text[:40]!r}"
            raise Refusal(message, hint="avoid a repeat within a repeat") from None

    return is_found


def _tokens(pattern: str) -> list[re.Match[str]]:
    tokens = list(_TOKEN.finditer(pattern)) if len(pattern) <= MAX_SIZE else None
    if tokens is None or _size(tokens) > MAX_SIZE:
        raise ValueError(f"it is over the limit of {MAX_SIZE} parts, counting repeats")
    return tokens


def _size(tokens: list[re.Match[str]]) -> int:
    groups, last = [0], 0
    for token in tokens:
        if token[0] == "(":
            groups.append(0)
        elif token[1]:
            times = max(int(token[1].replace(" ", "")[:9]), 1)
            groups[-1] += last * (times - 1)
            last *= times
        else:
            last = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
    return sum(groups)
