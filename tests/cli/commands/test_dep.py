"""Dependencies: their guards, their files and their trees."""

import sys


def named(bd, *names):
    return [bd.create(name, "--id", f"t-{name}") for name in names]


def test_an_edge_that_could_never_be_met_is_refused(bd):
    a, b, epic = named(bd, "a", "b", "epic")
    child = bd.create("Child", "--parent", epic)
    assert "a (a) depends on t-b (b)" in bd.run("link", a, b, "-t", "conditional-blocks")
    assert "cycle" in bd.fails("dep", "add", b, a, "--no-cycle-check")
    assert "cycle" in bd.fails("dep", "add", b, a, "-t", "parent-child")
    assert "already a child" in bd.fails("dep", "add", bd.create("Low", "--parent", child), epic)
    assert "descendant" in bd.fails("dep", child, "--blocks", epic)
    assert bd.json("dep", "add", a, "--blocked-by", epic)["depends_on_id"] == epic
    assert 'unknown command "ad"' in bd.fails("dep", "ad", a, b)


def test_nothing_comes_to_lie_under_its_own_blocker(bd):
    epic, waiter, top, free = named(bd, "epic", "waiter", "top", "free")
    part = bd.create("Part", "--parent", epic)
    bd.run("dep", "add", waiter, epic)
    bd.run("update", waiter, "--parent", top)
    before = bd.json("log")

    assert "t-waiter is blocked by t-epic" in bd.fails("update", waiter, "--parent", epic)
    for moved, parent in ((waiter, part), (top, epic), (top, part)):
        for move in (("update", moved, "--parent"), ("dep", "add", "-t", "parent-child", moved)):
            assert "t-waiter is blocked by t-epic" in bd.fails(*move, parent)
    assert bd.json("log") == before

    bd.run("update", epic, "--parent", free)
    bd.run("update", top, "--parent", free)


def test_an_issue_may_move_under_one_that_it_is_linked_to_but_does_not_wait_for(bd):
    found, source, done = named(bd, "found", "source", "done")
    bd.run("dep", "add", found, source, "-t", "discovered-from")
    bd.run("dep", "add", found, done)
    bd.run("close", done)

    for parent in (source, done):
        bd.run("update", found, "--parent", parent)
        assert bd.show(found)["parent"] == parent


def test_edges_to_other_projects_are_kept_and_can_be_removed(bd):
    (a,) = named(bd, "a")
    bd.run("dep", "add", a, "other-123")
    assert bd.ids("ready") == [a]
    assert "other-123 (not in this workspace)" in bd.run("dep", "list", a)
    waiting = bd.create("Waiting", "--deps", "external:api:login")
    assert bd.json("blocked")[0]["blocked_by"] == ["external:api:login"]
    assert len(bd.json("dep", "list", a, waiting)) == 2
    bd.run("dep", "rm", waiting, "external:api:login")
    assert bd.json("blocked") == []


def test_a_file_of_edges_is_added_whole_or_not_at_all(bd):
    a, b, c = named(bd, "a", "b", "c")
    good = '{"from": "t-a", "to": "t-b"}\n\n'
    good += '{"issue_id": "t-c", "depends_on_id": "t-b", "type": "Parent_Child"}\n'
    for bad, message in (('{"from": "t-b", "to": "t-a"}', "adding"), ("{oops", "invalid JSON")):
        assert f"input:4: {message}" in bd.fails("dep", "add", "--file", "-", stdin=good + bad)
    assert bd.json("dep", "list", a) == []
    assert bd.json("dep", "add", "--file", "-", stdin=f"```json\n{good}```\n")["count"] == 2
    assert bd.show(c)["parent"] == b


def test_relating_goes_both_ways_and_unrelating_spares_other_edges(bd):
    a, b, c = named(bd, "a", "b", "c")
    bd.run("dep", "relate", a, b)
    assert (bd.ids("dep", "list", a), bd.ids("dep", "list", b)) == ([b], [a])
    bd.run("dep", "add", a, c)
    bd.fails("dep", "relate", c, a)
    bd.run("dep", "unrelate", a, b)
    bd.run("dep", "unrelate", a, c)
    assert [bd.ids("dep", "list", each) for each in (a, b, c)] == [[c], [], []]


def test_a_tree_names_each_issue_once_in_either_direction(bd):
    top, left, right, base = named(bd, "top", "left", "right", "base")
    for pair in ((top, left), (top, right), (left, base), (right, base)):
        bd.run("dep", "add", *pair)
    assert bd.ids("dep", "tree", top) == [top, left, base, right]
    assert bd.ids("dep", "tree", left, "--direction", "both") == [top, left, base]
    assert bd.run("dep", "tree", left, "--direction", "both").count("🌲") == 2
    bd.run("close", base)
    assert bd.ids("dep", "tree", top, "--status", "closed") == [top, left, base]


def test_trees_and_cycles_deeper_than_pythons_stack(bd):
    depth = sys.getrecursionlimit() + 100
    with bd.open() as workspace:
        tracker = workspace.tracker

        def build():
            for n in range(depth):
                tracker.create("Link", id=f"t-{n}", status="closed")
            for n in range(depth):
                tracker.link(f"t-{(n + 1) % depth}", f"t-{n}", "parent-child", check_cycles=False)

        tracker.batch(build)
    assert bd.run("list", "--all").count("Link") == depth
    assert bd.run("dep", "tree", "t-0", "--reverse", "-d", 10**6).count("Link") == depth
    (cycle,) = bd.json("dep", "cycles")
    assert (len(cycle["members"]), cycle["members"][0]["id"]) == (depth, "t-0")
