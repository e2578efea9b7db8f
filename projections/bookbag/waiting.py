"""Waits for judges or for a decision."""

from collections.abc import Callable
from time import monotonic, sleep

from beadlog.eventstore.errors import Failure
from beadlog.projections.bookbag.events import JUDGES
from beadlog.projections.bookbag.model import PENDING, Round
from beadlog.projections.bookbag.names import Key
from beadlog.projections.bookbag.records import Record

SYNC_INTERVAL_S = 2.0
_LONGEST_SLEEP_S = 3600


def awaited(round: Round, *, for_decision: bool) -> str:
    """How a round stands, if there is still something to wait for."""
    if round.outcome != PENDING or (not for_decision and all(map(round.word, JUDGES))):
        return ""
    words = (f"{judge}_verdict is {round.word(judge) or 'missing'}" for judge in JUDGES)
    return ", ".join(words) + ", and it is not decided"


def wait_for(
    key: Key,
    look: Callable[[], Record | str],
    timeout_s: float,
    interval_s: float,
    sync: Callable[[], object] | None,
) -> Record:
    """`look` gives the record, or else how it stands. Only the first sync has to succeed."""
    deadline = monotonic() + timeout_s
    hint = "allow more with --timeout"
    advice = "" if sync else "; --sync fetches other clones' verdicts"
    if sync:
        sync()
    synced_at = monotonic()
    while isinstance(found := look(), str):
        if (left := deadline - monotonic()) <= 0:
            message = f"timed out after {timeout_s:g}s waiting for {key}: {found}"
            raise Failure(message, hint=hint + advice, code="timeout")
        sleep(min(interval_s, left, _LONGEST_SLEEP_S))
        if sync and monotonic() >= min(synced_at + SYNC_INTERVAL_S, deadline):
            advice, synced_at = _try(sync), monotonic()
    return found


def _try(sync: Callable[[], object]) -> str:
    try:
        sync()
    except Failure as failure:
        return f"; the last sync failed: {failure.message}"
    return ""
