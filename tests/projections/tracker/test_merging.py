"""Each row of the merge table and each rule about ids, whichever clone syncs first."""

import io
import json
import re

import pytest
from msgspec.structs import replace

from beadlog.projections import Refusal
from beadlog.projections.conflicts import Conflicts
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.renaming import rename
from beadlog.projections.tracker.service import Tracker
from beadlog.projections.values.times import DAY_US
from beadlog.sync.files.bd_import import import_file
from tests.projections.world import World

LONG_AGO = "2020-01-01T00:00:00Z"


class Pair:
    """Ana and Ben, who share the issues t-x, t-p and t-q."""

    def __init__(self, root, is_ana_first):
        self.world = World(root)
        self.clones = self.world.open("ana"), self.world.open("ben")
        self.ana, self.ben = (clone.tracker for clone in self.clones)
        self.bags = [clone.bookbag for clone in self.clones]
        self._order = self.clones if is_ana_first else self.clones[::-1]
        for name in "xpq":
            self.ana.create(name, id=f"t-{name}")
        self.sync()

    def sync(self):
        for source, target in (self._order, self._order[::-1]):
            for stream in ("tracker", "bookbag"):
                target.store_of(stream).adopt(stream, source.store_of(stream).events(stream))

    def agreed(self, question):
        self.sync()
        first, second = map(question, self.clones)
        assert first == second
        return first

    def show(self, id="t-x"):
        def shared_part(clone):
            return {
                k: v for k, v in clone.tracker.show(id).items() if not re.match("lease|heart", k)
            }

        return self.agreed(shared_part)

    def record(self):
        return self.agreed(lambda clone: clone.bookbag.show("t-x"))

    def conflicts(self):
        return self.agreed(lambda clone: Conflicts(clone.tracker, clone.bookbag).find())

    def kinds(self):
        return [entry["kind"] for entry in self.conflicts()]

    def ready(self):
        return self.agreed(lambda clone: {issue["id"] for issue in clone.tracker.ready()})

    def resolve(self, take=None):
        """Ana settles all that she sees."""
        self.sync()
        conflicts = Conflicts(self.ana, self.bags[0])
        return [refusal.message for _, refusal in conflicts.resolve(conflicts.find(), take).refused]


@pytest.fixture(params=[True, False], ids=["ana first", "ben first"])
def pair(request, tmp_path):
    return Pair(tmp_path, request.param)


@pytest.fixture(params=[True, False], ids=["as written", "the other way round"])
def crossed(request):
    """Runs two offline changes in either order of time."""
    return lambda *changes: [change() for change in changes[:: 1 if request.param else -1]]


def targets(issue):
    return {edge["id"] for edge in issue.get("dependencies", [])}


def test_changes_to_different_things_all_apply(pair):
    pair.ana.update("t-x", title="New", add_labels=["a"], metadata={"a": 1}, append_notes="ana")
    pair.ben.update("t-x", priority=0, add_labels=["b"], metadata={"b": 2}, append_notes="ben")
    pair.ana.link("t-x", "t-p"), pair.ben.link("t-x", "t-q")
    pair.ana.comment("t-x", "one"), pair.ben.comment("t-x", "two")

    issue = pair.show()
    assert (issue["title"], issue["priority"], issue["labels"]) == ("New", 0, ["a", "b"])
    assert (issue["metadata"], issue["notes"]) == ({"a": 1, "b": 2}, "ana\nben")
    assert [comment["text"] for comment in issue["comments"]] == ["one", "two"]
    assert (targets(issue), pair.conflicts()) == ({"t-p", "t-q"}, [])


@pytest.mark.parametrize(
    ("field", "anas", "bens", "read"),
    [
        ("title", {"title": "A"}, {"title": "B"}, lambda issue: issue["title"] == "B"),
        ("priority", {"priority": 0}, {"priority": 4}, lambda issue: issue["priority"] == 4),
        ("k", {"metadata": {"k": 1}}, {"metadata": {"k": 2}}, lambda i: i["metadata"]["k"] == 2),
        ("parent", {"parent": "t-p"}, {"parent": "t-q"}, lambda issue: targets(issue) == {"t-q"}),
    ],
)
def test_of_two_values_the_later_wins_and_the_other_can_be_taken(pair, field, anas, bens, read):
    pair.ana.update("t-x", **anas)
    anas_view = pair.ana.show("t-x")
    pair.ben.update("t-x", **bens)
    assert read(pair.show())
    (entry,) = pair.conflicts()
    assert (entry["id"], entry["field"]) == ("t-x", field)
    assert [(s["actor"], s["kept"]) for s in entry["sides"]] == [("ana", False), ("ben", True)]

    assert (pair.resolve("ours"), pair.conflicts()) == ([], [])
    assert all(pair.show()[name] == anas_view[name] for name in anas)


