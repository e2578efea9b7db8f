"""The short cuts through one bead's long, concurrent history give what a whole merge gives."""

import json
import os
import random
from contextlib import suppress

import pytest

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.salvage import salvage
from beadlog.projections.audit import bead_changes
from beadlog.projections.audit import journal as journals
from beadlog.projections.tracker.dimensions import set_state
from beadlog.projections.values.times import format_time
from beadlog.sync.files.bd_import import import_file
from tests.eventstore.test_salvage import hurt
from tests.projections.audit import plainly
from tests.projections.world import World, exchange, send

SEEDS = int(os.environ.get("HISTORY_SEEDS", "6"))
RARE_SEEDS = (112, 178, 195)
"""In these, a claim, a state and an imported change each depend on an edit that was overwritten."""
BUSY, OTHERS = "t-busy", ("t-one", "t-two")


def bring_in(world, clone, word):
    times = {"created_at": "2025-01-01T00:00:00Z", "updated_at": format_time(world.now + 10**6)}
    fields = {"title": word, "notes": word, "labels": [word], "metadata": {word: 0}}
    (path := world.root / "in.jsonl").write_text(json.dumps({"id": BUSY, **fields, **times}))
    import_file(clone, path)


def edits(world, clone, dice):
    tracker, word, other = clone.tracker, dice.choice(["red", "green", "blue"]), dice.choice(OTHERS)
    return [
        lambda: tracker.note(BUSY, f"{word} {world.now}"),
        lambda: tracker.update(BUSY, title=word, priority=dice.randrange(4)),
        lambda: tracker.update(BUSY, title=f"After {other}" if word == "red" else word),
        lambda: tracker.update(BUSY, notes=dice.choice([word, ""])),
        lambda: tracker.update(BUSY, assignee=word),
        lambda: tracker.update(BUSY, parent=dice.choice([other, ""])),
        lambda: tracker.update(BUSY, metadata=dice.choice([{word: world.now}] * 5 + [[1], None])),
        lambda: tracker.update(BUSY, unset_metadata=[word]),
        lambda: tracker.label(BUSY, [word]),
        lambda: tracker.label(BUSY, remove=[word]),
        lambda: tracker.label(BUSY, [f"mode:{word}"]),
        lambda: set_state(tracker, BUSY, "mode", word),
        lambda: tracker.link(BUSY, other, dice.choice(["blocks", "related"])),
        lambda: tracker.unlink(BUSY, other),
        lambda: tracker.comment(BUSY, word),
        lambda: tracker.claim(BUSY),
        lambda: tracker.close(BUSY, force=True),
        lambda: tracker.reopen(BUSY),
        lambda: tracker.defer(BUSY),
        lambda: dice.random() < 0.2 and bring_in(world, clone, word),
    ]


@pytest.fixture(scope="module", params=sorted({*range(SEEDS), *RARE_SEEDS}))
def clone(request, tmp_path_factory):
    world, dice = (
        World(tmp_path_factory.mktemp("world"), request.param),
        random.Random(request.param),
    )
    ana, *_ = clones = [world.open(name) for name in ("ana", "ben", "cat")]
    for id in OTHERS:
        ana.tracker.create("Other", id=id)
    bring_in(world, ana, "first") if request.param % 3 else ana.tracker.create("Busy", id=BUSY)
    exchange(*clones)
    # With only a few kinds in a history, they often meet.
    kinds = [0, *dice.sample(range(len(edits(world, ana, dice))), dice.choice([3, 6, 12]))]
    for _ in range(60):
        if dice.random() < 0.15:
            send(*dice.sample(clones, 2))
        with suppress(Refusal):
            edits(world, dice.choice(clones), dice)[dice.choice(kinds)]()
    exchange(*clones)
    for _ in range(15):  # These see all, and go on from whatever the short cuts left.
        with suppress(Refusal):
            dice.choice(edits(world, ana, dice))()
    return ana


@pytest.mark.parametrize("rows_a_page", [5, 1000])
def test_the_journal_shows_the_merge_of_what_had_arrived(clone, monkeypatch, rows_a_page):
    monkeypatch.setattr(journals, "ROWS_A_PAGE", rows_a_page)

    assert list(journals.journal(clone)) == plainly.journal_of(plainly.logged(clone, "tracker"))


def test_each_change_is_that_between_two_merges(clone):
    def check(board):
        bead = board.find(BUSY)
        versions = plainly.versions_of(board.view, bead.uid)
        slots = [{}, *(bead_changes.slots_of(board, each) for each in versions)]
        found = [step.changed for step in bead_changes.changes_of(board, bead)]
        assert found == list(map(bead_changes.differences, slots, slots[1:]))

    clone.tracker.read(check)


@pytest.mark.parametrize("rows_a_page", [1, 1000])
def test_a_note_that_was_lost_shows_once_from_when_it_came_back(tmp_path, monkeypatch, rows_a_page):
    monkeypatch.setattr(journals, "ROWS_A_PAGE", rows_a_page)
    ana, ben = map(World(tmp_path).open, ("ana", "ben"))
    ben.tracker.create("Busy", id=BUSY)
    for line in "1234":
        ben.tracker.note(BUSY, line)
    for event in send(ben, ana)[-4::2]:
        hurt(ana.tracker_store, event, "tracker")
    salvage(ana.tracker_store, "tracker", "ana", is_synced=True)
    ben.tracker.note(BUSY, "5")
    send(ben, ana)

    notes = ["".join(row["issue"].get("notes", "").split()) for row in journals.journal(ana)]

    assert notes == ["", "2", "24", "124", "1234", "12345"]
