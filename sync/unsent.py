"""Which of a clone's transactions a mailbox lacks."""

from collections.abc import Iterable, Iterator, Sequence

from beadlog.eventstore.event import Event, Redacted
from beadlog.eventstore.redactions import Redactions, text_key
from beadlog.eventstore.shelf import Shelf, joined
from beadlog.eventstore.stream import Head, Stream, rewound
from beadlog.projections.project.bookmarks import Bookmark


def find_unsent(
    logs: Stream, head: Head, mark: Bookmark, seen: Iterable[Event], shelf: Shelf
) -> Sequence[Event]:
    """Their events, given what was just `seen` there. Moves the bookmark up to the head."""
    holdings = _Holdings(mark.also_there, seen)
    sent = list(mark.sent or rewound(head))
    unsent, also_there = [], set[bytes]()
    for log, start, end in zip(logs.logs, tuple(sent), head, strict=True):
        # A log is read twice, since a transaction may be too large to hold while it is judged.
        if start == end or not holdings:
            unsent.append(shelf.keep(log.read(start, end)))
        elif all(verdicts := bytes(holdings.has_each(log.read(start, end)))):
            sent[log.index] = end
        else:
            unsent.append(shelf.keep(_lacking(log.read(start, end), verdicts, also_there)))
    mark.held, mark.sent, mark.also_there = head, (sent[0], sent[1]), also_there
    return joined(unsent)


class _Holdings:
    def __init__(self, known: set[bytes], seen: Iterable[Event]) -> None:
        self._there = set(known)
        erased: dict[bytes, bytes] = {}
        redactions = []
        for event in seen:
            if event.header.type == Redacted.TYPE:
                redactions.append(event)
            if event.is_erased:
                erased[text_key(event)] = event.hash
            else:
                self._there.add(event.hash)
        self._there.update(erased[key] for key in Redactions(redactions).keys & erased.keys())
        self._erased = set(erased.values())
        """With no redaction there to allow it, such a copy counts only if ours is no better."""

    def __bool__(self) -> bool:
        return bool(self._there or self._erased)

    def has_each(self, events: Iterable[Event]) -> Iterator[bool]:
        """For each transaction of a log, whether all of it is there."""
        is_there = True
        for event in events:
            is_there &= event.hash in self._there or (
                event.hash in self._erased and event.is_erased
            )
            if event.header.ends_transaction:
                yield is_there
                is_there = True


def _lacking(events: Iterable[Event], verdicts: bytes, others: set[bytes]) -> Iterator[Event]:
    number = 0
    for event in events:
        if verdicts[number]:
            others.add(event.hash)
        else:
            yield event
        number += event.header.ends_transaction
