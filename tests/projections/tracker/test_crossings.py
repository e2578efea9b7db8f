"""Commands of several events, or about several issues, when another clone acts at the same time."""

import pytest

from beadlog.eventstore.event import Change
from beadlog.projections.audit.redaction import redact
from beadlog.projections.conflicts import Conflicts
from beadlog.projections.init import settle_in
from beadlog.projections.tracker import dimensions, duplicates, events, renaming
from beadlog.sync.exchange import exchange
from beadlog.sync.news import news_of
from tests.projections.world import World
from tests.simulation.network import Connection, Remote


class Pair:
    def __init__(self, root):
        world, self._remote = World(root), Remote("hub")
        self.clones = self.ana, self.ben = world.open("ana"), world.open("ben")
        self.a, self.b = self.ana.tracker, self.ben.tracker

    def sync(self):
        """Gives what each of the two was told."""
        told = {self.ana: [], self.ben: []}
        for clone in (self.ana, self.ben, self.ana):
            report = exchange(clone, Connection(self._remote, lambda step: None))
            told[clone] += [news.message for news in news_of(clone, report)]
        return list(told.values())

    def listed(self):
        ours, theirs = (Conflicts(c.tracker, c.bookbag).find() for c in self.clones)
        assert ours == theirs
        return ours

    def kinds(self):
        return [(entry["id"], entry["kind"]) for entry in self.listed()]

    def resolve(self, take=None):
        assert not Conflicts(self.a, self.ana.bookbag).resolve(self.listed(), take).refused
        self.sync()

    def bead(self, id):
        return self.b.read(lambda board: board.find(id))


@pytest.fixture
def two(tmp_path):
    pair = Pair(tmp_path)
    pair.a.create("Other", id="t-other")
    pair.a.create("Task", id="t-task", description="token hunter2XYZZY, see t-other")
    pair.a.link("t-task", "t-other", "related")
    pair.a.create("Epic", id="t-epic", issue_type="molecule")
    for title in ("One", "Two"):
        pair.a.create(title, parent="t-epic")
    pair.sync()
    yield pair
    for clone in pair.clones:
        clone.close()


REWRITES = {
    "t-new": lambda tracker: renaming.rename(tracker, "t-other", "t-new"),
    "zz-other": lambda tracker: renaming.rename_prefix(tracker, "zz"),
    "[deleted:t-other]": lambda tracker: tracker.delete(["t-other"]),
}


def task(two):
    return two.b.read(lambda board: board.by_id("t-task") or board.find("zz-task"))


def erase_the_token(two):
    (created,) = (e for e in two.ana.tracker_store.events("tracker") if b"XYZZY" in e.parts.text)
    redact(two.ana, created.hash.hex(), "leak")


@pytest.mark.parametrize("mention", REWRITES)
def test_a_rewrite_of_mentions_keeps_an_edit_that_it_had_not_seen(two, mention):
    two.b.update("t-task", description="careful rewrite of t-other")
    REWRITES[mention](two.a)
    two.sync()

    assert task(two).description == f"careful rewrite of {mention}" and two.listed() == []


@pytest.mark.parametrize("mention", REWRITES)
def test_a_rewrite_of_mentions_brings_no_redacted_text_back(two, mention):
    REWRITES[mention](two.b)
    erase_the_token(two)
    two.sync()

    assert task(two).description == "" and two.listed() == []
    assert not any(b"XYZZY" in e.parts.text for e in two.ben.tracker_store.events("tracker"))


def test_an_edit_of_text_that_was_being_redacted_is_told_until_it_is_redacted_too(two):
    two.b.update("t-task", description=task(two).description + ", soon")
    erase_the_token(two)

    assert all("may repeat it" in told for (told,) in two.sync())
    (entry,) = two.listed()
    assert "XYZZY" not in repr(entry)
    redact(two.ana, entry["sides"][0]["event"], "leak")
    two.sync()
    assert two.listed() == [] and task(two).description == "[redacted]"