def test_two_moves_to_one_parent_agree_although_it_was_renamed_between_them(pair):
    pair.ana.update("t-x", parent="t-p")
    rename(pair.ben, "t-p", "t-new")
    pair.ben.update("t-x", parent="t-new")
    assert (targets(pair.show()), pair.conflicts()) == ({"t-new"}, [])


def test_moves_to_two_parents_that_were_given_one_id_are_listed(pair):
    for tracker in (pair.ana, pair.ben):
        tracker.create("Twin", id="t-same")
        tracker.update("t-x", parent="t-same")
    (later,) = targets(pair.show())
    (entry,) = (entry for entry in pair.conflicts() if entry["id"] == "t-x")
    assert [(s["value"], s["kept"]) for s in entry["sides"]] == [("t-same", False), (later, True)]


def test_a_move_under_a_deleted_parent_cannot_be_taken(pair):
    pair.ana.update("t-x", parent="t-p"), pair.ben.update("t-x", parent="t-q")
    pair.sync()
    pair.ana.delete("t-p")
    conflicts = Conflicts(pair.ana, pair.bags[0])
    ((_, refusal),) = conflicts.resolve(conflicts.find(), "ours").refused
    assert refusal.message == "t-p was deleted"


def test_of_adding_and_removing_a_label_or_an_edge_the_later_wins(pair):
    pair.ana.update("t-x", add_labels=["a"]), pair.ana.link("t-x", "t-p")
    pair.ben.update("t-x", add_labels=["a"]), pair.ben.link("t-x", "t-p")
    pair.ben.update("t-x", remove_labels=["a"]), pair.ben.unlink("t-x", "t-p")
    assert (pair.show().get("labels", []), targets(pair.show())) == ([], set())
    assert [entry["field"] for entry in pair.conflicts()] == ["blocks t-p", "a"]

    assert (pair.resolve("ours"), pair.conflicts()) == ([], [])
    assert (pair.show()["labels"], targets(pair.show())) == (["a"], {"t-p"})


def test_a_conflict_goes_only_with_an_event_that_saw_both_sides(pair):
    pair.ana.update("t-x", title="A"), pair.ben.update("t-x", title="B")
    pair.ana.update("t-x", title="A again")
    assert pair.kinds() == ["field"]
    pair.ben.update("t-x", title="A again")
    assert pair.kinds() == []


def test_an_edit_follows_what_it_saw_whatever_the_clocks_say(pair):
    pair.world.skew["ana"] = 365 * DAY_US
    pair.ana.update("t-x", title="From next year")
    pair.sync()
    pair.ben.update("t-x", title="Seen and changed")
    assert (pair.show()["title"], pair.conflicts()) == ("Seen and changed", [])


@pytest.mark.parametrize(("take", "holder"), [(None, "ben"), ("theirs", "ben"), ("ours", "ana")])
def test_the_earliest_claim_holds_until_someone_settles_it(pair, take, holder):
    pair.ben.claim("t-x"), pair.ana.claim("t-x")
    assert pair.show()["assignee"] == "ben"
    assert [(e["kind"], e["holder"], e["losers"]) for e in pair.conflicts()] == [
        ("claim", "ben", ["ana"])
    ]
    assert (pair.resolve(take), pair.conflicts(), pair.show()["assignee"]) == ([], [], holder)


def test_a_confirmed_claim_outranks_an_earlier_one(pair):
    pair.ana.claim("t-x")
    Tracker(pair.ben.access, replace(pair.ben.locality, is_confirming=True)).claim("t-x")
    assert pair.show()["assignee"] == "ben"


def test_a_release_ends_only_the_claims_that_it_saw(pair, crossed):
    pair.ana.claim("t-x")
    crossed(lambda: pair.ana.unclaim("t-x", force=True), lambda: pair.ben.claim("t-x"))
    assert (pair.show()["status"], pair.show()["assignee"]) == ("in_progress", "ben")
    pair.ana.unclaim("t-x", force=True)
    assert (pair.show()["status"], pair.conflicts()) == ("open", [])


def test_a_close_stands_against_a_claim_and_takes_the_edit(pair, crossed):
    crossed(lambda: pair.ana.close("t-x"), lambda: pair.ben.update("t-x", title="New", claim=True))
    assert (pair.show()["status"], pair.show()["title"]) == ("closed", "New")
    (entry,) = pair.conflicts()
    assert [side["value"] for side in entry["sides"] if side["kept"]] == ["closed"]
    assert (pair.resolve("theirs"), pair.conflicts()) == ([], [])
    assert (pair.show()["status"], pair.show()["assignee"]) == ("in_progress", "ben")


