import pytest

from beadlog.projections.audit.verification import verify
from beadlog.projections.bookbag import events, rules
from beadlog.projections.bookbag.names import key_of
from tests.projections.audit.story import swap

UNJUDGED_CLOSE = ("closed_unaccepted", "t-a", "ana")


@pytest.fixture
def pair(world):
    ana, ben = world.open("ana"), world.open("ben")
    ana.tracker.create("First", id="t-a"), ana.tracker.create("Second", id="t-b")
    ana.bookbag.submit("t-a", "work", student="sam")
    swap(ana, ben)
    return ana, ben


def findings(*clones):
    swap(*clones)
    audit = verify(clones[0])
    assert audit.ok
    return [(each.kind, each.id, each.actor) for each in audit.findings]


def test_a_blocker_that_the_writer_had_not_seen_is_no_finding(pair):
    ana, ben = pair
    ana.tracker.link("t-b", "t-a")
    ben.tracker.claim("t-b"), ben.tracker.close("t-b")

    assert findings(ana, ben) == []


def test_a_blocker_closed_elsewhere_does_not_excuse_a_writer_who_knew_it_open(pair):
    ana, ben = pair
    ben.tracker.link("t-b", "t-a")
    ana.tracker.close("t-a")
    ben.tracker.update("t-b", status="in_progress")
    ben.tracker.close("t-b", force=True)
    ben.tracker.unlink("t-b", "t-a")

    kinds = ["blocked_claim", "blocked_close", "forced"]
    assert findings(ana, ben) == [UNJUDGED_CLOSE, *((kind, "t-b", "ben") for kind in kinds)]


def test_force_with_nothing_in_the_way_and_a_later_reopening_are_no_findings(pair):
    ana, _ = pair
    ana.tracker.link("t-b", "t-a")
    ana.tracker.close("t-a"), ana.tracker.close("t-b", force=True), ana.tracker.reopen("t-a")

    assert findings(ana) == [UNJUDGED_CLOSE]


def test_taking_over_a_claim_by_force_is_found(pair):
    ana, ben = pair
    ana.tracker.claim("t-a")
    swap(ana, ben)
    ben.tracker.update("t-a", assignee="ben", force=True)

    assert findings(ana, ben) == [("forced", "t-a", "ben")]


def test_a_judge_who_submitted_or_is_the_named_student_is_found(pair, world):
    ana, ben = pair
    sam = world.open("sam")
    swap(ana, sam)
    for clone in (ana, ben, sam):
        clone.bookbag.verdict("t-a", "cto", "PASS")

    assert findings(ana, ben, sam) == [("self_judged", "t-a", name) for name in ("ana", "sam")]


def test_an_override_is_told_from_an_acceptance_that_skipped_the_rule(pair):
    ana, ben = pair
    ben.bookbag.accept("t-a", override=True, reason="urgent")
    submission = bytes.fromhex(ana.bookbag.show("t-a")["submission"])
    body = events.Decided(
        *key_of("t-a", None), submission=submission, verdicts=(), is_accepted=True
    )
    ana.bookbag.access.transact(lambda transaction: transaction.emit([rules.change(body)]))

    expected = [("override", "t-a", "ben"), ("two_roles", "t-a", "ana")]
    assert findings(ana, ben) == [*expected, ("unsupported_acceptance", "t-a", "ana")]
    assert "cto has not judged" in verify(ana).findings[2].message


def test_an_acceptance_is_judged_on_the_verdicts_that_its_writer_had(pair, world):
    ana, ben = pair
    cat = world.open("cat")
    swap(ana, cat)
    cat.bookbag.verdict("t-a", "cto", "FAIL")
    ben.bookbag.verdict("t-a", "cto", "PASS"), ben.bookbag.verdict("t-a", "coo", "PASS")
    ben.bookbag.accept("t-a")

    assert findings(ana, ben, cat) == [("two_roles", "t-a", "ben")] * 2


def test_a_verdict_that_another_actor_replaces_is_found_and_ones_own_is_not(pair):
    ana, ben = pair
    for word in ("PASS", "FAIL"):
        ben.bookbag.verdict("t-a", "cto", word)
    swap(ana, ben)
    ana.identity.actor = "eve"
    ana.bookbag.verdict("t-a", "cto", "PASS"), ana.bookbag.verdict("t-a", "cto", "PASS", score=90)

    assert findings(ana, ben) == [("replaced_verdict", "t-a", "eve")]
    assert verify(ana).findings[0].message == "eve replaced ben's FAIL as cto with PASS"
