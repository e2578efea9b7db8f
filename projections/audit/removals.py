"""How much of a history was taken out of sight."""

from collections import Counter

from msgspec import Struct

from beadlog.eventstore.event import Redacted
from beadlog.projections.tracker import events


class Removed(Struct):
    """Counts of events. Only a redaction takes text out of the log itself."""

    deletions: int = 0
    comment_edits: int = 0
    comment_deletions: int = 0
    redactions: int = 0


def removed_by(counts: Counter[str]) -> Removed:
    """From the number of events of each type."""
    return Removed(
        deletions=counts[events.Deleted.TYPE],
        comment_edits=counts[events.CommentEdited.TYPE],
        comment_deletions=counts[events.CommentDeleted.TYPE],
        redactions=counts[Redacted.TYPE],
    )
