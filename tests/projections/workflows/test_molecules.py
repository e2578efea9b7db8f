import json

from tests.projections.workflows.helpers import pour, ready_titles, step, write_formula
from tests.projections.world import World, exchange


def test_a_pour_fills_in_values_and_keeps_a_steps_details(bd):
    details = {
        "assignee": "{{who}}",
        "labels": ["x-{{who}}"],
        "metadata": {"k": [1]},
        "type": "bug",
    }
    write_formula(
        bd,
        "f",
        step("a", title="{{who}} {{stray}}", notes="{{tone}}", priority=0, **details),
        vars={"who": {}, "tone": {"default": ""}, "title": {}, "unused": {"required": True}},
    )
    assert "missing required variables: title, who" in bd.fails("mol", "pour", "f")
    ids = pour(bd, "f", "--var", "who={{tone}}=", "--var", "title=Mine", "--assignee", "boss")
    root, made = bd.show(ids[""]), bd.show(ids["a"])
    assert (root["title"], root["assignee"], root["issue_type"]) == ("Mine", "boss", "molecule")
    assert (made["title"], made["assignee"]) == ("{{tone}}= {{stray}}", "{{tone}}=")
    assert (made["labels"], made["metadata"]) == (["x-{{tone}}="], {"k": [1]})
    assert (made["priority"], made["issue_type"], "notes" in made) == (0, "bug", False)


def test_a_pour_that_fails_at_its_last_step_creates_nothing(bd):
    write_formula(bd, "f", step("a"), step("b", title="{{v}}"), vars={"v": {"enum": ["x" * 600]}})
    assert "not in allowed values" in bd.fails("mol", "pour", "f", "--var", "v=y")
    assert "f.b: title must be" in bd.fails("mol", "pour", "f", "--var", "v=" + "x" * 600)
    write_formula(bd, "g", step("a"))
    bd.fails("mol", "pour", "g", "--attach", "absent")
    assert bd.json("list", "--all") == []


def test_a_thousand_steps_get_distinct_short_ids_and_are_ready_in_order(bd):
    bd.run("config", "set", "min_hash_length", "3")
    write_formula(bd, "f", *(step(f"s{n}") for n in range(1000)))
    ids = pour(bd, "f")
    assert len(set(ids.values())) == 1001
    assert bd.ids("ready", "-n", "0") == [ids[f"s{n}"] for n in range(1000)]


def test_a_step_can_wait_for_any_child_that_another_spawns(bd):
    write_formula(
        bd,
        "f",
        step("spawn"),
        step("first", "spawn", waits_for="any-children"),
        step("every", waits_for="children-of(spawn)"),
    )
    ids = pour(bd, "f")
    kids = [bd.create(name, "--parent", ids["spawn"]) for name in ("One", "Two")]
    bd.run("close", ids["spawn"], "--force")
    assert ready_titles(bd) == ["One", "Two"]
    bd.run("close", kids[0])
    assert ready_titles(bd) == ["First", "Two"]
    bd.run("close", kids[1])
    assert ready_titles(bd) == ["First", "Every"]
    assert bd.show(ids["first"])["labels"] == ["gate:any-children"]


def test_pours_and_protos_of_two_clones_merge_without_a_conflict(tmp_path):
    path = tmp_path / "f.formula.json"
    path.write_text(json.dumps({"formula": "f", "steps": [step("a"), step("b", "a")]}))
    world = World(tmp_path)
    clones = [world.open("ana"), world.open("ben")]
    for clone in clones:
        clone.workflows.molecules.persist(str(path))
    poured = [clone.workflows.molecules.pour("f") for clone in clones]
    exchange(*clones)
    for clone in clones:
        assert clone.tracker.read(lambda board: board.size()) == 9
        for each in poured:
            ready = clone.workflows.molecules.ready(each["new_epic_id"])["steps"]
            assert ready[-1]["issue"]["id"] == each["id_mapping"]["f.a"]


def test_a_proto_is_stored_anew_beside_one_that_was_renamed(bd):
    write_formula(bd, "re-lease", step("a"))
    bd.run("cook", "re-lease", "--persist")
    bd.run("rename", "re-lease", "t-former")
    bd.run("rename", "re-lease.a", "t-former.a")

    bd.run("cook", "re-lease", "--persist")

    assert [bd.show(f"{root}.a")["parent"] for root in ("re-lease", "t-former")] == [
        "re-lease",
        "t-former",
    ]


