"""Creating, changing and deleting issues."""

import json

import pytest

PLAN = """# Sprint

## Fix login
It times out.

```sh
## not a title
```

### Steps to Reproduce
Wait.

### Priority
P1

### Type
Bug

### Labels
auth, web

### Dependencies
- t-base

---

## Write docs
### Acceptance Criteria
They exist.
"""


def write(bd, name, text, encoding="utf-8"):
    (bd.path / name).write_bytes(text.encode(encoding))
    return name


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_a_markdown_file_becomes_issues(bd, encoding, end):
    bd.create("Base", "--id", "t-base")
    path = write(bd, "plan.md", PLAN.replace("\n", end), encoding)
    assert len(bd.json("create", "-f", path, "--dry-run")) == 2
    assert bd.json("count")["count"] == 1
    login, docs = bd.json("create", "-f", path, "-l", "sprint")
    assert (login["title"], login["priority"], login["issue_type"]) == ("Fix login", 1, "bug")
    assert login["labels"] == ["auth", "sprint", "web"]
    assert login["description"].endswith("## not a title\n```\n\n### Steps to Reproduce\nWait.")
    assert bd.ids("dep", "list", login["id"]) == ["t-base"]
    assert docs["acceptance_criteria"] == "They exist."


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("## A\n## B\n### Priority\nhigh\n", "plan.md:3: invalid priority"),
        ("## A\n## B\n### Type\nchaos\n", "plan.md:2: invalid issue type"),
        ("## A\n### Dependencies\nt-none\n", "plan.md:2: no issue found"),
        ("## A\n<<<<<<< HEAD\n", "plan.md:2: git conflict marker"),
        ("## A\n```\n## B\n", "plan.md:2: this code block never ends"),
        ("Just prose\n", "no issues found in plan.md"),
    ],
)
def test_a_bad_markdown_file_is_named_by_line_and_creates_nothing(bd, text, message):
    assert message in bd.fails("create", "-f", write(bd, "plan.md", text))
    assert bd.json("list") == []


def test_a_graph_is_created_whole_or_not_at_all(bd):
    nodes = [
        {"key": "a", "title": "Step", "parent_key": "e", "priority": 0, "metadata": {"n": 1}},
        {"key": "b", "title": "Next", "parent_key": "e", "colour": "red"},
        {"key": "e", "title": "Epic", "type": "epic"},
    ]
    forth, back = {"from_key": "b", "to_key": "a"}, {"from_key": "a", "to_key": "b"}

    def attempt(*edges):
        return bd.attempt(
            "create", "--graph", "-", "--json", stdin=json.dumps({"nodes": nodes, "edges": edges})
        )

    assert "edge 2: adding dependency would create a cycle" in attempt(forth, back).err
    assert "to_key 'z' names no node" in attempt({"from_key": "a", "to_key": "z"}).err
    assert "input:2: invalid JSON" in bd.fails("create", "--graph", "-", stdin='{\n"nodes" []}')
    assert bd.json("list") == []
    result = attempt(forth)
    ids = json.loads(result.out)["ids"]
    assert "left out: colour" in result.err
    assert bd.ids("blocked") == [ids["b"]]
    step = bd.show(ids["a"])
    assert (step["parent"], step["priority"], step["metadata"]) == (ids["e"], 0, {"n": 1})


@pytest.mark.parametrize("flags", [("--deps", "t-none"), ("--deps", "likes:t-a"), ("--deps", "a")])
def test_an_issue_whose_edge_fails_is_not_created(bd, flags):
    bd.create("There", "--id", "t-a")
    bd.fails("create", "New", *flags)
    bd.fails("create", "New", *flags, "--dry-run")
    assert bd.ids("list") == ["t-a"]


def test_the_rarer_flags_of_create(bd):
    issue = bd.json("create", "T", "-d", "Why", "--skills", "Go", "--context", "Old", "--defer=+1d")
    assert issue["description"] == "Why\n\n## Required Skills\nGo\n\n## Context\nOld"
    assert issue["status"] == "deferred"
    event = bd.json("create", "E", "-t", "event", "--event-category", "up", "--event-actor", "bot")
    assert (event["event_kind"], event["actor"], event["created_by"]) == ("up", "bot", "alice")
    assert "type event" in bd.fails("create", "E", "--event-payload", "{}")
    assert "looks like a flag" in bd.fails("create", "--", "-x")
    assert "prefix mismatch" in bd.fails("create", "P", "--prefix", "hq")
    bd.run("config", "set", "allowed_prefixes", "hq")
    assert bd.create("P", "--prefix", "hq").startswith("hq-")
    assert bd.json("create", "W", "--wisp-type", "ping")["ephemeral"]
    assert bd.run("q", "Two", "words", "--parent", issue["id"], "--json") == f"{issue['id']}.1\n"


