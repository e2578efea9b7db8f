"""Claims that somebody else ended or outranked, and what their loser is told."""

from collections.abc import Iterator
from itertools import islice

from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.fold.indexes import loser_key
from beadlog.projections.tracker.fold.model import OUTRANKED, Bead, Loss
from beadlog.projections.tracker.vocabulary import MERGE_SLOT_LABEL
from beadlog.projections.values.times import SECOND_US

_NEWS_US = 7 * 86_400 * SECOND_US
MOST_LOSSES_READ = 10


def recent_losses(board: Board, actor: str) -> Iterator[tuple[Bead, Loss]]:
    """The newest first: those of the last week, and those where both claims still stand."""
    for key in islice(board.state.indexes.losers.keys(loser_key(actor)), MOST_LOSSES_READ):
        uid = key[-UID_BYTES:]
        bead = board.get(uid) or board.state.record(uid)
        loss = bead.loss_of(actor) if bead else None
        if bead is None or loss is None:
            continue
        # The merge slot is often taken and given back on its holder's behalf.
        is_news = loss.time > board.now - _NEWS_US and MERGE_SLOT_LABEL not in bead.labels
        if is_news or loss.how == OUTRANKED:
            yield bead, loss