def test_a_stored_proto_demands_every_placeholder_and_its_copy_is_no_proto(bd):
    path = write_formula(
        bd,
        "f",
        step("a", title="{{v}}"),
        vars={"v": {"default": "d"}},
        compose={"bond_points": [{"id": "end", "after_step": "a"}]},
    )
    stored = bd.json("cook", "f", "--persist", "--prefix", "p-")
    assert (stored["proto_id"], stored["variables"]) == ("p-f", ["v"])
    assert stored["bond_points"] == ["end"]
    path.unlink()
    assert "missing required variables: v" in bd.fails("mol", "pour", "p-f")
    ids = pour(bd, "p-f", "--var", "v=x")
    assert bd.show(ids["a"])["title"] == "x"
    assert "is not a proto" in bd.fails("mol", "pour", ids[""])
    assert "not found as formula or proto ID" in bd.fails("mol", "pour", "not-there")


def test_continue_passes_over_gates_parents_and_others_steps(bd):
    write_formula(
        bd,
        "f",
        step("a"),
        step("held", gate={"type": "human"}),
        step("theirs", assignee="ben"),
        step("group", "a", children=[step("kid")]),
    )
    ids = pour(bd, "f")
    named = bd.json("close", ids["a"], "--continue", "--no-auto")["continue"]
    assert (named["next_step"]["status"], named["auto_advanced"]) == ("open", False)
    bd.run("reopen", ids["a"])
    taken = bd.json("close", ids["a"], "--continue")["continue"]["next_step"]
    assert (taken["title"], taken["status"], taken["assignee"]) == ("Kid", "in_progress", "alice")
    assert [each["molecule_id"] for each in bd.json("mol", "current")] == [ids[""]]
    assert bd.json("mol", "current", "--for", "ben") == []
    assert isinstance(bd.json("close", bd.create("Loose"), "--continue"), list)
    bd.fails("close", ids["group"], ids["held"], "--continue")


def test_progress_and_activity_follow_the_clock(tmp_path):
    path = tmp_path / "f.formula.json"
    path.write_text(json.dumps({"formula": "f", "steps": [step(name) for name in "abcd"]}))
    world = World(tmp_path)
    ana = world.open("ana")
    molecules = ana.workflows.molecules
    root, *steps = molecules.pour(str(path))["id_mapping"].values()
    assert molecules.progress() is None
    for each in steps[:2]:
        world.now += 1_800_000_000
        ana.tracker.close(each)
    progress = molecules.progress(root)
    assert [round(progress[key]) for key in ("percent", "rate_per_hour", "eta_hours")] == [50, 2, 1]
    activity = molecules.last_activity(root)
    assert (activity["source"], activity["source_step_id"]) == ("step_closed", steps[1])


def test_show_groups_the_steps_that_can_run_together(bd):
    parent = step("c", "a", children=[step("kid")])
    write_formula(bd, "f", step("a"), step("b", "a"), parent, step("d", "b", "c"))
    ids = pour(bd, "f")
    found = bd.json("mol", "show", ids[""], "-p")["parallel"]
    groups = {"group-1": [ids[""], ids["a"]], "group-2": [ids["b"], ids["c"], ids["c.kid"]]}
    assert found["parallel_groups"] == groups
    info = found["steps"][ids["b"]]
    assert (info["blocked_by"], info["blocks"]) == ([ids["a"]], [ids["d"]])
    assert (info["can_parallel"], info["is_ready"]) == ([ids["c"], ids["c.kid"]], False)
    [position] = bd.json("mol", "current", ids[""], "--range", "3-4")
    assert [each["issue"]["title"] for each in position["steps"]] == ["B", "C"]
    assert "invalid range" in bd.fails("mol", "current", ids[""], "--range", "3-2")
    assert "[ready]" in bd.run("mol", "current", ids[""])


def test_a_formula_bonds_to_a_molecule_with_its_defaults_phase_and_a_readable_name(bd):
    write_formula(bd, "base", step("a"))
    write_formula(bd, "arm", step("x", title="{{n}} {{d}}"), vars={"d": {"default": "D"}})
    base = pour(bd, "base", verb="wisp")[""]
    flags = ("--type", "parallel", "--ref", "arm-{{n}}", "--var", "n=7")
    assert "Spawned: 2" in bd.run("mol", "bond", "arm", base, *flags, "--dry-run")
    bonded = bd.json("mol", "bond", "arm", base, *flags)
    assert (bonded["result_id"], bonded["result_type"]) == (base, "compound_molecule")
    made = bd.show(f"{base}.arm-7.x")
    assert (made["title"], made["ephemeral"]) == ("7 D", True)
    assert bd.show(f"{base}.arm-7")["parent"] == base
    assert "already exists" in bd.fails("mol", "bond", "arm", base, *flags)
    assert "invalid --ref" in bd.fails("mol", "bond", "arm", base, "--ref", "{{n}}")
    lasting = bd.json("mol", "bond", base, "arm", "--pour")["id_mapping"]["arm"]
    assert lasting in bd.ids("blocked")
    with bd.open() as workspace:
        synced = workspace.tracker_store.events("tracker")
        assert not any(base.encode() in event.parts.body for event in synced)


