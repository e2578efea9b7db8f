"""Each write leaves the state that its command leaves."""

import re
import shlex
import time

from beadlog.serve.routes import OPERATIONS
from tests.serve.served import serving

ANA, BEN = {"actor": "ana"}, {"actor": "ben"}
TASK = {"issue_type": "task", "priority": 2}
TIME = "2031-05-01T10:00:00Z"
OURS = "/v0/beadlog/"


def edge(source, target, kind="blocks"):
    return {"issue_id": source, "depends_on_id": target, "type": kind}


# The method and path, the body, and the commands that do the same, which ana runs by default.
STORY = [
    *(
        (
            "POST issues",
            ANA | TASK | {"title": name, "id": f"t-{name}"},
            f"create {name} --id t-{name}",
        )
        for name in "abcde"
    ),
    (
        "POST issues",
        ANA
        | {"title": "Full", "issue_type": "bug", "priority": 1, "parent_id": "t-a"}
        | {"description": "D", "design": "S", "acceptance_criteria": "A", "notes": "N"}
        | {"labels": ["x", "y"], "assignee": "cy", "estimated_minutes": 0, "external_ref": "gh-1"}
        | {"due_at": TIME, "metadata": {"k": [1]}, "waits_for": {"spawner_id": "t-e"}}
        | {"dependencies": [{"target_id": "t-b", "type": "related"}]},
        "create Full -t bug -p1 --parent t-a -d D --design S --acceptance A --notes N -l x,y -a cy "
        f"""-e0 --external-ref gh-1 --due {TIME} --metadata '{{"k":[1]}}' --waits-for t-e """
        "--deps related:t-b",
    ),
    (
        "PATCH issues/t-a.1",
        ANA
        | {
            "patch": {"title": "T", "priority": 3, "append_notes": "More", "due_at": None}
            | {"add_labels": ["z"], "remove_labels": ["x"], "parent_id": "t-c"}
            | {"metadata": {"set": {"n": 1}, "unset": ["k"]}}
        },
        "update t-a.1 --title T -p3 --append-notes More --due '' --add-label z --remove-label x "
        "--parent t-c --set-metadata n=1 --unset-metadata k",
    ),
    ("PATCH issues/t-e", ANA | {"patch": {"defer_until": TIME}}, f"update t-e --defer {TIME}"),
    ("POST issues/t-b:claim", BEN, "--actor ben update t-b --claim"),
    (
        f"POST {OURS}issues/t-b:heartbeat",
        BEN | {"ttl_seconds": 1},
        "--actor ben heartbeat t-b --ttl 1s",
    ),
    (f"POST {OURS}issues:reclaim", ANA | {"older_than_seconds": 0}, "reclaim --older-than 0s"),
    ("POST issues/t-b:claim", BEN, "--actor ben update t-b --claim"),
    ("POST issues/t-b:release", BEN, "--actor ben unclaim t-b"),
    ("POST issues:claimNext?sort=oldest", ANA, "ready --claim --sort oldest"),
    ("POST issues/t-a/comments", {"author": "ben", "text": "Hi"}, "--actor ben comment t-a Hi"),
    (
        "POST issues/t-a:casMetadata",
        ANA | {"key": "k", "value": 7},
        "update t-a --set-metadata k=7",
    ),
    (
        "POST issues/t-a:close",
        ANA | {"reason": "Done", "session": "s"},
        "close t-a -r Done --session s",
    ),
    ("POST issues/t-a:reopen", ANA | {"reason": "Not yet"}, "reopen t-a -r 'Not yet'"),
    (
        "POST dependencies:add",
        ANA | {"edges": [edge("t-d", "t-b"), edge("t-d", "t-a", "related")]},
        "dep add t-d t-b; dep add t-d t-a -t related",
    ),
    (
        "POST dependencies:remove",
        ANA | {"issue_id": "t-d", "depends_on_id": "t-b"},
        "dep remove t-d t-b",
    ),
    ("POST issues:batchClose", ANA | {"items": [{"id": "t-b"}, {"id": "t-d"}]}, "close t-b t-d"),
    (
        "POST issues:batchApply",
        ANA
        | {
            "items": [
                {"kind": "create", "create": TASK | {"title": "F", "id": "t-f", "key": "f"}},
                {
                    "kind": "update",
                    "update": {"target": {"key": "f"}, "patch": {"labels": {"add": ["q"]}}},
                },
                {
                    "kind": "dep_add",
                    "dep_add": {"source": {"id": "t-a"}, "target": {"key": "f"}, "type": "blocks"},
                },
                {"kind": "close", "close": {"target": {"key": "f"}}},
            ]
        },
        "create F --id t-f; label add t-f q; dep add t-a t-f; close t-f",
    ),
    ("PUT config/issue_id_mode", {"value": "counter"}, "config set issue_id_mode counter"),
    (
        "POST issues:batchCreate",
        ANA
        | {
            "items": [
                TASK | {"title": "G"},
                TASK | {"title": "H", "dependencies": [{"target_id": "t-a", "type": "blocks"}]},
            ]
        },
        "create G; create H --deps t-a",
    ),
    ("DELETE config/issue_id_mode", None, "config unset issue_id_mode"),
    ("POST issues:delete", ANA | {"ids": ["t-f"], "force": True}, "delete t-f --force"),
    ("POST issues:sweep", ANA | {"tier": "durable", "pattern": "t-d"}, "delete t-d --force"),
    (
        "POST issues",
        ANA | TASK | {"title": "W", "id": "t-w", "ephemeral": True, "status": "closed"},
        "create W --id t-w --ephemeral --status closed",
    ),
    ("POST issues:sweep", {"tier": "ephemeral"}, "purge --force"),
    ("POST memories", {"content": "Tests need a database"}, "remember 'Tests need a database'"),
    ("DELETE memories/tests-need-a-database", None, "forget tests-need-a-database"),
    (
        f"POST {OURS}bookbag/t-a:submit",
        ANA | {"output": "Patch", "summary": "S"},
        "bookbag submit t-a --output Patch --summary S",
    ),
    *(
        (
            f"POST {OURS}bookbag/t-a:verdict",
            {
                "actor": judge,
                "judge": judge,
                "verdict": "PASS",
                "score": 90,
                "findings": ["LOW: x"],
            },
            f"--actor {judge} bookbag verdict t-a --judge {judge} --verdict PASS --score 90 "
            "--finding 'LOW: x'",
        )
        for judge in ("cto", "coo")
    ),
    (
        f"POST {OURS}bookbag/t-a:decide",
        BEN | {"decision": "accept"},
        "--actor ben bookbag accept t-a",
    ),
]


