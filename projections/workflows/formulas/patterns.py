"""A variable's `pattern`: a regular expression in Go's dialect, with bounds on time and size."""

import re

import regex

TIMEOUT_S = 1.0
MAX_SIZE = 10_000
"""With each counted repeat written out, as the engine does."""

_TOKEN = re.compile(
    r"\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*+\]|\{\s*([0-9][0-9 ]*)(?:,[0-9 ]*)?\}|.", re.DOTALL
)


def compiled(pattern: str) -> regex.Pattern[str]:
    """Raises `ValueError` with the reason if this is no pattern."""
    tokens = list(_TOKEN.finditer(pattern)) if len(pattern) <= MAX_SIZE else None
    if tokens is None or _size(tokens) > MAX_SIZE:
        raise ValueError(f"it is over the limit of {MAX_SIZE} parts, counting repeats")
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
