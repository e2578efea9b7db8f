import json

from tests.projections.world import World, exchange


def test_agents_take_turns_at_the_slot(bd):
    slot = {"id": "t-merge-slot"}
    assert bd.json("merge-slot", "check") == slot | {"available": False, "error": "not found"}
    assert "merge slot not found" in bd.fails("merge-slot", "acquire")
    for again in ({}, {"changed": False}):
        assert bd.json("merge-slot", "create") == slot | {"status": "open"} | again
    assert bd.json("merge-slot", "acquire") == slot | {"acquired": True, "holder": "alice"}
    bd.fails("merge-slot", "acquire")
    for _ in range(2):
        queued = bd.attempt("--json", "merge-slot", "acquire", "--holder", "ben", "--wait")
        assert (queued.code, json.loads(queued.out)["position"]) == (1, 1)
    assert bd.show(slot["id"])["metadata"] == {"holder": "alice", "waiters": ["ben"]}
    assert "slot held by alice, not ben" in bd.fails("merge-slot", "release", "--holder", "ben")
    bd.run("merge-slot", "release")
    bd.run("merge-slot", "acquire", "--holder", "ben")
    held = {"available": False, "holder": "ben", "waiters": []}
    assert bd.json("merge-slot", "check") == slot | held


def test_a_deleted_slot_can_be_made_again(bd):
    bd.run("merge-slot", "create")
    bd.run("delete", "t-merge-slot", "--force")
    bd.run("merge-slot", "create")
    assert bd.json("merge-slot", "acquire")["acquired"]


def test_of_several_processes_exactly_one_gets_it(bd):
    bd.run("merge-slot", "create")
    rivals = [bd.start("merge-slot", "acquire", "--holder", f"agent-{n}") for n in range(4)]
    for rival in rivals:
        rival.communicate()
    assert sorted(rival.returncode for rival in rivals) == [0, 1, 1, 1]


def test_clones_that_made_and_took_it_apart_agree_on_one_slot_and_holder(tmp_path):
    world = World(tmp_path)
    clones = [world.open("ana"), world.open("ben")]
    for clone in clones:
        clone.workflows.merge_slot.create()
        assert clone.workflows.merge_slot.acquire()["acquired"]
    exchange(*clones)
    for clone in clones:
        assert len(clone.tracker.list()) == 1
        assert clone.workflows.merge_slot.check()["holder"] == "ana"
    clones[0].workflows.merge_slot.release("ana")
    exchange(*clones)
    assert clones[1].workflows.merge_slot.check()["available"]


def test_the_slot_is_held_only_under_a_name_that_an_assignee_could_have(bd):
    bd.run("merge-slot", "create")
    for name in (" ", "x" * 256):
        assert "invalid holder" in bd.fails("merge-slot", "acquire", "--holder", name)