def test_mentions_follow_the_later_of_two_renames(two):
    renaming.rename(two.a, "t-other", "t-early")
    renaming.rename(two.b, "t-other", "t-late")
    two.sync()

    assert task(two).description.endswith("see t-late") and two.kinds() == [("t-late", "field")]


def test_a_rewrite_is_no_work_that_a_deletion_lost(two):
    renaming.rename(two.a, "t-other", "t-new")
    two.b.delete(["t-task"])
    two.sync()

    assert two.listed() == []


def test_a_suffix_that_is_made_to_last_undoes_no_rename(two):
    two.a.create("First", id="t-same")
    two.b.create("Second", id="t-same")
    two.sync()
    renaming.rename(two.b, two.listed()[0]["id"], "t-chosen")
    two.a.delete(["t-same"])
    two.sync()

    assert two.bead("t-chosen").title == "Second" and two.listed() == []


def test_clearing_metadata_spares_a_key_that_it_had_not_seen(two):
    two.a.update("t-task", metadata={"old": 1})
    two.sync()
    two.b.update("t-task", metadata={"new": 2})
    two.a.update("t-task", metadata=None)
    two.sync()

    assert task(two).metadata == '{"new":2}'


@pytest.mark.parametrize(("take", "value"), [(None, "failing"), ("ours", "ok")])
def test_a_dimension_has_one_state_and_the_other_is_listed(two, take, value):
    dimensions.set_state(two.a, "t-task", "health", "ok")
    dimensions.set_state(two.b, "t-task", "health", "failing")

    assert all("state health" in told for (told,) in two.sync())
    assert task(two).labels == ("health:failing",) and two.kinds() == [("t-task", "state")]
    two.resolve(take)
    assert task(two).labels == (f"health:{value}",) and two.listed() == []


def test_a_state_that_is_set_as_a_plain_label_is_a_side_too(two):
    dimensions.set_state(two.a, "t-task", "health", "ok")
    two.b.label("t-task", ["health:failing"])
    two.sync()

    assert task(two).labels == ("health:failing",) and two.kinds() == [("t-task", "state")]


def test_settling_a_state_that_was_removed_since_does_not_bring_it_back(two):
    dimensions.set_state(two.a, "t-task", "health", "ok")
    dimensions.set_state(two.b, "t-task", "health", "failing")
    two.sync()
    two.a.label("t-task", remove=["health:failing"])
    two.sync()
    two.resolve()

    assert task(two).labels == () and two.listed() == []


@pytest.mark.parametrize("first", ["t", None])
def test_a_newcomer_hears_that_the_teams_prefix_stands(two, first):
    settle_in(two.ana, first)
    settle_in(two.ben, "audit")

    assert "the earlier value stands" in two.sync()[1][0]
    assert settle_in(two.ben, "audit") == "t" == two.a.read(lambda board: board.prefix)
    two.resolve("theirs")
    assert two.a.create("Next")["id"].startswith("audit-") and two.listed() == []


def test_a_prefix_that_the_first_release_imposes_is_listed(two):
    settle_in(two.ana, None)
    subject, text = events.setting_subject("issue_prefix"), {"key": "issue_prefix", "value": "x"}
    two.b.write(lambda s: s.emit([Change("tracker", subject, events.SettingChanged(), text)]))
    two.sync()

    assert two.kinds() == [("issue_prefix", "setting")]


def close_both_steps(clone):
    for step in ("t-epic.1", "t-epic.2"):
        clone.tracker.close(step)


def add_step(clone):
    clone.tracker.update("t-task", parent="t-epic")


