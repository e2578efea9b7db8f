"""Config, routes and the bookbag say what they pass over."""

import json
from pathlib import Path


def test_doctor_names_a_config_value_that_has_no_effect(bd):
    text = "export:\n  auto: true\nexport.auto: false\nrepos:\n  additional:\n    - path: ../lib\n"
    (bd.beads / "config.yaml").write_text(text)
    report = bd.run("doctor")
    assert "hides were left out: export.auto on line 2" in report
    assert "not plain were left out: repos.additional" in report


def test_a_second_route_for_a_prefix_is_mentioned(bd, team):
    theirs = team.project("lib", prefix="lib").create("Parser")
    routes = [{"prefix": "lib", "path": "../lib"}, {"prefix": "lib-", "path": "../fork"}]
    (bd.beads / "routes.jsonl").write_text("\n".join(map(json.dumps, routes)))
    said = bd.attempt("show", theirs)
    assert (said.code, "routes for lib- were left out: ../fork" in said.err) == (0, True)


def test_records_that_lie_too_deep_are_mentioned(bd, tmp_path):
    folder = tmp_path / "bags" / "owner" / "repo"
    folder.mkdir(parents=True)
    (folder / "t-1.json").write_text('{"bead": "t-1", "output": "Done"}')
    assert f"left out: {folder}" in bd.attempt("bookbag", "import", tmp_path / "bags").err


def test_a_judge_sees_the_students_keys_and_not_the_other_judges(bd):
    work = bd.create("Work")
    bd.run("bookbag", "submit", work, "--output", "Done", "--set", "pr=12")
    bd.run("bookbag", "verdict", work, "--judge", "coo", "--verdict", "FAIL", "--set", "hint=bad")
    [queued] = bd.json("bookbag", "list", "--needs", "cto")
    for view in (queued, bd.json("bookbag", "show", work, "--judge", "cto")):
        assert (view["pr"], "hint" in view) == (12, False)


def test_an_export_keeps_a_file_that_it_cannot_read(bd, tmp_path):
    bd.run("bookbag", "submit", bd.create("Work"), "--output", "Done")
    [path] = bd.json("bookbag", "export", tmp_path / "bags")["written"]
    Path(path).write_text('{"cto_verdict": "FAIL",}')
    assert "is kept as .bak" in bd.attempt("bookbag", "export", tmp_path / "bags").err
    assert "FAIL" in Path(path + ".bak").read_text()


def test_edits_to_a_copy_are_not_lost_in_silence(bd, team):
    library = team.project("lib", prefix="lib")
    edited, discussed, plain = map(library.create, ("Edited", "Discussed", "Plain"))
    bd.run("repo", "add", "../lib")
    bd.run("repo", "sync")
    bd.run("update", edited, "--design", "Mine")
    bd.run("comment", discussed, "Mine")
    library.run("update", edited, plain, "-p", "0")
    assert bd.attempt("repo", "sync").err.strip().endswith(f"is lost: {edited}")
    assert bd.attempt("repo", "remove", "../lib").err.strip().endswith(f"is lost: {discussed}")
