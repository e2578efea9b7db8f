import json

import pytest

from beadlog.projections.workflows.swarms import NoSwarm
from tests.projections.world import World, exchange


def test_a_swarm_shows_its_waves_and_who_is_doing_what(bd):
    epic, outside = bd.create("Search", "-t", "epic"), bd.create("Outside")
    first = bd.create("Index", "--parent", epic)
    second = bd.create("Query", "--parent", epic, "--deps", f"{first},{outside}")
    loose = bd.create("Final test", "--parent", epic)
    analysis = bd.json("swarm", "validate", epic, "--verbose")
    assert [front["issues"] for front in analysis["ready_fronts"]] == [[first, loose], [second]]
    assert (analysis["max_parallelism"], analysis["issues"][second]["wave"]) == (2, 1)
    assert [warning.split()[0] for warning in analysis["warnings"]] == [second, loose]

    swarm = bd.json("swarm", "create", epic, "--coordinator", "boss")["swarm_id"]
    again = bd.attempt("--json", "swarm", "create", epic)
    assert (again.code, json.loads(again.out)["existing_id"]) == (1, swarm)
    bd.run("update", first, "--claim")
    bd.run("close", loose)
    status = bd.json("swarm", "status", swarm)
    assert status["active"] == [{"id": first, "title": "Index", "assignee": "alice"}]
    assert status["blocked"][0]["blocked_by"] == [first]
    assert "Progress: 1/3" in bd.run("swarm", "status", epic)
    [listed] = bd.json("swarm", "list")["swarms"]
    assert (listed["epic_id"], listed["coordinator"], listed["active_issues"]) == (epic, "boss", 1)


def test_a_plain_issue_is_wrapped_in_an_epic(bd):
    task = bd.create("Fix it")
    assert "not an epic" in bd.fails("swarm", "validate", task)
    epic = bd.json("swarm", "create", task)["epic_id"]
    assert (bd.show(epic)["title"], bd.show(task)["parent"]) == ("Swarm Epic: Fix it", epic)


def test_a_cycle_made_by_a_merge_cannot_be_swarmed(tmp_path):
    world = World(tmp_path)
    ana, ben = world.open("ana"), world.open("ben")
    epic = ana.tracker.create("Epic", issue_type="epic")["id"]
    first, second = (ana.tracker.create(title, parent=epic)["id"] for title in "AB")
    exchange(ana, ben)
    ana.tracker.link(first, second)
    ben.tracker.link(second, first)
    exchange(ana, ben)
    with pytest.raises(NoSwarm) as refusal:
        ana.workflows.swarms.create(epic)
    assert second in refusal.value.details["analysis"]["errors"][0]


def test_an_issue_with_the_longest_title_can_be_swarmed(bd):
    made = bd.json("swarm", "create", bd.create("é" * 250))
    assert bd.show(made["swarm_id"])["title"].startswith("Swarm: Swarm Epic: éé")
