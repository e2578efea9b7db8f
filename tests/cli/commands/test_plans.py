"""A file of issues, edges or operations is taken whole, or a warning names what was left out."""

import json

import pytest

from beadlog.eventstore.store import Surroundings
from beadlog.projections.tracker.plans.from_json import read_graph


def graph(bd, *nodes, edges=(), flags=()):
    plan = json.dumps({"nodes": [{"title": n["key"], **n} for n in nodes], "edges": edges})
    return bd.attempt("create", "--graph", "-", "--json", *flags, stdin=plan)


def test_a_node_keeps_every_field(bd):
    fields = {
        "id": "t-mine",
        "spec_id": "RFC 7",
        "owner": "ana@example.com",
        "due_at": "2031-01-01T00:00:00Z",
        "defer_until": "2030-01-01T00:00:00Z",
        "estimated_minutes": 0,
        "pinned": True,
        "mol_type": "work",
    }
    wisp = {"key": "w", "wisp_type": "ping", "estimate": 5, "metadata": {"a": 1}}
    wisp |= {"metadata_refs": {"gc.root_bead_id": "root"}, "parent": "root"}
    root = {"key": "root", "ephemeral": False, **fields}
    said = graph(bd, wisp, root, flags=["--ephemeral"])
    assert said.err == ""
    assert fields.items() <= bd.show("t-mine").items()
    assert "ephemeral" not in bd.show("t-mine")
    made = bd.show(json.loads(said.out)["ids"]["w"])
    assert made["metadata"] == {"a": 1, "gc.root_bead_id": "t-mine"}
    assert (made["parent"], made["estimated_minutes"], made["wisp_type"]) == ("t-mine", 5, "ping")


def test_deps_and_gates_order_the_work(bd):
    old, epic = bd.create("old"), bd.create("epic")
    said = graph(
        bd,
        {"key": "spawner"},
        {"key": "done", "parent": "spawner", "status": "closed"},
        {"key": "open", "parent": "spawner", "deps": [{"target": old}]},
        {"key": "join"},
        {"key": "last", "deps": [{"target": "join", "type": "blocked_by"}]},
        {"key": "loose", "deps": [{"target": "join", "type": "after"}], "colour": "red"},
        edges=[{"from_key": "join", "to_key": "spawner", "gate": "any-children"}],
        flags=["--parent", epic],
    )
    assert "'after' is not a built-in dependency type" in said.err
    assert "left out: colour" in said.err
    ready = {issue["title"] for issue in bd.json("ready")}
    assert ready == {"old", "epic", "spawner", "join", "loose"}
    assert len(bd.json("children", epic)) == 4


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ({"due_at": "01/02/2031"}, "invalid due_at"),
        ({"metadata_refs": {"root": "absent"}}, "'absent' names no node"),
        ({"estimate": 1, "estimated_minutes": 2}, "differ"),
        ({"deps": ["absent"]}, "absent"),
        ({"parent": "a", "parent_id": "t-1"}, "two different parents"),
    ],
)
def test_a_field_that_cannot_be_kept_stops_the_plan(bd, node, cause):
    said = graph(bd, {"key": "a"}, {"key": "b", **node})
    assert (said.code, "node 2" in said.err, cause in said.err) == (1, True, True)
    assert bd.ids("list") == []


def test_an_id_that_only_numbers_a_node_gives_way_to_a_new_one(bd):
    said = graph(bd, {"key": "a", "id": 1}, {"key": "b", "id": "step-2"}, {"key": "c", "id": "t-c"})
    assert said.code == 0 and "the id 'step-2' does not start with t-" in said.err
    assert [id[:2] for id in bd.ids("list")] == ["t-", "t-", "t-"]
    assert bd.show("t-c")["title"] == "c"
    assert graph(bd, {"key": "d", "id": "step-4"}, flags=["--force"]).code == 0
    assert bd.show("step-4")["title"] == "d"


def test_a_program_is_warned_like_a_person(bd):
    plan, warnings = read_graph('{"nodes": [{"key": "a", "title": "A", "x": 1}]}', "plan"), []
    with bd.open(surroundings=Surroundings(warn=warnings.append)) as workspace:
        workspace.tracker.create_plan(plan)
    assert warnings == ["plan: unknown keys were left out: x"]


def test_text_above_the_first_issue_is_mentioned(bd):
    assert bd.attempt("create", "-f", "-", stdin="# Plan\n\n## One\n").err == ""
    said = bd.attempt("create", "-f", "-", stdin="# Plan\n\nAll of it by May.\n\n## Two\n")
    assert "left out: standard input:3" in said.err


def test_a_second_id_on_a_closing_line_is_not_passed_over(bd):
    first, second = bd.create("First"), bd.create("Second")
    assert "closes one issue" in bd.attempt("batch", stdin=f"close {first} {second}\n").err


def test_replacing_what_others_built_up_gets_a_warning(bd):
    issue = bd.create("Work", "--metadata", '{"a": 1}')
    assert bd.attempt("update", issue, "--notes", "Handover").err == ""
    assert bd.attempt("update", issue, "--notes", "Handover, and more").err == ""
    assert "were replaced" in bd.attempt("update", issue, "--notes", "Mine").err
    assert "Handover, and more" in bd.run("history", issue, "--json")
    assert "was replaced" in bd.attempt("update", issue, "--metadata", "[1]").err


def test_a_file_of_edges_keeps_their_metadata(bd):
    spawner, joiner = bd.create("Spawner"), bd.create("Joiner")
    bd.run("close", bd.create("Done", "--parent", spawner))
    bd.create("Open", "--parent", spawner)
    edge = {"from": joiner, "to": spawner, "type": "waits-for", "created_by": "ben", "why": "x"}
    edge["metadata"] = '{"gate": "any-children"}'
    said = bd.attempt("dep", "add", "--file", "-", stdin=json.dumps(edge))
    assert said.err.strip().endswith("were left out: why")
    assert joiner in bd.ids("ready")


def test_a_memory_that_starts_like_another_says_what_it_replaced(bd):
    start = "always run the tests before you push to"
    assert bd.attempt("remember", f"{start} main").err == ""
    assert f"{start} main" in bd.attempt("remember", f"{start} staging").err
