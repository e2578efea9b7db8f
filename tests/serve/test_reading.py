"""The reads, against what the commands print."""

import pytest

from tests.jsonl_lines import issue, jsonl


@pytest.fixture
def family(bd):
    """t-a has the child t-a.1 and the grandchild t-a.1.1; t-b waits for t-c, and t-d is closed."""
    for name in "abcd":
        bd.create(name.upper(), "--id", f"t-{name}", "-d", "Long", "-l", name)
    bd.create("Child", "--parent", "t-a", "-t", "bug")
    bd.create("Grandchild", "--parent", "t-a.1")
    bd.run("dep", "add", "t-b", "t-c")
    bd.run("dep", "add", "t-b", "t-d")
    bd.run("close", "t-d")
    bd.run("comment", "t-c", "Seen")


def test_listings_are_those_of_the_commands(bd, api, family):
    for path, command in {
        "ready?exclude_type=bug,epic&sort=oldest": "ready --exclude-type bug,epic --sort oldest",
        "ready?parent=t-a&brief=1": "ready --parent t-a --brief",
        "ready?label_any=a&label_any=c&label_regex=^c": "ready --label c",
        "issues?sort=priority&all=true": "list --all",
        "issues?status=closed": "list --status closed",
        "issues:query?q=created%3Eyesterday": "query created>yesterday",
        "issues:query?q=type%3Dtask&sort=id&reverse=1": "query type=task --sort id -r",
        "dependencies/tree?root_id=t-b": "dep tree t-b",
    }.items():
        assert api.get(path) == {"items": bd.json(*command.split()), "has_more": False}, path
    assert api.get("stats")["summary"] == bd.json("status")["summary"]
    assert api.get("ready?limit=1")["has_more"] and api.get("ready:count") == {"total": 4}
    assert api.get("issues:count?group_by=type") == {"total": 6, "groups": {"bug": 1, "task": 5}}
    assert api.get("issues:count?id=t-a,t-d&status=open&desc_contains=lo") == {"total": 1}
    assert api.ids("issues?parent=t-a") == ["t-a.1.1", "t-a.1"]
    assert api.ids("issues?parent=t-absent") == api.ids("ready?type=absent") == []
    assert api.refusal("issues?type=absent", "GET")["status"] == 400


def test_one_issue_is_found_by_its_whole_id_alone(bd, api, family):
    shown = bd.show("t-c")
    shown.pop("schema_version", None)
    assert api.get("issues/t-c?include_comments=1&include_dependents=1") == shown
    plain = api.get("issues/t-c")
    assert plain["comments_omitted"] and not plain.keys() & {"comments", "dependents"}
    assert "description" not in api.get("issues/t-b?brief_deps=1")["dependencies"][0]
    assert bd.show("c") and api.refusal("issues/c", "GET") == {"status": 404, "code": "not_found"}


def test_edges_are_listed_counted_and_summed_up(api, family):
    edges = api.get("dependencies?issue_id=t-b&issue_id=t-x&issue_id=t-a.1&type=blocks")
    assert {edge["depends_on_id"] for edge in edges["items"]} == {"t-c", "t-d"}
    assert edges["missing"] == ["t-x"]
    assert api.get("dependencies:count?issue_id=t-c&issue_id=t-x&direction=in")["anchors"] == [
        {"id": "t-c", "count": 1, "missing": False},
        {"id": "t-x", "count": 0, "missing": True},
    ]
    closed = api.get("dependencies:count?issue_id=t-c&direction=in&status=closed")
    assert closed["anchors"][0]["count"] == 0
    assert api.get("dependencies/blocking?issue_id=t-b&issue_id=t-c&issue_id=t-a.1")["items"] == [
        {"id": "t-b", "blocked_by": ["t-c"], "blocks": []},
        {"id": "t-c", "blocked_by": [], "blocks": ["t-b"]},
        {"id": "t-a.1", "blocked_by": [], "blocks": [], "parent": "t-a"},
    ]
    assert api.ids("issues/t-b/related?direction=out") == ["t-c", "t-d"]
    assert api.ids("issues/t-a/related?direction=in&type=blocks") == []


@pytest.mark.parametrize("sort", ["created", "priority"])
def test_pages_miss_and_repeat_nothing_while_others_write(bd, api, sort):
    rows = [
        issue(f"t-{n}", priority=n % 5, created_at=f"2026-01-0{1 + n % 3}T00:00:00Z", status=status)
        for n, status in enumerate(["open", "closed"] * 12)
    ]
    bd.run("import", "-", stdin=jsonl(*rows))
    rows.sort(key=lambda row: row["id"])
    rows.sort(key=lambda row: row["created_at"], reverse=True)
    rows.sort(key=lambda row: row["priority"] if sort == "priority" else 0)

    path, seen = f"issues?all=1&limit=5&sort={sort}", []
    page = api.get(path)
    while True:
        seen += [item["id"] for item in page["items"]]
        assert page["has_more"] == ("next_cursor" in page)
        if not page["has_more"]:
            break
        cursor = page["next_cursor"]
        bd.run("delete", seen[-1], "--force")
        bd.create("Newer", "-p0")
        page = api.get(f"{path}&cursor={cursor}")

    assert seen == [row["id"] for row in rows]
    other = "priority" if sort == "created" else "created"
    for query in (f"sort={other}&cursor={cursor}", "cursor=%C3%A9"):
        assert api.refusal(f"issues?{query}", "GET")["code"] == "invalid_cursor"


def test_a_regex_that_would_never_end_is_refused(api, monkeypatch):
    monkeypatch.setattr("beadlog.projections.values.patterns.TIMEOUT_S", 0.05)
    api.create("Labelled", labels=["a" * 200 + "!"])
    assert "takes over" in api.send("GET", "ready?label_regex=^(a|aa)%2B$").json["detail"]


def test_settings_hide_secrets_and_keep_this_machines_out_of_reach(bd, api):
    assert api.call("PUT", "config/custom.api-key", {"value": "s3cret"}) == {
        "key": "custom.api-key",
        "redacted": True,
    }
    bd.run("config", "set", "custom.monkey", "shown")
    assert [each.get("value") for each in api.get("config")["items"]] == [None, "shown", "t"]
    assert api.get("config/custom.absent") == {"key": "custom.absent", "redacted": False}
    for key in ("export.path", "sign.key", "issue_prefix", "status.custom", "kv.x"):
        assert api.send("PUT", f"config/{key}", {"value": "Not Allowed"}).status == 400


def test_a_memory_may_have_a_slash_in_its_key(api):
    assert not api.call("POST", "memories", {"content": "One", "key": "a/b"})["replaced"]
    assert api.call("POST", "memories", {"content": "Two", "key": "a/b"})["replaced"]
    assert api.get("memories?search=TW")["items"] == [api.get("memories/a%2Fb")]
    assert api.send("DELETE", "memories/a").status == 404
