"""Replaces ids in a bead's text. The fold does it, so no event holds a copy of the text."""

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from beadlog.eventstore.projection import Fact, Saw
from beadlog.projections.tracker import events

_WORD = re.compile(r"(?<![\w-])(?<!\[deleted:)\w++(?:[-.]\w++)++")


def mentioned(text: str) -> list[str]:
    """Whole words only: `bd-1` is not in `bd-12` or `bd-1.2`."""
    return _WORD.findall(text)


def replaced(text: str, new_ids: Mapping[str, str]) -> str:
    return _WORD.sub(lambda word: new_ids.get(word[0], word[0]), text)


def is_rewrite(fact: Fact) -> bool:
    return type(fact.body) is events.Updated and bool(fact.body.mentions)


def chained(facts: Sequence[Fact], saw: Saw) -> Iterator[Fact]:
    """The facts, such that the later of two concurrent rewrites of one id replaces the earlier."""
    given: dict[str, list[tuple[bytes, str]]] = {}
    for fact in facts:
        if is_rewrite(fact):
            mentions = dict(fact.body.mentions)
            for old, new in fact.body.mentions:
                earlier = given.setdefault(old, [])
                mentions |= {id: new for event, id in earlier if not saw(fact.hash, event)}
                earlier.append((fact.hash, new))
            fact = replace(fact, body=replace(fact.body, mentions=tuple(mentions.items())))
        yield fact
