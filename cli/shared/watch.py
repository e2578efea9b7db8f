"""`--watch`: print an answer again whenever it changes, until interrupted."""

import gc
import time
from collections.abc import Callable
from itertools import count
from typing import TypeVar

import click

from beadlog.cli.app import App
from beadlog.eventstore.errors import Refusal

T = TypeVar("T")

POLL_SECONDS = 0.5
# A deferral runs out without any event, so now and then the question is asked regardless.
_POLLS_PER_REFRESH = 60


def watch(app: App, fetch: Callable[[], T], show: Callable[[T], None]) -> None:
    if app.flags.get("from"):
        raise Refusal("cannot use --watch with --from", hint="a source is read once; ask again")
    gc.enable()
    heads: list[bytes] | None = None
    shown: list[T] = []
    try:
        for poll in count():
            latest = app.tracker.heads()
            if (latest != heads or poll % _POLLS_PER_REFRESH == 0) and shown != [answer := fetch()]:
                if app.output.is_terminal and not app.output.is_json:
                    click.clear()
                show(answer)
                app.output.note("Watching for changes; Ctrl+C ends it.")
                app.output.flush()
                shown = [answer]
            heads = latest
            time.sleep(POLL_SECONDS)
    except KeyboardInterrupt:
        return
