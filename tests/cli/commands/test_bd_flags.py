"""Flags and forms that bd gained up to 1.3.1."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest


def make(bd, *lines):
    """Each line is a hash, which is the title too, and then flags."""
    for line in lines:
        name, *flags = line.split()
        bd.run("create", name, "--id", f"t-{name}", *flags)


def closed_wisps(bd, **minutes_ago):
    lines = []
    for name, minutes in minutes_ago.items():
        time = (datetime.now(UTC) - timedelta(minutes=minutes)).isoformat()
        wisp = {"id": f"t-{name}", "title": name, "status": "closed", "ephemeral": True}
        lines.append(json.dumps(wisp | {"closed_at": time}))
    bd.run("import", "-", stdin="\n".join(lines))


def everything(bd):
    return sorted(bd.ids("list", "--all", "--include-ephemeral"))


def test_purge_takes_an_age_exactly(bd):
    closed_wisps(bd, old=100, young=80)
    result = bd.attempt("purge", "--older-than", "90m", "--force")
    assert (result.code, result.err, everything(bd)) == (0, "", ["t-young"])


def test_purge_drains_in_steps_the_first_closed_first(bd):
    closed_wisps(bd, b=20, a=10, c=30, needed=40)
    make(bd, "live --ephemeral --deps parent-child:t-needed")
    first = bd.json("purge", "--limit", "2", "--force")
    assert (first["purged_count"], first["remaining"], first["has_more"]) == (2, 1, True)
    assert first["live_dependent_skipped"] == 1
    assert everything(bd) == ["t-a", "t-live", "t-needed"]
    assert bd.json("purge", "--limit", "2", "--force")["has_more"] is False


def test_purge_reaches_issues_without_history_only_when_told(bd):
    make(bd, "local --no-history", "wisp --ephemeral", "lasting", "open --no-history")
    bd.run("close", "t-local", "t-wisp", "t-lasting")
    assert bd.json("purge", "--dry-run")["purge_count"] == 1
    assert "needs an age or a pattern" in bd.fails("purge", "--wisps-plane", "--force")
    bd.run("purge", "--wisps-plane", "--pattern", "*", "--force")
    assert everything(bd) == ["t-lasting", "t-open"]


def test_human_takes_its_text_in_one_of_several_ways(bd):
    make(bd, "a -l human", "b -l human --ephemeral", "c -l human -t message")
    assert sorted(bd.ids("human", "list")) == ["t-a", "t-b", "t-c"]
    assert "cannot combine" in bd.fails("human", "respond", "t-a", "yes", "-r", "no")
    assert "more than one source" in bd.fails("human", "respond", "t-a", "yes", "--stdin")
    assert "cannot be empty" in bd.fails("human", "respond", "t-a")
    bd.run("human", "respond", "t-a", "go", "ahead")
    bd.run("human", "respond", "t-b", "--stdin", stdin="piped")
    said = [bd.json("comments", each)[0]["text"] for each in ("t-a", "t-b")]
    assert said == ["Response: go ahead", "Response: piped"]
    assert (
        bd.json("human", "dismiss", "t-c", "not needed")["close_reason"] == "Dismissed: not needed"
    )


def test_orphans_are_chosen_by_label(bd):
    make(bd, "aaa -l ui,web", "bbb -l web", "ccc")
    author = ("-c", "user.name=Ana", "-c", "user.email=ana@example.com")
    bd.git(*author, "commit", "--allow-empty", "-m", "Do t-aaa, t-bbb and t-ccc")
    assert [o["issue_id"] for o in bd.json("orphans", "--label-any", "ui,web")] == [
        "t-aaa",
        "t-bbb",
    ]
    assert "is empty" in bd.fails("orphans", "--fix", "--label", "")
    bd.run("orphans", "--fix", "--label", "ui,web")
    assert sorted(bd.ids("list")) == ["t-bbb", "t-ccc"]


@pytest.mark.parametrize("listing", [("list",), ("ready",), ("query", "status=open")])
def test_an_offset_pages_through_a_listing(bd, listing):
    make(bd, "a -p 0", "b -p 1", "c -p 2")
    assert bd.ids(*listing, "--offset", "1") == ["t-b", "t-c"]
    page = bd.attempt("--json", *listing, "--offset", "1", "--limit", "1")
    assert [row["id"] for row in json.loads(page.out)] == ["t-b"]
    assert "1 issue after the first 1; more match" in page.err
    assert bd.ids(*listing, "--offset", 10**30, "--limit", "1") == []


def test_list_names_edges_and_puts_blockers_first(bd):
    make(bd, "base -p 3", "aside -p 4", "top -p 0 --deps t-base,related:t-aside")
    lines = bd.run("list", "--deps", "--limit", "9").splitlines()[:3]
    assert [re.search(r"t-\w+", line)[0] for line in lines] == ["t-base", "t-aside", "t-top"]
    assert lines[2].endswith("(needs t-base)")
    assert "related t-aside" in bd.run("list", "--deps=all")
    assert "scheduling" in bd.fails("list", "--deps=some")
    assert "no effect" in bd.attempt("list", "--deps", "--flat").err


def test_list_says_why_it_has_no_wisps_of_a_type(bd):
    make(bd, "beat --wisp-type heartbeat")
    assert "--include-ephemeral" in bd.attempt("list", "--wisp-type", "heartbeat").err
    assert bd.ids("list", "--wisp-type", "heartbeat", "--include-ephemeral") == ["t-beat"]


def test_a_storage_class_decides_whether_an_issue_syncs(bd):
    for name in ("versioned", "unversioned", "ephemeral"):
        make(bd, f"{name} --storage-class {name}")
    assert sorted(bd.ids("list")) == ["t-unversioned", "t-versioned"]
    assert bd.show("t-ephemeral")["ephemeral"]
    assert "invalid storage class" in bd.fails("create", "X", "--storage-class", "cold")
    assert "syncs" in bd.fails("create", "X", "--storage-class", "versioned", "--ephemeral")
    [planned] = bd.json("create", "-f", "-", "--storage-class", "ephemeral", stdin="## Planned")
    assert planned["ephemeral"]


def test_an_empty_description_from_a_pipe_is_doubted_unless_allowed(bd):
    assert "is empty" in bd.attempt("create", "X", "--stdin").err
    allowed = bd.attempt("create", "X", "--stdin", "--allow-empty-description")
    assert (allowed.code, allowed.err) == (0, "")


def test_an_empty_title_and_a_reserved_key_are_refused_in_bds_words(bd):
    assert "cannot be empty" in bd.fails("create", "")
    assert "reserved" in bd.fails("kv", "set", "memory.x", "y")


def test_epic_status_leaves_out_epics_with_no_children(bd):
    make(bd, "bare -t epic", "full -t epic", "part --deps parent-child:t-full")
    assert [each["epic"]["id"] for each in bd.json("epic", "status")] == ["t-full"]


def test_gates_take_a_title_and_are_listed_by_issue(bd):
    make(bd, "a", "b")
    bd.run("gate", "create", "--blocks", "t-a", "--title", "Sign-off")
    bd.run("gate", "create", "--blocks", "t-b")
    assert [gate["title"] for gate in bd.json("gate", "list", "t-a")] == ["Sign-off"]
    assert [gate["title"] for gate in bd.json("gate", "list", "t-b")] == ["Gate: human"]


def test_types_name_the_sections_that_lint_asks_for(bd):
    make(bd, "a -t bug")
    types = {each["name"]: each for each in bd.json("types", "--sections")}
    assert types["bug"]["sections"] == ["## Steps to Reproduce", "## Acceptance Criteria"]
    assert all(name in bd.attempt("lint").out for name in types["bug"]["sections"])
    assert "sections" not in types["chore"]
    assert "(none)" in bd.run("types", "--sections")


def test_a_graph_of_open_work_leaves_out_the_closed_and_deferred(bd):
    make(bd, "done -s closed", "later -s deferred", "first", "next --deps t-done,t-later,t-first")
    for scope in ("t-next", "--all"):
        drawn = bd.run("graph", scope, "--open")
        assert set(re.findall(r"t-\w+", drawn)) == {"t-first", "t-next"}
        assert "LAYER 1" in drawn


def test_dep_skips_an_absent_id_among_several_and_caps_a_tree(bd):
    make(bd, "a", "b --deps t-a")
    result = bd.attempt("dep", "list", "t-b", "t-absent", "t-b", "--json")
    assert [edge["depends_on_id"] for edge in json.loads(result.out)] == ["t-a"]
    assert "(skipped)" in result.err
    assert "no issue found" in bd.fails("dep", "list", "t-absent")
    assert "too many rows" in bd.fails("dep", "tree", "t-b", "--max-rows", "1", code=2)


def test_exports_leave_out_an_owner_or_stop_early(bd):
    make(bd, "a --actor ana", "b --actor ben", "c --actor cy")
    exported = bd.run("export", "--all", "--exclude-owner", "ana", "--exclude-owner", "cy")
    assert json.loads(exported)["id"] == "t-b"
    assert "is empty" in bd.fails("export", "--exclude-owner", "")
    rows = bd.run("events", "export").splitlines()
    assert bd.run("events", "export", "--limit", "2").splitlines() == rows[:2] != rows


def test_config_is_validated_and_shown_by_source(bd):
    bd.run("config", "set", "custom.team", "web")
    bd.run("config", "set", "export.interval", "5s")
    bd.run("config", "set", "--force-git-tracked", "github.token", "secret")
    assert "secret" not in (bd.beads / "config.yaml").read_text("utf-8")
    assert bd.json("config", "validate")["valid"] is True

    def keys(source, **options):
        return {each["key"] for each in bd.json("config", "show", "--source", source, **options)}

    assert keys("database") == {"custom.team", "issue_prefix"}
    assert "export.interval" in keys("config.yaml")
    assert keys("env", env={"BD_EXPORT_INTERVAL": "9s"}) == {"export.interval"}
    (bd.beads / "config.yaml").write_text("export.interval: soon\n")
    result = bd.attempt("config", "validate", "--json")
    assert result.code == 1
    assert "export.interval" in json.loads(result.out)["issues"][0]


@pytest.mark.parametrize("words", [(), ("--dry-run",), ("--yes",), ("schema", "--force")])
def test_migrate_has_nothing_to_do(bd, words):
    assert "Nothing needs migrating" in bd.run("migrate", *words, "--cpu-profile")


def test_a_variable_keeps_sync_off_gits_origin(team):
    ana = team.clone("ana")
    ana.create("Private")
    for command in (("sync",), ("dolt", "push")):
        ana.attempt(*command, env={"BD_NO_REMOTE_ADOPT": "1"})
    assert not ana.git("ls-remote", "origin")


def test_completion_can_do_without_descriptions(bd):
    def offered(*flags):
        instruction = re.search(r"_BD_COMPLETE=(\w+)", bd.run("completion", "zsh", *flags))[1]
        env = {"_BD_COMPLETE": instruction, "COMP_WORDS": "bd undef", "COMP_CWORD": "1"}
        return bd.start(env=env).communicate()[0].splitlines()[1:]

    assert offered("--no-descriptions") == ["undefer", "_"] != offered()


def test_a_variable_names_the_only_freeze_marker(bd):
    marker = bd.path / "frozen"
    env = {"BD_MIGRATION_FREEZE_FILE": str(marker)}
    marker.touch()
    for write in (("q", "New"), ("config", "set", "export.auto", "true")):
        assert str(marker) in bd.fails(*write, env=env, code=14)
    assert bd.json("list", env=env) == []
    marker.rename(bd.path / "MIGRATION-FREEZE")
    bd.run("q", "New", env=env)


def test_eligible_epics_are_closed_with_a_reason(bd):
    make(bd, "epic -t epic", "part -s closed --deps parent-child:t-epic")
    bd.run("epic", "close-eligible", "--reason", "Shipped in 2.0")
    assert bd.show("t-epic")["close_reason"] == "Shipped in 2.0"


def test_the_next_step_is_anothers_if_none_is_free_but_is_never_taken_from_them(bd):
    step = "--deps parent-child:t-mol"
    make(bd, "mol -t epic", f"theirs -p 0 -a ben {step}", f"free -p 3 {step}")
    assert bd.json("mol", "current", "t-mol")[0]["next_step"]["id"] == "t-free"
    assert "next_step" not in bd.json("close", "t-free", "--continue")["continue"]
    assert bd.json("mol", "current", "t-mol")[0]["next_step"]["id"] == "t-theirs"


def test_a_lease_names_its_node_in_show_and_through_an_export(team):
    here, there = team.project("here"), team.project("there")
    here.run("config", "set", "node_id", "laptop")
    make(here, "a")
    here.run("update", "t-a", "--claim")
    assert here.show("t-a")["lease_granted_node"] == "laptop"
    there.run("import", "-", stdin=here.run("export"))
    assert json.loads(there.run("export"))["lease_granted_node"] == "laptop"


def test_a_status_selects_among_what_nothing_holds_back(bd):
    started = "-s in_progress"
    make(bd, "open -p 1", f"free -p 0 {started}", f"held {started} --deps t-open")
    make(bd, "ice -s deferred", f"below {started} --deps parent-child:t-ice")
    make(bd, f"later {started} --defer +2d", f"flow {started} -t molecule")
    assert bd.ids("list", "--ready") == bd.ids("list", "--ready", "--status", "all") == ["t-open"]
    assert bd.ids("list", "--ready", "--status", "in_progress") == ["t-free"]
    assert bd.ids("list", "--ready", "--status", "open,in_progress") == ["t-free", "t-open"]


def test_the_reason_for_deferring_joins_the_notes(bd):
    make(bd, "a --notes Begun")
    bd.run("defer", "t-a", "--reason", "Waits for the API")
    issue = bd.show("t-a")
    assert (issue["status"], issue["notes"]) == ("deferred", "Begun\nWaits for the API")


def test_ready_work_is_chosen_and_claimed_by_a_labels_shape(bd):
    make(bd, "a -p 0 -l ui", "b -p 1 -l tech-debt", "c -l tech-legacy")
    assert bd.ids("ready", "--label-pattern", "tech-*") == ["t-b", "t-c"]
    assert "after the first 3" in bd.run("ready", "--offset", "5")
    assert "cannot be combined" in bd.fails("ready", "--claim", "--offset", "1")
    assert "is empty" in bd.fails("ready", "--claim", "--label-regex", "")
    assert bd.ids("ready", "--claim", "--label-regex", "leg.cy$") == ["t-c"]
