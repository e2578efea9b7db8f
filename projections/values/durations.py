"""Durations as Go, and so bd, spells them."""

import re

from beadlog.eventstore.errors import Refusal

_UNITS_NS = {
    "ns": 1,
    "us": 10**3,
    "µs": 10**3,
    "ms": 10**6,
    "s": 10**9,
    "m": 60 * 10**9,
    "h": 3600 * 10**9,
}
_PART = r"([0-9]{1,18}(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h)"


def parse_duration_ns(text: str, flag: str = "duration") -> int:
    """A duration such as `90s` or `1h30m`, in which `m` is minutes."""
    if text == "0" or re.fullmatch(f"(?:{_PART})+", text):
        total = sum(round(float(n) * _UNITS_NS[unit]) for n, unit in re.findall(_PART, text))
        if total < 1 << 63:
            return total
        raise Refusal(f"invalid {flag} {text[:80]!r}: too long", hint="the most is 292 years")
    raise Refusal(f"invalid {flag} {text[:80]!r}", hint="use a duration such as 90s or 1h30m")
