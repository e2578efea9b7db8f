"""Whether an event is redacted."""

from collections.abc import Iterable, Iterator

from beadlog.eventstore.event import Event, erased, redaction_target


def text_key(event: Event) -> bytes:
    """What a redaction must name to reach this event: its hash, within its own subject."""
    return event.hash + event.header.subject


class Redactions:
    """The redactions among some events, which say whether an event is redacted."""

    def __init__(self, events: Iterable[Event]) -> None:
        self.keys = {target + e.header.subject for e in events if (target := redaction_target(e))}
        """The `text_key` of each redacted event."""

    def __bool__(self) -> bool:
        return bool(self.keys)

    def __contains__(self, event: Event) -> bool:
        return text_key(event) in self.keys

    def is_blank(self, event: Event) -> bool:
        """Whether its text is erased with none of these redactions to allow it."""
        return event.is_erased and event not in self

    def is_leaked_in(self, events: Iterable[Event]) -> bool:
        """Whether one of these is redacted, and still has some of its text."""
        return any(event in self and any(event.parts.text) for event in events)

    def applied_to(self, events: Iterable[Event]) -> Iterator[Event]:
        return (erased(e) if e in self else e for e in events) if self else iter(events)


def without_redacted_text(events: Iterable[Event]) -> list[Event]:
    """A redaction reaches back over all of history, even before its bytes are overwritten."""
    given = list(events)
    return list(Redactions(given).applied_to(given))
