"""Waiting for work, with no lock held."""

from collections.abc import Callable
from datetime import timedelta
from time import monotonic, sleep
from typing import TypeVar

from beadlog.eventstore.errors import Refusal
from beadlog.projections.access import PastAccess
from beadlog.projections.tracker.session import Sessions

T = TypeVar("T")

POLL_S = 0.1
# A deferral runs out, and a remote gets new work, without any event in this clone.
RETRY_S = 2.0


def wait_for_work(tracker: Sessions, attempt: Callable[[], T], wait: timedelta) -> T:
    """The first answer that is not empty, or the last one when the time is up."""
    if isinstance(tracker.access, PastAccess):
        raise Refusal("cannot wait for work in the past", hint="leave out --at or --wait")
    if tracker.is_writing:
        raise Refusal("cannot wait for work within a batch", hint="wait before the batch")
    deadline = monotonic() + wait.total_seconds()
    while True:
        heads = tracker.heads()
        if (found := attempt()) or monotonic() >= deadline:
            return found
        retry_at = min(monotonic() + RETRY_S, deadline)
        while (left := retry_at - monotonic()) > 0 and tracker.heads() == heads:
            sleep(min(POLL_S, left))