def test_molecules_bond_in_sequence_but_not_in_a_circle(bd):
    write_formula(bd, "f", step("a"))
    first, second = pour(bd, "f"), pour(bd, "f")
    bd.run("mol", "bond", first[""], second[""], "--type", "conditional")
    assert bd.ids("ready") == [first["a"]]
    assert "cycle" in bd.fails("mol", "bond", second[""], first[""])
    bd.run("close", first["a"])
    assert bd.ids("ready") == [second["a"]]


def test_two_protos_make_a_compound_that_pours_in_order(bd):
    write_formula(bd, "f", step("a"))
    write_formula(bd, "g", step("b"))
    compound = bd.json("mol", "bond", "f", "g")["result_id"]
    shown = bd.json("mol", "show", compound)
    assert (shown["root"]["title"], shown["is_compound"]) == ("Compound: f + g", True)
    poured = bd.json("mol", "pour", compound)
    for key in ("f.a", "g.b"):
        assert bd.ids("ready", "--parent", poured["new_epic_id"]) == [poured["id_mapping"][key]]
        bd.run("close", poured["id_mapping"][key])
    assert bd.show(poured["new_epic_id"])["status"] == "closed"
    assert bd.json("mol", "pour", "f", "--attach", "g")["attached"] == 2


def test_a_distilled_molecule_pours_again_with_other_values(bd):
    gate = {"type": "timer", "timeout": "90s"}
    twins = [step("a", title="Ship auth"), step("b", "a", title="Ship auth", gate=gate)]
    write_formula(bd, "f", *twins, step("c", title="Thank the author"))
    root = pour(bd, "f")[""]
    assert "neither" in bd.fails("mol", "distill", root, "--var", "x=y")
    bd.fails("mol", "distill", root, "../escape")
    made = bd.json("mol", "distill", root, "again", "--var", "auth=part")
    assert (made["steps"], made["variables"]) == (3, ["part"])
    shown = bd.json("mol", "show", pour(bd, "again", "--var", "part=search")[""])
    titles = [issue["title"] for issue in shown["issues"][1:]]
    assert titles == ["Ship search", "Ship search", "Gate: timer", "Thank the author"]
    assert shown["issues"][3]["timeout"] == 90 * 10**9
    assert sum(edge["type"] == "blocks" for edge in shown["dependencies"]) == 2


def test_finished_epics_and_molecules_are_reported_stale(bd):
    write_formula(bd, "f", step("a"))
    ids, epic = pour(bd, "f"), bd.create("Epic", "-t", "epic", "-a", "ben")
    empty, waiting = bd.create("Empty", "-t", "epic"), bd.create("Waits", "--deps", epic)
    bd.run("close", bd.create("Kid", "--parent", epic), ids["a"])
    bd.run("reopen", ids[""])

    def stale(*flags):
        return {each["id"]: each for each in bd.json("mol", "stale", *flags)["stale_molecules"]}

    assert stale().keys() == {epic, ids[""]}
    assert stale("--blocking")[epic]["blocking_issues"] == [waiting]
    assert stale("--unassigned", "--all").keys() == {empty, ids[""]}


def test_what_needs_a_loop_waits_for_it_though_its_last_step_is_dropped(bd):
    body = [step("try"), step("report", "try", condition="{{loud}}")]
    write_formula(bd, "f", step("rounds", loop={"count": 2, "body": body}), step("end", "rounds"))
    ids = pour(bd, "f")
    bd.run("close", ids["rounds.iter1.try"])
    assert ready_titles(bd) == ["Try"]
    bd.run("close", ids["rounds.iter2.try"])
    assert ready_titles(bd) == ["End"]


def test_a_formula_is_not_bonded_to_itself(bd):
    write_formula(bd, "f", step("a"))
    assert "cannot bond f to itself" in bd.fails("mol", "bond", "f", "f")
