"""The ends of a loop's range: numbers, `+ - * / ^` and brackets. Floats keep every sum quick."""

import math
import re

MAX_CHARACTERS = 200
_LARGEST = 10**15


def evaluate(text: str) -> int:
    """The whole part of the value. Raises `ValueError` with the reason if there is none."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"it is over {MAX_CHARACTERS} characters")
    tokens = ["", *reversed(re.findall(r"[0-9]+(?:\.[0-9]+)?|\S", text))]
    try:
        value = _sum(tokens)
    except ZeroDivisionError:
        raise ValueError("division by zero") from None
    except OverflowError:
        value = math.inf
    if tokens[-1]:
        raise ValueError(f'unexpected "{tokens[-1]}"')
    if not abs(value) < _LARGEST:
        raise ValueError("the number is too large")
    return int(value)


def _sum(tokens: list[str]) -> float:
    value = _product(tokens)
    while tokens[-1] in ("+", "-"):
        value = value + _product(tokens) if tokens.pop() == "+" else value - _product(tokens)
    return value


def _product(tokens: list[str]) -> float:
    value = _power(tokens)
    while tokens[-1] in ("*", "/"):
        value = value * _power(tokens) if tokens.pop() == "*" else value / _power(tokens)
    return value


def _power(tokens: list[str]) -> float:
    if tokens[-1] in ("+", "-"):
        return _power(tokens) if tokens.pop() == "+" else -_power(tokens)
    base = _atom(tokens)
    if tokens[-1] != "^":
        return base
    tokens.pop()
    try:
        return math.pow(base, _power(tokens))
    except OverflowError:
        raise ValueError("the number is too large") from None


def _atom(tokens: list[str]) -> float:
    token = tokens[-1]
    if token == "(":
        tokens.pop()
        value = _sum(tokens)
        if tokens[-1] != ")":
            raise ValueError('a ")" is missing')
    elif token.isascii() and token[:1].isdigit():
        value = float(token)
    else:
        raise ValueError(f'unexpected "{token}"' if token else "a number is missing")
    tokens.pop()
    return value