CROSSED = {
    "open_child": (close_both_steps, add_step),
    "finished": (lambda c: c.tracker.close("t-epic.1"), lambda c: c.tracker.close("t-epic.2")),
    "orphan": (add_step, lambda c: c.tracker.delete(["t-epic"])),
    "orphan, of a blocker": (
        lambda c: c.tracker.link("t-epic.1", "t-other"),
        lambda c: c.tracker.delete(["t-other"]),
    ),
    "duplicate": (
        lambda c: duplicates.mark_duplicate(c.tracker, "t-epic.1", "t-other"),
        lambda c: duplicates.supersede(c.tracker, "t-other", "t-epic.1"),
    ),
    "duplicate, of what is deleted": (
        lambda c: duplicates.mark_duplicate(c.tracker, "t-epic.1", "t-other"),
        lambda c: c.tracker.delete(["t-other"]),
    ),
    "parents": (
        lambda c: c.tracker.update("t-other", parent="t-epic"),
        lambda c: c.tracker.link("t-other", "t-epic.1", "parent-child"),
    ),
    "swarm": (lambda c: c.workflows.swarms.create("t-epic", force=True),) * 2,
}


@pytest.mark.parametrize("case", CROSSED)
def test_changes_to_different_issues_that_do_not_add_up_are_told_and_listed(two, case):
    kind = case.partition(",")[0]
    for act, clone in zip(CROSSED[case], two.clones, strict=True):
        act(clone)

    assert all(f"({kind})" in told for (told,) in two.sync())
    assert [each for _, each in two.kinds()] == [kind]
    assert Conflicts(two.a, two.ana.bookbag).resolve(two.listed(), "ours").refused
    two.resolve()
    assert two.listed() == []


@pytest.mark.parametrize("case", sorted(CROSSED.keys() - {"parents"}))
def test_the_same_changes_in_knowledge_of_each_other_are_meant(two, case):
    for act, clone in zip(CROSSED[case], two.clones, strict=True):
        act(clone)
        assert two.sync() == [[], []]

    assert two.listed() == []


def test_a_step_that_is_reopened_while_its_molecule_closes_is_listed(two):
    two.a.close("t-epic.1")
    two.sync()
    two.a.close("t-epic.2")
    two.b.reopen("t-epic.1")
    two.sync()

    assert two.kinds() == [("t-epic.1", "open_child")]
    two.a.reopen("t-epic")
    two.sync()
    assert two.listed() == []


@pytest.mark.parametrize(
    "take_away",
    [
        lambda tracker: tracker.delete(["t-epic.3"]),
        lambda tracker: tracker.update("t-epic.3", parent=""),
        lambda tracker: tracker.unlink("t-epic.3", "t-epic"),
    ],
)
def test_a_molecule_is_told_as_finished_when_its_last_open_step_is_taken_away(two, take_away):
    two.a.create("Three", parent="t-epic")
    two.sync()
    two.a.close("t-epic.1")
    two.b.close("t-epic.2")
    assert two.sync() == [[], []]
    take_away(two.a)

    assert [message.partition(":")[0] for message in two.sync()[1]] == ["t-epic (finished)"]


def test_an_orphan_is_told_when_it_is_reopened(two):
    two.a.delete(["t-other"])
    two.b.link("t-epic.1", "t-other")
    two.b.close("t-epic.1", force=True)
    assert two.sync() == [[], []]
    two.a.reopen("t-epic.1")

    assert [message.partition(":")[0] for message in two.sync()[1]] == ["t-epic.1 (orphan)"]


def test_a_cycle_is_told_when_one_of_its_issues_is_reopened(two):
    two.a.link("t-epic.1", "t-other")
    two.b.link("t-other", "t-epic.1")
    two.a.close("t-other", force=True)
    two.sync()
    two.a.update("t-other", status="blocked")

    assert ["form a cycle" in message for message in two.sync()[1]] == [True]


def test_each_duplicate_in_a_chain_is_told_when_the_one_to_keep_is_deleted(two):
    duplicates.mark_duplicate(two.b, "t-task", "t-epic.1")
    duplicates.mark_duplicate(two.b, "t-epic.1", "t-epic.2")
    two.a.delete(["t-epic.2"])

    told = {message.partition(":")[0] for message in two.sync()[1]}
    assert told >= {"t-task (duplicate)", "t-epic.1 (duplicate)"}
