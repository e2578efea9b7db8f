"""Beadhive's client, which was generated from bd's own API description, is at home.

`.ci/checks/23-serve-client` installs it.
"""

import json
import pkgutil
from importlib import import_module
from pathlib import Path

import httpx
import pytest
from beadhive_beads_client import BeadsSession, ExpectedContext, LocalEndpoint, ServiceProblem
from beads_v1_3 import Client, models
from beads_v1_3.api import default

from tests.harness import BD
from tests.postgres import free_port
from tests.serve.served import serving_apart

PATIENCE_S = 300
TASK = {"issue_type": "task", "priority": 2}
TIME = "2031-05-01T10:00:00Z"


def body(model, **members):
    return {"body": getattr(models, model).from_dict(members)}


def acted(model, **members):
    return body(model, actor="ana", **members)


EDGE = {"issue_id": "t-b", "depends_on_id": "t-a"}
FULL = {
    "description": "D",
    "labels": ["x"],
    "metadata": {"k": 1},
    "due_at": TIME,
    "estimated_minutes": 5,
}
STEPS = [
    {"kind": "create", "create": TASK | {"title": "E", "key": "e"}},
    {"kind": "update", "update": {"target": {"key": "e"}, "patch": {"notes": "N"}}},
    {
        "kind": "dep_add",
        "dep_add": {"source": {"key": "e"}, "target": {"id": "t-c"}, "type": "related"},
    },
    {"kind": "close", "close": {"target": {"key": "e"}}},
]
IN = models.ListRelatedIssuesDirection.IN

# Each operation, its arguments, and a member of the reply that must not be empty.
CALLS = [
    ("health", {}, "status"),
    ("get_context", {}, "capabilities"),
    ("create_issue", acted("CreateIssueRequest", id="t-a", title="A", **TASK, **FULL), "labels"),
    ("create_issue", acted("CreateIssueRequest", id="t-b", title="B", **TASK), "id"),
    ("create_issue", acted("CreateIssueRequest", id="t-c", title="C", **TASK), "id"),
    ("batch_create_issues", acted("BatchCreateRequest", items=[TASK | {"title": "D"}]), "items"),
    (
        "add_dependencies",
        acted("AddDependenciesRequest", edges=[EDGE | {"type": "blocks"}]),
        "added",
    ),
    ("add_comment", {"id": "t-a"} | body("AddCommentRequest", author="ana", text="Hi"), "id"),
    ("update_issue", {"id": "t-a"} | acted("UpdateIssueRequest", patch={"priority": 0}), "changed"),
    (
        "compare_and_set_metadata",
        {"id": "t-a"} | acted("CompareAndSetMetadataRequest", key="k", expected=1, value=2),
        "swapped",
    ),
    ("apply_batch", acted("ApplyBatchRequest", items=STEPS), "items"),
    ("list_ready_work", {}, "items"),
    ("count_ready_work", {}, "total"),
    ("list_issues", {"limit": 2, "all_": True}, "next_cursor"),
    ("query_issues", {"q": "priority<3"}, "items"),
    ("count_issues", {"group_by": models.CountIssuesGroupBy.LABEL}, "total"),
    (
        "get_issue",
        {"id": "t-a", "include_comments": True, "include_dependents": True},
        "dependents",
    ),
    ("get_issue", {"id": "t-b", "brief_deps": True}, "dependencies"),
    ("list_related_issues", {"id": "t-a", "direction": IN}, "items"),
    ("get_stats", {}, "summary"),
    ("list_dependencies", {"issue_id": ["t-b"]}, "items"),
    (
        "count_dependency_edges",
        {"issue_id": ["t-b"], "direction": models.CountDependencyEdgesDirection.OUT},
        "anchors",
    ),
    ("list_blocking_annotations", {"issue_id": ["t-a", "t-b"]}, "items"),
    ("get_dependency_tree", {"root_id": "t-b"}, "items"),
    ("list_dependency_cycles", {}, "items"),
    ("remove_dependency", acted("RemoveDependencyRequest", **EDGE), "removed"),
    ("claim_issue", {"id": "t-b"} | acted("ClaimRequest"), "issue"),
    ("release_issue", {"id": "t-b"} | acted("ReleaseIssueRequest"), "revision"),
    ("claim_next_issue", acted("ClaimNextRequest"), "claimed"),
    ("close_issue", {"id": "t-a"} | acted("CloseIssueRequest", reason="Done"), "revision"),
    ("reopen_issue", {"id": "t-a"} | acted("ReopenIssueRequest"), "revision"),
    (
        "batch_close_issues",
        acted("BatchCloseRequest", items=[{"id": "t-b"}, {"id": "t-z"}]),
        "outcomes",
    ),
    ("delete_issues", body("DeleteIssuesRequest", ids=["t-c"], force=True), "orphaned"),
    ("sweep_issues", body("SweepRequest", tier="durable", closed_before=TIME), "swept"),
    ("set_setting", {"key": "custom.team"} | body("SetSettingRequest", value="web"), "value"),
    ("get_setting", {"key": "custom.team"}, "value"),
    ("list_settings", {}, "items"),
    ("unset_setting", {"key": "custom.team"}, "key"),
    ("remember_memory", body("RememberRequest", content="Use tabs", key="tabs"), "key"),
    ("get_memory", {"key": "tabs"}, "value"),
    ("list_memories", {}, "items"),
    ("forget_memory", {"key": "tabs"}, "value"),
    ("list_events", {"since": 0}, "records"),
]