def test_a_deleted_issue_stays_deleted_and_history_keeps_the_work(pair, crossed):
    stale = json.dumps(pair.ben.show("t-x")).encode()
    pair.ben.link("t-p", "t-x")
    crossed(lambda: pair.ana.delete(["t-x"]), lambda: pair.ben.comment("t-x", "still at it"))
    orphan, entry = pair.conflicts()
    assert (entry["kind"], entry["sides"][0]["actor"]) == ("deleted", "ben")
    assert (orphan["kind"], orphan["id"]) == ("orphan", "t-p")
    import_file(pair.clones[1], io.BytesIO(stale))
    assert pair.ready() == {"t-p", "t-q"}
    assert any(
        b"still at it" in e.parts.text for e in pair.clones[0].tracker_store.events("tracker")
    )

    assert pair.resolve("theirs")[-1] == "t-x stays deleted"
    assert (pair.resolve(), pair.conflicts()) == ([], [])
    with pytest.raises(Refusal, match="no issue found"):
        pair.ben.show("t-x")


@pytest.mark.parametrize("edge_type", ["blocks", "parent-child"])
def test_edges_that_form_a_cycle_are_kept_and_listed(pair, edge_type):
    pair.ana.link("t-p", "t-q", edge_type), pair.ben.link("t-q", "t-p", edge_type)
    assert (pair.ready(), [e["cycle"] for e in pair.conflicts()]) == ({"t-x"}, [["t-p", "t-q"]])
    assert "no side to take" in pair.resolve()[0]
    pair.ana.unlink("t-p", "t-q")
    assert "t-p" in pair.ready()
    assert pair.conflicts() == []


@pytest.mark.parametrize("worker", [0, 1])
def test_one_export_imported_on_both_is_one_copy_and_the_work_stands(pair, worker):
    stamps = {"created_at": LONG_AGO, "updated_at": LONG_AGO}
    edge = {"issue_id": "t-2", "depends_on_id": "t-1", "type": "blocks"}
    comment = {"id": 1, "author": "cy", "text": "Hello", "created_at": LONG_AGO}
    lines = [
        {"id": "t-1", "title": "One", "labels": ["old"], **stamps},
        {"id": "t-2", "title": "Two", "dependencies": [edge], "comments": [comment], **stamps},
    ]
    for index in (worker, 1 - worker):
        import_file(pair.clones[index], io.BytesIO("\n".join(map(json.dumps, lines)).encode()))
        if index == worker:
            pair.clones[index].tracker.update("t-1", remove_labels=["old"])
            pair.clones[index].tracker.close("t-1")

    one, two = pair.show("t-1"), pair.show("t-2")
    assert (one["status"], one.get("labels", [])) == ("closed", [])
    assert (len(two["comments"]), len(two["dependencies"])) == (1, 1)
    assert (pair.ready(), pair.conflicts()) == ({"t-x", "t-p", "t-q", "t-2"}, [])


def test_two_issues_under_one_id_both_live_with_their_own_edges_and_comments(pair):
    for tracker, name, blocker in ((pair.ben, "ben", "t-p"), (pair.ana, "ana", "t-q")):
        tracker.create(name, id="t-same"), tracker.comment("t-same", name)
        tracker.link(blocker, "t-same")
    (entry,) = pair.conflicts()
    assert (entry["kind"], entry["original_id"], entry["id"][:7]) == ("id", "t-same", "t-same-")
    assert (pair.resolve(), pair.conflicts()) == ([], [])
    for id, name, blocker in (("t-same", "ben", "t-p"), (entry["id"], "ana", "t-q")):
        assert (pair.show(id)["title"], pair.show(id)["comments"][0]["text"]) == (name, name)
        assert targets(pair.show(blocker)) == {id}


def test_offline_ids_do_not_meet_and_a_merge_changes_none(pair):
    tops = [tracker.create("Same title")["id"] for tracker in (pair.ana, pair.ben)]
    home, away = (tracker.create("Child", parent="t-p")["id"] for tracker in (pair.ana, pair.ben))
    assert all(re.fullmatch(r"t-[0-9a-z]{6}", id) for id in tops)
    assert home == "t-p.1"
    assert re.fullmatch(r"t-p\.\d{6}", away)
    assert (pair.ready(), pair.conflicts()) == ({"t-x", "t-p", "t-q", *tops, home, away}, [])
    assert pair.ana.create("Next", parent="t-p")["id"] == "t-p.2"


