"""The bookbag's events. Stored forever: add fields with defaults, never rename or retype one.

What the acceptance rule needs is in these structs. All else is in the event's text, where it can
be erased: `fields` is a JSON object of the record's keys that the event sets.
"""

import typing
from sys import float_info
from typing import Literal

from msgspec import Meta

from beadlog.eventstore.event import Body
from beadlog.eventstore.projection import Vocabulary

PASS, FAIL = "PASS", "FAIL"
Judge = Literal["cto", "coo"]
JUDGES: tuple[Judge, Judge] = ("cto", "coo")
PRINCIPAL = "principal"
Finite = typing.Annotated[float, Meta(ge=-float_info.max, le=float_info.max)]
"""NaN differs from itself, so a state that held one would never equal its replay."""


class Entry(Body, frozen=True):
    """What every event says: whose record it is in, and whether it came from a file."""

    namespace: str
    bead: str
    fingerprint: bytes = b""
    """Of an imported event: the same on every clone that imports it, so that copies count once."""


class Submitted(Entry, frozen=True, kw_only=True):
    """A student's artifact, which starts a round. Text: `fields`."""

    TYPE = "bookbag.submitted"
    MUST_UNDERSTAND = True

    student: str
    uid: bytes = b""
    """Of the bead that the id meant to its writer, if any. Here it is only an opaque name."""
    stands_apart: bool = False
    """Its writer knew that the record under this id is another bead's."""
    commit: str = ""
    tree: str = ""
    base: str = ""
    """If the artifact is a diff: the git commit, its tree, and the commit that it starts from."""


class Judged(Entry, frozen=True, kw_only=True):
    """A judge's word on one submission. Text: `fields`."""

    TYPE = "bookbag.judged"
    MUST_UNDERSTAND = True

    submission: bytes
    judge: Judge
    verdict: Literal["PASS", "FAIL", ""]
    """Empty only in an import, for a verdict that was withdrawn or is misspelt."""
    score: Finite | None = None
    has_critical: bool = False


class Annotated(Entry, frozen=True, kw_only=True):
    """Further keys of a round's record. Text: `fields`."""

    TYPE = "bookbag.annotated"

    submission: bytes
    critical: tuple[str, ...] = ()
    """The lists of findings that it sets and that hold a CRITICAL one."""
    harmless: tuple[str, ...] = ()
    """Those that it sets and that hold none."""


class Decided(Entry, frozen=True, kw_only=True):
    """The principal's decision on one submission. Text: `reason`, or an import's `fields`."""

    TYPE = "bookbag.decided"
    MUST_UNDERSTAND = True

    submission: bytes
    verdicts: tuple[bytes, ...]
    """The verdicts that stood."""
    is_accepted: bool
    is_override: bool = False
    """Accepted by a person although the rule was not met."""


class Settled(Entry, frozen=True):
    """Someone has seen the record's conflicts, and keeps their outcome."""

    TYPE = "bookbag.settled"

    uid: bytes = b""


VOCABULARY = Vocabulary((Submitted, Judged, Annotated, Decided, Settled))
