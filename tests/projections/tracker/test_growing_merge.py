"""A merge that grows by one fact at a time equals a whole merge, and costs no more as it grows.

`HISTORY_SEEDS=3000` tries more histories, and `EVERY_PAIR=1` each kind of edit against each other.
"""

import os
from itertools import combinations_with_replacement

import pytest

from beadlog.eventstore.causality import Ancestry, ancestry, fold_order
from beadlog.projections.tracker.fold.growing.merge import GrowingMerge
from beadlog.projections.tracker.fold.merge import merge_bead
from tests.cli.growth import counted
from tests.projections.audit.plainly import as_shown
from tests.projections.tracker.bare_facts import COMMON, KINDS, STEP_US, UID, Writers, in_turn

SEEDS = int(os.environ.get("HISTORY_SEEDS", "40"))
PAIRS = (
    *(("claim", "claim"), ("claim", "close"), ("status", "status"), ("plain_state", "state")),
    *(("note", "note"), ("notes", "import_new"), ("claim", "import_old"), ("key", "metadata")),
    *(("import_new", "import_new"), ("move", "link")),
)
SHOWING_EVERY_LINE = {("note", "notes"), ("import_new", "note"), ("import_old", "note")}
"""Each of one side's versions is built from the other side's notes, as it has to print them."""
EVERY_PAIR = sorted({*combinations_with_replacement(COMMON, 2)} - SHOWING_EVERY_LINE)


def random_history(seed):
    writers = Writers(seed)
    dice = writers.dice
    writers.skew["b"] = dice.choice([0, 0, 7, -30]) * STEP_US
    writers.write("a", "create")
    for name in "bc":
        writers.send("a", name)
    kinds, chance = dice.sample(KINDS, dice.choice([2, 3, 5, 9])), dice.choice([0, 0.05, 0.3])
    for _ in range(dice.choice([10, 20, 90])):
        if dice.random() < chance:
            writers.send(*dice.sample("abc", 2))
        writers.write(dice.choice("abc"), dice.choice(kinds))
    for name in "bc":
        writers.send(name, "a")
    for _ in range(dice.choice([5, 25])):
        writers.write("a", dice.choice(kinds))
    return list(writers.known["a"].values())


def versions(facts):
    merge = GrowingMerge(UID, (known := Ancestry()).saw, is_local=False)
    for fact, saw_all in in_turn(facts, known):
        merge.add(fact, saw_all=saw_all)
        yield merge.draft().finish()


def whole(facts):
    facts = sorted(facts, key=fold_order)
    return merge_bead(UID, facts, ancestry(facts), is_local=False)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_each_version_is_the_whole_merge_in_any_order_of_arrival(seed):
    arrived = random_history(seed)
    for facts in (arrived, sorted(arrived, key=fold_order)):
        for count, version in enumerate(versions(facts), 1):
            assert as_shown(version) == as_shown(whole(facts[:count]))


@pytest.mark.parametrize("kinds", EVERY_PAIR if "EVERY_PAIR" in os.environ else PAIRS)
def test_work_grows_about_as_the_concurrent_facts_do(kinds):
    def calls(size):
        writers = Writers(0, "ab")
        writers.write("a", "create")
        writers.send("a", "b")
        for _ in range(size):
            for name, kind in zip("ab", kinds, strict=True):
                writers.write(name, kind)
        writers.send("a", "b")
        writers.send("b", "a")
        here, there = (list(known.values()) for known in writers.known.values())
        orders = (here, there, sorted(here, key=fold_order))
        growing = (counted(lambda facts=facts: list(versions(facts))) for facts in orders)
        return [*growing, counted(lambda: whole(here))]

    # The square would give 16. A path through the tree of status changes grows a little.
    ratios = [round(many / few, 1) for few, many in zip(calls(60), calls(240), strict=True)]
    assert max(ratios) < 6, ratios


@pytest.mark.parametrize("at_once", [1, 12])
def test_clones_that_come_and_go_do_not_make_the_later_ones_dearer(at_once):
    def calls(rounds):
        names = [f"agent {number}" for number in range(rounds * at_once)]
        writers = Writers(0, ["hub", *names])
        writers.write("hub", "create")
        for start in range(0, len(names), at_once):
            for name in names[start : start + at_once]:
                writers.send("hub", name)
                for kind in ("import_new", "notes", "note", "plain_state", "state"):
                    writers.write(name, kind)
            writers.write("hub", "label")
            for name in names[start : start + at_once]:
                writers.send(name, "hub")
        facts = list(writers.known["hub"].values())
        return counted(lambda: list(versions(facts))), counted(lambda: whole(facts))

    for few, many in zip(calls(48 // at_once), calls(144 // at_once), strict=True):
        assert many < 4 * few


def test_short_lived_clones_that_follow_one_that_never_pulls_stay_cheap():
    def calls(size):
        writers = Writers(0, ["main", "hub", *map(str, range(size))])
        writers.write("main", "create")
        for name in writers.names[2:]:
            writers.write("main", "title")
            for source in ("main", "hub"):
                writers.send(source, name)
            writers.write(name, "import_new")
            writers.send(name, "hub")
        return counted(lambda: whole(writers.known["hub"].values()))

    assert calls(120) < 3.5 * calls(40)
