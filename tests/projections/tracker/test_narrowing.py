"""Filters that are answered from an index give what a test of every bead gives."""

import random
from contextlib import suppress

import pytest

from beadlog.projections import Refusal
from beadlog.projections.setup.config import set_config
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.values.times import HOUR_US, to_datetime
from tests.harness import sized
from tests.projections.world import World

LABELS, PEOPLE, TYPES = ("a", "ab", "c"), ("ana", "ben"), ("task", "bug", "epic")
NARROWED = [
    (Filter(), lambda issue: True),
    (Filter(labels=["a"]), lambda issue: "a" in issue.get("labels", ())),
    (Filter(labels_any=["c"]), lambda issue: "c" in issue.get("labels", ())),
    (Filter(labels=["c", "ab"]), lambda issue: {"c", "ab"} <= {*issue.get("labels", ())}),
    (Filter(assignee="ben"), lambda issue: issue.get("assignee") == "ben"),
    (Filter(issue_type="bug"), lambda issue: issue["issue_type"] == "bug"),
    (Filter(issue_type="task"), lambda issue: issue["issue_type"] == "task"),
    (Filter(priority=1), lambda issue: issue["priority"] == 1),
    (Filter(priority_max=0), lambda issue: issue["priority"] == 0),
    (
        Filter(labels=["a"], no_assignee=True),
        lambda issue: "a" in issue.get("labels", ()) and "assignee" not in issue,
    ),
]


def change_something(tracker, draw, ids, now):
    one, other = draw.sample(ids, 2)
    until = to_datetime(now + draw.choice((1, 3)) * HOUR_US)
    edits = [
        {"add_labels": [draw.choice(LABELS)]},
        {"add_labels": draw.sample(LABELS, 2)},
        {"remove_labels": [draw.choice(LABELS)]},
        {"assignee": draw.choice(("", *PEOPLE))},
        {"issue_type": draw.choice(TYPES)},
        {"priority": draw.randrange(3)},
        {"status": draw.choice(("open", "open", "review", "parked", "closed")), "force": True},
        {"defer_until": until},
        {"parent": other},
    ]
    with suppress(Refusal):
        if draw.random() < 0.05:
            tracker.link(one, draw.choice((other, "external:lib:parser")))
        else:
            tracker.update(one, **draw.choice(edits))


def descends(issue, root, by_id):
    parent = issue.get("parent")
    return parent is not None and (parent == root or descends(by_id[parent], root, by_id))


@pytest.mark.parametrize("seed", range(sized(4, 1)))
def test_a_narrowed_listing_is_the_plain_one_with_the_rest_left_out(tmp_path, seed):
    world, draw, matches = World(tmp_path, seed), random.Random(seed), 0
    with world.open("ana") as workspace:
        tracker = workspace.tracker
        set_config(workspace, {"status.custom": "review:active,parked:wip"})
        ids = [tracker.create(f"Bead {number}")["id"] for number in range(30)]
        for _ in range(10):
            for _ in range(15):
                change_something(tracker, draw, ids, world.now)
            world.now += HOUR_US * 3 // 4
            sort = draw.choice(("priority", "oldest", "hybrid"))
            ready, listed = tracker.ready(sort=sort), tracker.list()
            for wanted, holds in NARROWED:
                expected = [issue for issue in ready if holds(issue)]
                assert tracker.ready(wanted, sort=sort) == expected, wanted
                assert tracker.ready_count(wanted) == len(expected), wanted
                assert tracker.list(wanted) == [issue for issue in listed if holds(issue)], wanted
                matches += len(expected)
            by_id = {issue["id"]: issue for issue in tracker.list(Filter(include_closed=True))}
            for root in ids:
                below = [issue for issue in ready if descends(issue, root, by_id)]
                assert tracker.ready(Filter(parent=root), sort=sort) == below
    assert matches > 200


def test_a_type_that_is_no_longer_infrastructure_is_listed(tmp_path):
    with World(tmp_path).open("ana") as workspace:
        set_config(workspace, {"types.custom": "role,robot", "types.infra": "agent,robot"})
        workspace.tracker.create("Mayor", issue_type="role")

        assert [issue["title"] for issue in workspace.tracker.list()] == ["Mayor"]
