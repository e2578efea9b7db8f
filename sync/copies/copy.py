"""Makes a folder hold a source's events and no others, each admitted as a sync would admit it."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct, json

from beadlog.eventstore.disk import read_file
from beadlog.eventstore.errors import NewerFormat, Refusal
from beadlog.eventstore.event import Event, digest
from beadlog.eventstore.release import VERSION
from beadlog.eventstore.shelf import Shelf, joined
from beadlog.eventstore.verify import Problem
from beadlog.projections.project import layout
from beadlog.projections.stores import Stores
from beadlog.projections.streams import SYNCED_STREAMS
from beadlog.sync.batch import BadBatch
from beadlog.sync.copies.origins import Origin, files_state
from beadlog.sync.intake import take_in

_NOTE = "source.json"


class Note(Struct):
    """What a copy was made from. One that was cut short has only the tips of the one before."""

    source_state: str = ""
    own_state: str = ""
    tips: list[str] = []
    problems: list[Problem] = []


def fill(copy: Stores, origin: Origin, *, anew: bool = False) -> list[Problem]:
    """Returns what had to be left out. The source is always asked, so no answer is stale."""
    path = os.path.join(copy.beads_dir, _NOTE)
    log = os.path.join(copy.beads_dir, layout.LOG)
    before = Note()
    with suppress(ValueError):
        before = json.decode(read_file(path) or b"{}", type=Note)
    # Before the batches are read, so that one which arrives meanwhile is not taken as copied.
    state = _short(VERSION, *(place.state() for place in origin.places))
    if not anew and (state, _short(files_state(log))) == (before.source_state, before.own_state):
        return before.problems
    with suppress(FileNotFoundError):
        shutil.rmtree(copy.beads_dir)
    os.makedirs(log)
    copy.surroundings.disk.replace(path, json.encode(Note(tips=before.tips)))
    events, problems = _adopt(copy, origin)
    tips = {event.hash for event in events}
    if set(before.tips).difference(map(bytes.hex, tips)):
        copy.surroundings.warn(
            f"{origin.label} lacks events that it had when it was last read: "
            "it was rolled back, rewritten or replaced"
        )
    if not (events or problems):
        raise Refusal(
            f"{origin.label} holds no events",
            hint="name a bundle, or a git repository or a server that beadlog has written to",
        )
    tips.difference_update(cause for event in events for cause in event.causes)
    note = Note(state, _short(files_state(log)), sorted(map(bytes.hex, tips)), problems)
    copy.surroundings.disk.replace(path, json.encode(note))
    return problems


def _adopt(copy: Stores, origin: Origin) -> tuple[Sequence[Event], list[Problem]]:
    batches: dict[str, dict[str, Sequence[Event]]] = {stream: {} for stream in SYNCED_STREAMS}
    faults: dict[str, dict[str, str]] = {stream: {} for stream in SYNCED_STREAMS}
    shelf = Shelf(copy.beads_dir)
    for place in origin.places:
        for stream, name, read in place.batches():
            try:
                batches[stream][name] = shelf.keep(read())
            except (BadBatch, NewerFormat) as failure:
                faults[stream][name] = failure.message
    adopted = []
    for stream in SYNCED_STREAMS:
        store = copy.store_of(stream)
        # A project's guards would change the git repository that the cache may lie in.
        store.before_write, store.after_write = lambda: None, lambda events: None
        intake = take_in(store, stream, batches[stream])
        adopted.append(intake.adopted)
        faults[stream] |= intake.refused | intake.waiting
    return joined(adopted), [
        Problem(stream, f"batch {name[:40]}: {why}", origin.label)
        for stream, found in faults.items()
        for name, why in found.items()
    ]


def _short(*states: str) -> str:
    return digest(os.fsencode("\0".join(states))).hex()