@pytest.mark.parametrize(("size", "length"), [(21_767, 6), (21_768, 7), (1_000_000, 8)])
def test_ids_grow_with_the_store(pair, monkeypatch, size, length):
    monkeypatch.setattr(Board, "size", lambda board: size)
    assert re.fullmatch(rf"t-[0-9a-z]{{{length}}}", pair.ana.create("One more")["id"])


def passed(pair):
    ana, ben = pair.bags
    ana.submit("t-x", "one"), ana.verdict("t-x", "cto", "PASS"), ana.verdict("t-x", "coo", "PASS")
    pair.sync()
    return ana, ben


def test_verdicts_of_two_judges_on_two_clones_both_count(pair):
    ana, ben = pair.bags
    ana.submit("t-x", "one"), pair.sync()
    (
        ana.verdict("t-x", "cto", "PASS", findings=["a"]),
        ben.verdict("t-x", "coo", "PASS", findings=["b"]),
    )
    assert (len(pair.record()["findings"]), ben.shortfalls("t-x"), pair.conflicts()) == (2, [], [])


def test_a_judge_who_disagrees_with_herself_says_fail_until_she_has_seen_both(pair, crossed):
    ana, ben = passed(pair)
    crossed(lambda: ana.verdict("t-x", "cto", "FAIL"), lambda: ben.verdict("t-x", "cto", "PASS"))
    ben.verdict("t-x", "cto", "PASS", score=99)
    assert (pair.record()["cto_verdict"], pair.kinds()) == ("FAIL", ["verdict"])
    assert "cannot be chosen here" in pair.resolve("theirs")[0]
    ben.verdict("t-x", "cto", "PASS", score=99)
    assert (pair.record()["cto_verdict"], pair.kinds()) == ("PASS", [])


def test_settling_disagreeing_verdicts_leaves_the_fail(pair):
    ana, ben = passed(pair)
    ana.verdict("t-x", "cto", "FAIL"), ben.verdict("t-x", "cto", "PASS")
    assert (pair.resolve(), pair.kinds(), pair.record()["cto_verdict"]) == ([], [], "FAIL")


@pytest.mark.parametrize(
    ("other", "outcome", "kind"),
    [
        (lambda bag: bag.verdict("t-x", "coo", "FAIL"), "pending", "acceptance"),
        (lambda bag: bag.verdict("t-x", "coo", "PASS", score=10), "pending", "acceptance"),
        (lambda bag: bag.submit("t-x", "two"), "pending", "acceptance"),
        (lambda bag: bag.reject("t-x"), "rejected", "decision"),
    ],
)
def test_an_acceptance_yields_to_what_it_had_not_seen(pair, crossed, other, outcome, kind):
    ana, ben = passed(pair)
    crossed(lambda: ana.accept("t-x"), lambda: other(ben))
    assert (pair.record()["accepted"], pair.record()["outcome"]) == (False, outcome)
    assert pair.kinds() == [kind]
    ana.accept("t-x", override=True, reason="seen it all")
    assert (pair.record()["accepted"], pair.kinds()) == (True, [])


def test_an_acceptance_stands_beside_another_pass(pair, crossed):
    ana, ben = passed(pair)
    crossed(lambda: ana.accept("t-x"), lambda: ben.verdict("t-x", "coo", "PASS", score=80))
    assert (pair.record()["accepted"], pair.kinds()) == (True, [])


def test_of_two_submissions_both_stay_and_the_later_is_current_and_unjudged(pair):
    ana, ben = pair.bags
    ana.submit("t-x", "ana's"), ben.submit("t-x", "ben's"), ana.verdict("t-x", "cto", "PASS")
    assert (pair.record()["output"], pair.record()["cto_verdict"]) == ("ben's", "")
    assert [round["cto_verdict"] for round in ben.history("t-x")] == ["PASS", ""]
    assert pair.kinds() == ["submission"]


def test_settling_a_closed_childs_status_does_not_hide_that_it_was_reopened_unawares(pair):
    pair.ana.update("t-x", parent="t-p")
    pair.sync()
    pair.ben.update("t-x", status="blocked"), pair.ana.close("t-x", force=True)
    pair.sync()
    pair.ben.close("t-p", force=True)
    conflicts = Conflicts(pair.ben, pair.bags[1])
    assert conflicts.resolve(conflicts.find(field="status")).done
    pair.ana.reopen("t-x")
    assert "open_child" in [entry["kind"] for entry in pair.conflicts()]
