"""Replaces ids in a bead's text. The fold does it, so no event holds a copy of the text."""

import re
from collections.abc import Mapping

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


class Rewrites:
    """Makes the later of two concurrent rewrites of one id replace the earlier."""

    def __init__(self, saw: Saw) -> None:
        self._saw = saw
        self._given: dict[str, list[tuple[bytes, str]]] = {}

    def chained(self, fact: Fact) -> Fact:
        """Facts must come in the order in which they are applied."""
        if not is_rewrite(fact):
            return fact
        mentions = dict(fact.body.mentions)
        for old, new in fact.body.mentions:
            earlier = self._given.setdefault(old, [])
            mentions |= {id: new for event, id in earlier if not self._saw(fact.hash, event)}
            earlier.append((fact.hash, new))
        return replace(fact, body=replace(fact.body, mentions=tuple(mentions.items())))
