"""What is indexed of a bead, what a query means, and which passage answers it."""

import re
from collections.abc import Iterator, Sequence

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries.records import ordered_comments
from beadlog.projections.tracker.shapes import Match

FIELDS = ("title", "description", "design", "acceptance_criteria", "notes", "close_reason")
COLUMNS = (*FIELDS, "comments")
MARK_START, MARK_END, _NEXT_COMMENT = "\x02", "\x03", "\x1e"
_RESERVED = re.compile(f"[\0{MARK_START}{MARK_END}{_NEXT_COMMENT}]")
_MARKED = re.compile(f"{MARK_START}(.*?){MARK_END}", re.DOTALL)
_MOST_WORDS = 64
_PASSAGE_CHARACTERS, _LEAD_CHARACTERS = 200, 50


def texts_of(bead: Bead) -> list[str]:
    """One for each of `COLUMNS`."""
    comments = (_RESERVED.sub(" ", comment.text) for comment in ordered_comments(bead))
    fields = (_RESERVED.sub(" ", getattr(bead, name)) for name in FIELDS)
    return [*fields, _NEXT_COMMENT.join(comments)]


def as_query(text: str) -> str:
    """Every word is quoted, so that only a phrase in quotes and a last `*` mean anything."""
    plain = _RESERVED.sub(" ", text).encode(errors="replace").decode()
    parts = re.findall(r'["“][^"“”]*["”]\*?|[^\s"“”]+', plain)
    words = [part for part in parts if any(map(str.isalnum, part))]
    if not words:
        raise Refusal(f"{text[:80]!r} has no word to search for", hint="use letters or digits")
    if len(re.findall(r"[^\W_]+", plain)) > _MOST_WORDS:
        raise Refusal(f"a search takes at most {_MOST_WORDS} words", hint="keep the rarest ones")
    quoted = (
        '"{}"'.format(word.strip('"“”*')) + ("*" if word[-1] == "*" else "") for word in words
    )
    return " ".join(quoted)


def best_match(bead: Bead, marked: Sequence[str]) -> Match:
    """The passage with the most different words of the query. `marked` is as `texts_of` gave."""
    comments = zip(ordered_comments(bead), marked[-1].split(_NEXT_COMMENT), strict=False)
    places: list[tuple[Match, str]] = [
        *((Match(field=name, text=""), text) for name, text in zip(FIELDS, marked, strict=False)),
        *((Match(field="comment", comment_id=c.id, text=""), text) for c, text in comments),
    ]
    passages = ((place, passage) for place, text in places for passage in _passages(text))
    place, passage = max(passages, key=lambda pair: _words_in(pair[1]), default=places[0])
    place["text"] = _RESERVED.sub("", passage)
    return place


def _passages(marked: str) -> Iterator[str]:
    """One for each word that was found, from a little before it."""
    text = " ".join(marked.split()) if MARK_START in marked else ""
    for found in _MARKED.finditer(text):
        start = found.start() - _LEAD_CHARACTERS
        if start <= 0 or len(text) <= _PASSAGE_CHARACTERS:
            start = 0
        else:
            start = text.find(" ", start, found.start()) + 1 or start
        end = start + _PASSAGE_CHARACTERS
        if end < len(text):
            end = max(text.rfind(" ", start, end), found.end())
        yield ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


def _words_in(passage: str) -> int:
    return len({word.casefold() for word in _MARKED.findall(passage)})
