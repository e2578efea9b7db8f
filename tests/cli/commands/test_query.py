from tests.jsonl_lines import edge, issue, load

MATCHES = {
    "priority<=P1": "a",
    "type=bug or label=ui AND assignee=none": "a",
    "(type=bug OR label=ui) and not assignee=none": "b",
    "status=closed": "c",
    "status!=open": "c",
    "closed<1d": "c",
    'title="LOGIN page"': "a",
    "description=none AND label!=none": "b",
    "updated>7d": "new",
    "created<2020-06-01 AND id=t-*": "a b",
    "parent=t-a": "b",
    "metadata.size>9": "b",
    "metadata.Team=core": "b",
    "pinned=true": "pin",
    "ephemeral=true": "w",
}
FAULTS = {
    "colour=red": "unknown field 'colour'",
    "status=opne": "invalid status",
    "title>x": "title has no order",
    "(type=bug": "expected `)` at column 10, found the end",
    "type=bug label=x": "expected AND, OR or the end at column 10",
    'title="x': "an unclosed quote",
    "updated>whenever": "invalid time",
    "(" * 5000: "nested over 100 deep",
}


def test_queries_find_what_they_say(bd):
    load(
        bd,
        issue("t-a", title="Login page hangs", issue_type="bug", priority=1, description="Slow"),
        issue("t-b", labels=["ui"], assignee="zoe", metadata={"size": 10, "Team": "core"})
        | {"dependencies": [edge("t-a", "parent-child")]},
        issue("t-c", status="closed"),
        issue("t-pin", pinned=True),
        issue("u-w", ephemeral=True),
    )
    bd.create("Fresh", "--id", "t-new")
    found = {text: " ".join(id[2:] for id in bd.ids("query", text)) for text in MATCHES}
    assert found == MATCHES
    assert bd.ids("query", "priority=2", "--all", "--sort", "id", "-r", "-n", "2") == [
        "t-pin",
        "t-new",
    ]
    assert bd.run("query", "type=bug").startswith("Found 1 issue:\n○ t-a")


def test_a_faulty_query_says_where(bd):
    for text, fault in FAULTS.items():
        assert fault in bd.fails("query", text)


def test_parse_only_shows_the_precedence(bd):
    assert bd.run("query", "--parse-only", "a=1 or not b='x y' and c<2") == (
        'Parsed query: (a=1 OR (NOT b="x y" AND c<2))\n'
    )
