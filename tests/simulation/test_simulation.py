"""Seeded histories pass, and the same histories catch bugs that are planted in the product."""

import ast
from collections import Counter
from pathlib import Path

import pytest

from beadlog.eventstore.checkpoint import Checkpoint
from beadlog.projections.bead_names import BeadNames
from beadlog.projections.bookbag import fold as bookbag_fold
from beadlog.projections.tracker.fold import apply
from beadlog.projections.tracker.queries import crossings
from beadlog.sync import exchange
from tests.harness import sized
from tests.simulation import acts, bookbag_model, matchers, model
from tests.simulation.history import HistoryFailed, simulate

HISTORIES = 200
AT_A_TIME = 50


@pytest.mark.parametrize("first_seed", range(0, sized(HISTORIES, 1), AT_A_TIME))
def test_clones_converge_lose_nothing_and_agree_with_the_model(first_seed):
    counts = sum(
        (simulate(seed).counts for seed in range(first_seed, first_seed + AT_A_TIME)), Counter()
    )
    for rare in ("power cut", "copy", "partition", "sync broken", "sync raced", "emptied"):
        assert counts[rare], f"these histories had no {rare}"
    assert counts["checkpoint against a replay"] > 2 * AT_A_TIME
    assert counts["signed and unsigned events"] > AT_A_TIME / 2


def test_a_seed_gives_the_same_history_down_to_each_hash():
    first, again, other = simulate(7), simulate(7), simulate(8)
    assert (first.story, list(first.acts)) == (again.story, list(again.acts))
    assert first.story != other.story


def test_the_model_shares_no_code_with_the_product():
    parts = (acts, matchers, model, bookbag_model)
    nodes = [
        node for part in parts for node in ast.walk(ast.parse(Path(part.__file__).read_text()))
    ]
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    outside = [
        node
        for node in imports
        if getattr(node, "module", "") not in (acts.__name__, matchers.__name__)
    ]
    assert [ast.unparse(node) for node in outside] == ["from dataclasses import dataclass"]


def end_claims_that_were_never_seen(monkeypatch):
    monkeypatch.setattr(apply, "_end_claims", lambda bead, *seen: setattr(bead, "claims", ()))


def count_a_lost_race_as_delivered(monkeypatch):
    def send(mailbox, sides, *, may_spill):
        parcels = {stream: parcel for stream, side in sides.items() if (parcel := side.parcel())}
        cursors = mailbox.append(parcels)
        for stream, parcel in parcels.items():
            sides[stream].delivered(cursors.get(stream, parcel.cursor))
        return {}

    monkeypatch.setattr(exchange, "_send", send)


def keep_deleted_rows_in_the_checkpoint(monkeypatch):
    write = Checkpoint.write

    def without_deletions(self, table, rows, deleted, **options):
        write(self, table, rows, (), **options)

    monkeypatch.setattr(Checkpoint, "write", without_deletions)


def let_the_later_judgment_win(monkeypatch):
    monkeypatch.setattr(bookbag_fold._Folding, "_knew", lambda self, earlier: True)


def take_all_changes_for_informed(monkeypatch):
    monkeypatch.setattr(crossings, "seen_among", lambda hashes, find: lambda later, earlier: True)


def judge_by_the_id_alone(monkeypatch):
    monkeypatch.setattr(BeadNames, "find", lambda self, reference, in_full: None)


@pytest.mark.parametrize(
    ("plant", "symptom"),
    [
        (end_claims_that_were_never_seen, "but the model says"),
        (count_a_lost_race_as_delivered, "missed what was pushed|never got|rests on event"),
        (keep_deleted_rows_in_the_checkpoint, "differs from a replay|but the model says"),
        (let_the_later_judgment_win, "but the model says"),
        (take_all_changes_for_informed, "lists_crossings"),
        (judge_by_the_id_alone, "as the work on"),
    ],
)
def test_a_planted_bug_is_caught_and_its_seed_replays_it(monkeypatch, plant, symptom):
    plant(monkeypatch)
    with pytest.raises(HistoryFailed, match=symptom) as caught:
        for seed in range(HISTORIES):
            simulate(seed)
    assert f"--first-seed {seed} " in str(caught.value)
    with pytest.raises(HistoryFailed) as again:
        simulate(seed)
    assert str(again.value).split("failed:")[0] == str(caught.value).split("failed:")[0]
    print(f"caught at seed {seed}")