def test_a_project_can_ask_for_descriptions_and_sections(bd):
    assert "Steps to Reproduce" in bd.fails("create", "B", "-t", "bug", "--validate")
    bd.run("config", "set", "create.require-description", "true")
    assert "description is required" in bd.fails("create", "T")
    bd.run("config", "set", "validation.on-create", "warn")
    assert "Acceptance Criteria" in bd.attempt("create", "T", "-d", "Why").err
    bd.run("config", "set", "validation.on-create", "error")
    bd.fails("create", "T", "-d", "Why")
    bd.run("create", "T", "-d", "Why", "--acceptance", "It works")
    assert bd.run("count") == "2\n"


def test_an_update_applies_wholly_or_not_at_all(bd):
    issue = bd.create("Before", "-d", "Kept", "-l", "a")
    bd.fails("update", issue, "--title", "After", "--add-label", "b", "--parent", "t-none")
    bd.fails("update", issue, "--title", "After", "--notes", "x", "--append-notes", "y")
    bd.fails("update", issue, "--title", "After", "--set-metadata", "bad key=1")
    assert "--allow-empty-description" in bd.fails("update", issue, "--stdin")
    after = bd.show(issue)
    assert (after["title"], after["description"], after["labels"]) == ("Before", "Kept", ["a"])
    (after,) = bd.json("update", issue, "--stdin", "--allow-empty-description", "--set-labels=")
    assert not after.keys() & {"description", "labels"}


def test_set_metadata_types_only_what_json_would(bd):
    values = {"n": "1.5", "t": "true", "z": "null", "zip": "007", "list": "[1]", "e": ""}
    flags = (f"--set-metadata={key}={value}" for key, value in values.items())
    (issue,) = bd.json("update", bd.create("T"), *flags)
    assert issue["metadata"] == values | {"n": 1.5, "t": True, "z": None}


@pytest.mark.parametrize(
    ("local", "lasting"), [("--ephemeral", "--persistent"), ("--no-history", "--history")]
)
def test_an_issue_made_lasting_reaches_other_clones(team, local, lasting):
    ana, ben = team.clone("ana"), team.clone("ben")
    issue = ana.create("Mine", local)
    ana.run("update", issue, lasting, "-p0")
    team.sync()
    assert ben.show(issue)["priority"] == 0


def test_the_one_field_shorthands(bd):
    issue = bd.create("T")
    assert bd.run("assign", issue, "bob") == f"✓ Assigned {issue} — T to bob\n"
    assert bd.run("priority", issue, "p0") == f"✓ Set priority of {issue} — T to P0\n"
    assert bd.json("tag", issue, " x ")["labels"] == ["x"]
    assert bd.json("note", issue, "one", "two")["notes"] == "one two"
    assert "assignee" not in bd.json("assign", issue, "")
    assert "reserved" in bd.fails("label", "add", issue, "provides:api")
    assert "cannot be empty" in bd.fails("comment", issue, " ")
    assert "more than one source" in bd.fails("note", issue, "text", "--stdin")
    bd.fails("comments", "list")
    child = bd.create("C", "--parent", issue)
    assert bd.json("label", "propagate", issue, "y")[0]["issue_id"] == child
    assert bd.json("label", "list", child) == ["x", "y"]


def test_a_deleted_comment_says_how_to_get_it_out_of_history(bd):
    issue = bd.create("T")
    comment = bd.json("comment", issue, "token-one", "--author", "bob")["id"]
    assert bd.json("comments", "edit", issue, comment[:8], "token-two")["text"] == "token-two"
    assert "token-two" in bd.run("comments", issue)
    result = bd.attempt("comments", "delete", issue, comment)
    assert "stays in history" in result.err
    assert bd.json("comments", issue) == []
    for line in result.err.splitlines()[1:]:
        bd.run(*line.split()[1:])
    assert not any(b"token-" in path.read_bytes() for path in bd.beads.rglob("*.seg"))


def test_delete_previews_refuses_to_orphan_and_cascades(bd):
    base = bd.create("Base")
    user = bd.create("User", "--deps", base, "-d", f"After {base}.")
    top = bd.create("Top", "--deps", user, "-d", f"See {user}")
    assert "has dependents not in deletion set" in bd.fails("delete", base)
    assert "DELETE PREVIEW" in bd.run("delete", base, "--cascade", "--force", "--dry-run")
    bd.fails("delete", base, "t-none", "--force")
    assert bd.json("delete", base, "--force")["references_updated"] == 1
    assert bd.show(user)["description"] == f"After [deleted:{base}]."
    listed = write(bd, "ids.txt", f"# old\r\n\r\n{user}\r\n", "utf-8-sig")
    assert bd.json("delete", "--from-file", listed, "--cascade", "-f")["deleted"] == [user, top]
    assert bd.json("list", "--all") == []