def call(name, client, **arguments):
    return import_module(f"{default.__name__}.{name}").sync_detailed(client=client, **arguments)


class Overheard(httpx.SyncByteStream):
    """A reply's body, which calls `then` once the `words` have passed."""

    def __init__(self, stream, words, then):
        self.stream, self.words, self.then = stream, words, then

    def __iter__(self):
        heard = b""
        for chunk in self.stream:
            if self.words not in heard and self.words in (heard := heard + chunk):
                self.then()
            yield chunk


def test_every_operation_is_called():
    operations = {module.name for module in pkgutil.iter_modules(default.__path__)}
    assert {name for name, _, _ in CALLS} | {"watch_events"} == operations and len(operations) == 41


def test_every_reply_parses(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    one, other = ana.create("One"), ana.create("Other")
    team.sync()
    ana.run("dep", "add", one, other), ben.run("dep", "add", other, one)  # Together, a cycle.
    team.sync()

    with serving_apart(ana) as (process, api):
        client = Client(api.url, timeout=PATIENCE_S, raise_on_unexpected_status=True)
        for name, arguments, member in CALLS:
            reply = call(name, client, **arguments)
            assert reply.status_code == 200, (name, reply.content)
            assert getattr(reply.parsed, member), name
        assert call("get_issue", client, id="t-z").parsed.code == "not_found"

        # This client reads a stream to its end, which the server's own end brings.
        head = reply.parsed.head

        def stop_at_head(response):
            response.stream = Overheard(response.stream, b"id: %d\n" % head, process.terminate)

        client.get_httpx_client().event_hooks["response"].append(stop_at_head)
        stream = call("watch_events", client, since=0, last_event_id=head - 2).parsed

    frames = [line[6:] for line in stream.splitlines() if line.startswith("data: ")]
    records = [models.EventRecord.from_dict(json.loads(frame)) for frame in frames]
    assert [record.seq for record in records] == [head - 1, head]


def test_a_session_starts_the_server_and_works_a_bead_from_create_to_close(bd):
    bd.run("config", "set", "dolt.report-as", "1.3.0")
    metadata = json.loads((bd.beads / "metadata.json").read_text())
    expected = ExpectedContext(metadata["project_id"], metadata["dolt_database"], repo_root=bd.path)
    (tokens := bd.path / "tokens").write_text("s3cret\n")
    patience = {f"{what}_seconds": PATIENCE_S for what in ("startup", "timeout", "write_timeout")}
    endpoint = LocalEndpoint(bd.path, free_port(), Path(BD), tokens, **patience)

    with BeadsSession(endpoint, expected) as session:
        id = session.create_issue(**acted("CreateIssueRequest", title="Work", **TASK)).id
        assert [row.id for row in session.list_ready().items] == [id]
        assert session.claim_next(**acted("ClaimNextRequest")).claimed.id == id
        with pytest.raises(ServiceProblem) as refused:
            session.claim_issue(id, **body("ClaimRequest", actor="ben"))
        assert refused.value.problem.assignee == "ana"
        session.add_comment(id, **body("AddCommentRequest", author="ana", text="Half done"))
        noting = {"patch": {"notes": "Tested"}, "expected_version": session.get_issue(id).revision}
        revision = session.update_issue(id, **acted("UpdateIssueRequest", **noting)).revision
        session.close_issue(id, **acted("CloseIssueRequest", expected_version=revision))

    shown = bd.show(id)
    assert (shown["status"], shown["notes"], shown["comment_count"]) == ("closed", "Tested", 1)