def state(project):
    """All but what chance and the clock decide, and the owner, which the CLI takes from git."""
    tracker, bookbag = project.tracker, project.bookbag
    ids = sorted(tracker.titles(""))
    settings = tracker.read(lambda board: [row.value for _, row in board.state.settings.scan()])
    text = repr(
        [*map(tracker.show, ids), settings, [bookbag.show(r["bead"]) for r in bookbag.list()]]
    )
    text = re.sub(r"'owner': '[^']*', ", "", text)
    return re.sub(r"(?!2031)\d{4}-\d\d-\d\dT[^']*|'\d{10,}'|[0-9a-f-]{32,}", "", text)


def test_each_write_gives_the_state_that_its_command_gives(team):
    served, typed = team.project("served", "ana"), team.project("typed", "ana")
    with serving(served) as api, served.open() as over_http, typed.open() as by_hand:
        for request, body, commands in STORY:
            before = state(over_http)
            if request.endswith("reclaim"):
                time.sleep(1)  # The lease of the heartbeat before it runs out.
            api.call(*request.split(), body)
            for command in commands.split("; "):
                typed.run(*shlex.split(command))
            assert state(over_http) == state(by_hand), request
            assert state(over_http) != before or request.endswith("heartbeat"), request
    assert served.json("verify")["ok"]


def test_the_story_has_every_write():
    requests = [request.partition("?")[0] for request, _, _ in STORY]
    requests += [f"POST {OURS}bookbag{step}" for step in ("/t-a:propose", ":store")]  # test_signing
    for each in OPERATIONS:
        path = re.sub(r"\{\w+\}", "[^:]+", each.path.removeprefix("/v0/beads/"))
        is_told = any(re.fullmatch(f"{each.method} {path}", request) for request in requests)
        assert is_told or each.method == "GET", each.path
