import json
import re
from html.parser import HTMLParser

import pytest

from tests.jsonl_lines import edge, issue, load

HOSTILE = '"]</title><script>x()</script>\\\x1b[2J'


@pytest.fixture
def diamond(bd):
    load(
        bd,
        issue("t-1", title="Dig", status="closed"),
        issue("t-2", title="種を買う"),
        issue("t-3", title="Plant", dependencies=[edge("t-1"), edge("t-2")]),
        issue("t-4", title="Water", dependencies=[edge("t-3"), edge("t-1")]),
        issue("t-5", title="Alone"),
    )
    return bd


def test_the_drawing_routes_long_arrows_round_the_boxes(diamond):
    assert diamond.run("graph", "t-3").splitlines()[:10] == [
        "📊 Dependency graph for t-3 (4 issues, 3 layers)",
        "LAYER 0             LAYER 1          LAYER 2",
        "┌────────────┐      ┌─────────┐      ┌─────────┐",
        "│ ✓ Dig      │─╮    │ ● Plant │─╮    │ ● Water │",
        "│ t-1 P2     │ ├─┬─▶│ t-3 P2  │ ╰─┬─▶│ t-4 P2  │",
        "└────────────┘ │ │  └─────────┘   │  └─────────┘",
        "┌────────────┐ ╰─│───╮            │",
        "│ ○ 種を買う │───╯   ╰────────────╯",
        "│ t-2 P2     │",
        "└────────────┘",
    ]


def test_lists_by_layer_name_what_each_issue_needs(diamond):
    assert "LAYER 1\n└── ● t-3 P2 Plant  (needs t-1, t-2)\n" in diamond.run(
        "graph", "3", "--compact"
    )
    assert "│ needs t-3, t-1 │" in diamond.run("graph", "3", "--box")
    assert diamond.json("graph", "3")["layout"]["Layers"] == [["t-1", "t-2"], ["t-3"], ["t-4"]]


def test_all_gives_the_unclosed_issues_in_linked_groups(diamond):
    groups = [list(group["IssueMap"]) for group in diamond.json("graph", "--all")]
    assert groups == [["t-2", "t-3", "t-4"], ["t-5"]]
    assert '"t-2" -> "t-3" [style=solid];' in diamond.run("graph", "--all", "--dot")
    assert "  n0 --> n1\n" in diamond.run("graph", "--all", "--format", "mermaid")
    assert "either an issue ID or --all" in diamond.fails("graph", "t-1", "--all")


def test_a_cycle_is_drawn_and_fails_the_check(bd):
    assert bd.json("graph", "check")["clean"] is True
    load(bd, issue("t-1", dependencies=[edge("t-2")]), issue("t-2", dependencies=[edge("t-1")]))
    assert "↺ t-2 also needs t-1, which makes a cycle" in bd.run("graph", "t-1")
    result = bd.attempt("graph", "check", "--json")
    assert (result.code, json.loads(result.out)["cycles"]) == (1, [["t-1", "t-2"]])


def test_a_long_chain_needs_no_recursion(bd):
    load(bd, *(issue(f"t-{n}", dependencies=[edge(f"t-{n + 1}")]) for n in range(1200)))
    assert "(1200 issues, 1200 layers)" in bd.run("graph", "t-0")


def test_users_text_is_never_markup(bd):
    odd_id = 't-"><b>'
    load(bd, issue(odd_id, title=HOSTILE, description=HOSTILE, status="<i>"))
    load(bd, issue("t-2", dependencies=[edge(odd_id, '"|<b>')]))
    forms = {f: bd.run("graph", "t-2", f"--{f}") for f in ("dot", "mermaid", "html", "box")}
    assert not any("\x1b" in text for text in forms.values())

    assert "<" not in re.sub(r'"(?:[^"\\]|\\.)*"', "", forms["dot"])
    assert "<" not in forms["mermaid"].replace("<br>", "")
    assert forms["mermaid"].count('"') == 6

    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(forms["html"])
    assert (tags.count("script"), tags.count("b"), tags.count("i")) == (2, 0, 0)
    (data,) = (json.loads(text) for text in texts if text.startswith('{"root"'))
    assert HOSTILE in (node["title"] for node in data["nodes"])
    assert "default-src 'none'" in forms["html"]
