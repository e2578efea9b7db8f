"""How much of a history was taken out of sight."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from beadlog.eventstore.event import Event, Redacted
from beadlog.projections.tracker import events


class Removed(Struct):
    """Counts of events. Only a redaction takes text out of the log itself."""

    deletions: int = 0
    comment_edits: int = 0
    comment_deletions: int = 0
    redactions: int = 0


def removed_by(logged: Iterable[Event]) -> Removed:
    counts = Counter(event.header.type for event in logged)
    return Removed(
        deletions=counts[events.Deleted.TYPE],
        comment_edits=counts[events.CommentEdited.TYPE],
        comment_deletions=counts[events.CommentDeleted.TYPE],
        redactions=counts[Redacted.TYPE],
    )
