"""Input that is legal and odd: it is obeyed, warned of or refused, but never passed over."""

import json

import pytest

FORGERY = "x\nFORGED"


@pytest.fixture
def pair(bd):
    bd.create("A", "--id", "t-a")
    bd.create("B", "--id", "t-b")
    return bd


def test_a_flag_that_another_makes_idle_is_named(pair):
    for line, warning in (
        ("ready --explain -n 1", "--limit has no effect with --explain"),
        ("ready --gated -l web", "--label has no effect with --gated"),
        ("ready --mol t-a -p 1", "--priority has no effect with --mol"),
        ("search A --query B", "--query has no effect"),
        ("dep tree t-a --direction down --reverse", "--reverse has no effect"),
        ("close t-a --no-auto", "--no-auto has no effect without --continue"),
        ("close t-a --continue --claim-next", "--claim-next has no effect with --continue"),
    ):
        result = pair.attempt(*line.split())
        assert (result.code, warning in result.err) == (0, True), line
    assert pair.attempt("ready", "--explain", "-l", "web").err == ""


def test_a_dependency_type_without_effect_is_kept_with_a_warning(pair):
    assert "blocks nothing" in pair.attempt("dep", "add", "t-a", "t-b", "-t", "blocked-by").err
    assert pair.show("t-a")["dependencies"][0]["dependency_type"] == "blocked-by"
    assert pair.attempt("link", "t-b", "t-a", "-t", "related").err == ""


def test_a_misspelt_word_is_answered_with_the_right_one(bd):
    assert "did you mean add" in bd.fails("dep", "ad", "t-a", "t-b")
    assert "did you mean export.auto" in bd.attempt("config", "set", "export.atuo", "true").err
    for key in ("export.path", "import.path", "custom.export.auto"):
        assert bd.attempt("config", "set", key, "x").err == ""
    assert "use auto or explicit" in bd.fails("config", "set", "routing.mode", "atuo")


def test_only_bds_kinds_of_molecule_and_wisp_are_created(bd):
    assert "swarm, patrol, work" in bd.fails("create", "X", "--mol-type", "swram")
    assert 'invalid wisp-type "pong"' in bd.fails("create", "X", "--wisp-type", "pong")
    assert bd.json("list", "--include-ephemeral") == []


def test_a_filter_on_an_unknown_kind_is_refused(bd):
    assert 'invalid mol-type "swram"' in bd.fails("ready", "--mol-type", "swram")


def test_two_descriptions_are_refused_unless_they_agree(pair):
    assert "different values" in pair.fails("create", "X", "-d", "One", "--body", "Two")
    pair.run("update", "t-a", "-d", "Same", "-m", "Same")
    assert pair.show("t-a")["description"] == "Same"
    assert "would erase" in pair.fails("update", "t-a", "--body", "-")
    assert "description" not in pair.json("update", "t-a", "--body", "")[0]


def test_init_takes_one_role(team):
    project = team.repository()
    assert "both" in project.fails("init", "--role", "maintainer", "--contributor")
    assert not project.beads.exists()


def test_quiet_hides_confirmations_and_not_answers(pair):
    assert pair.run("-q", "kv", "set", "key", "Kept") == ""
    assert pair.run("-q", "remember", "Kept", "--key", "note") == ""
    for line in ("kv list", "memories", "remember note"):
        assert "Kept" in pair.run("-q", *line.split())
    assert "Nothing was deleted" in pair.run("-q", "delete", "t-a")


def test_a_script_reads_back_exactly_what_it_stored(bd):
    value = "one\r\ntwo\x1f\u202e."
    bd.run("kv", "set", "key", value)
    bd.run("config", "set", "custom.key", value)
    bd.create("T", "-d", value)
    for line in ("kv get key", "config get custom.key", "list --format {{.Description}}"):
        assert bd.run(*line.split()) == value + "\n"


def test_list_takes_the_values_of_the_global_format_flag(pair):
    assert pair.run("list", "--format", "text") == pair.run("list")
    assert pair.run("list", "--format", "JSON") == pair.run("list", "--json")


def test_a_line_break_in_a_name_forges_no_line(bd):
    names = dict.fromkeys(("title", "status", "issue_type", "assignee", "external_ref"), FORGERY)
    comment = {"author": FORGERY, "text": FORGERY, "created_at": "2026-01-01T00:00:00Z"}
    record = {"id": "t-a", **names, "labels": [FORGERY], "comments": [comment]}
    bd.run("import", "-", stdin=json.dumps(record))
    for line in (
        *("show t-a", "list --long", "list --format dot", "label list t-a", "label list-all"),
        *("count --by-assignee", "dep tree t-a", "dep tree t-a --format mermaid"),
        *("graph t-a --dot", "graph t-a --mermaid", "graph t-a --box", "graph t-a --compact"),
    ):
        text = bd.run(*line.split()).upper()
        assert ("FORGED" in text, "\nFORGED" in text, "#10;" in text) == (True, False, False), line


def test_a_key_that_json_has_no_room_for_is_named(bd):
    bd.run("kv", "set", "schema_version", "7")
    assert "BD_JSON_ENVELOPE" in bd.attempt("kv", "list", "--json").err
    assert bd.json("kv", "list", env={"BD_JSON_ENVELOPE": "1"})["data"] == {"schema_version": "7"}


def test_the_threads_of_several_messages_are_all_shown_once(pair):
    reply = pair.create("Re", "--deps", "replies-to:t-a")
    assert pair.ids("show", reply, "t-b", "t-a", "--thread") == ["t-a", reply, "t-b"]


def test_an_empty_point_in_time_is_not_the_present(pair):
    assert "--at" in pair.fails("list", "--at", "")
    assert "--as-of is empty" in pair.fails("show", "t-a", "--as-of", "")


def test_an_absurd_title_length_is_no_crash(pair):
    length = {"BD_OUTPUT_TITLE_LENGTH": "9" * 5000}
    assert pair.run("priority", "t-a", "1", env=length) == "✓ Set priority of t-a — A to P1\n"


def test_status_explains_more_blocked_issues_than_it_has_open(pair):
    pair.run("dep", "add", "t-b", "t-a")
    assert "wisps" not in pair.run("status")
    for title in "CD":
        pair.create(title, "--ephemeral", "--deps", "t-a")
    assert "3 (with wisps" in pair.run("status")
    assert len(pair.json("blocked")) == 3
