"""`--fields`: small answers from every command that prints issues."""

import json

import pytest


@pytest.fixture
def two(bd):
    bd.create("Schema", "--id", "t-a", "-d", "Long text", "--metadata", '{"id": 1, "title": 2}')
    bd.create("API", "--id", "t-b", "-d", "Long text", "--deps", "t-a", "-t", "epic")
    bd.create("Step", "--parent", "t-b", "-d", "Long text")
    return bd


def test_every_issue_in_an_answer_is_cut_down_wherever_it_stands(two):
    two.run("bookbag", "submit", "t-a", "--output", "Done")
    for line in (
        *("list", "ready", "ready --explain", "blocked", "show t-a t-b", "search Schema"),
        *("query status=open", "children t-b", "dep list t-b", "dep tree t-b", "epic status"),
        *("graph t-b", "history t-a", "create New", "note t-a Hi", "update t-a -p 1"),
        *("ready --claim", "close t-a --suggest-next", "closes", "reopen t-a"),
    ):
        answer = two.attempt(*line.split(), "--fields", "id,title")
        assert (answer.code, answer.err) == (0, ""), line
        assert '"title"' in answer.out and '"issue_type"' not in answer.out, line
        assert "Long text" not in answer.out and json.loads(answer.out), line


def test_fields_come_in_the_order_given_and_neighbours_are_cut_too(two):
    (shown,) = two.json("show", "t-a", "--fields", "title, id", "--fields=dependents,metadata")
    assert list(shown.items()) == [
        ("title", "Schema"),
        ("id", "t-a"),
        ("dependents", [{"title": "API", "id": "t-b"}]),
        ("metadata", {"id": 1, "title": 2}),
    ]
    table = two.run("ready", "--csv", "--fields", "title,assignee")
    assert table.split() == ['\ufeff"title","assignee"', '"Schema",""']


def test_a_wrong_field_is_refused_before_anything_is_written(two):
    assert "did you mean title?" in two.fails("ready", "--claim", "--fields", "id,titel")
    assert "--fields is empty" in two.fails("list", "--fields", ",")
    assert two.show("t-a")["status"] == "open"


def test_an_answer_with_no_issues_stays_whole_and_says_so(two):
    for command in ("count", "export"):
        answer = two.attempt(command, "--fields", "id")
        assert answer.out == two.run(command, "--json") and "no effect" in answer.err
    refused = two.attempt("show", "t-none", "--fields", "id")
    assert json.loads(refused.out)["error"] and "no effect" not in refused.err
