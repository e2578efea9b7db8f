"""Starting, stopping, and the checks that every request passes."""

import json
import select
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from beadlog.serve import admission, entrance
from beadlog.serve.options import Options
from tests.harness import skip_on_windows
from tests.serve.served import serving, serving_apart

NEW = {"actor": "ana", "title": "New", "issue_type": "task"}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--addr localhost:80", "invalid --addr"),
        ("--addr 127.0.0.1", "invalid --addr"),
        ("--addr 127.0.0.1:70000", "invalid --addr"),
        ("--allow-non-loopback", "needs --auth-token-file"),
        ("--insecure-no-auth", "only with --allow-non-loopback"),
        ("--allow-non-loopback --insecure-no-auth --auth-token-file x", "no token file"),
        ("--allowed-host example.org:80", "invalid --allowed-host"),
        ("--allowed-host *.example.org", "invalid --allowed-host"),
        ("--auth-token-file absent", "cannot read the token file"),
        ("--auth-token-file blank", "is empty"),
        ("--auth-token-file huge", "over 1 MiB"),
        ("--readonly", "read-only"),
    ],
)
def test_a_bad_start_names_its_cause(bd, flags, cause):
    (bd.path / "blank").write_text(" \n\n")
    (bd.path / "huge").write_text("x" * (1 << 20) + "\n")
    assert cause in bd.fails("serve", *flags.split())


def test_an_address_that_others_reach_must_be_asked_for():
    with pytest.raises(Exception, match="not a loopback address"):
        Options(addr="0.0.0.0:0")
    anywhere = admission.Hosts(
        Options(addr="0.0.0.0:0", allow_non_loopback=True, insecure_no_auth=True)
    )
    assert anywhere.allows("192.0.2.7:80") and not anywhere.allows("example.org")


def test_a_port_that_is_taken_is_refused(bd):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in bd.fails("serve", "--addr", f"127.0.0.1:{taken.getsockname()[1]}")


def test_without_the_extra_it_says_how_to_install_it(bd, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "beadlog[serve]" in bd.fails("serve")


def test_a_signal_ends_the_streams_and_exits_0_with_no_token_in_the_log(bd):
    skip_on_windows("signals")
    (bd.path / "tokens").write_text("s3cret\n")
    bearer = {"Authorization": "Bearer s3cret"}
    flags = ("--auth-token-file", "tokens")
    with serving_apart(bd, *flags, stderr=subprocess.PIPE) as (process, api):
        assert api.send("GET", "ready", headers={"Authorization": "Bearer s3cre"}).status == 401
        with api.watch(0, bearer) as frames:
            process.send_signal(signal.SIGHUP)
            assert list(frames) == [{"retry": "3000"}]
        out, log = process.communicate(timeout=30)
    assert (process.returncode, out) == (0, "")
    assert "event=request" in log and "event=shutdown_complete" in log and "s3cre" not in log


def test_a_stream_ends_with_its_token(bd, monkeypatch):
    monkeypatch.setattr(admission, "_REREAD_S", 0)
    tokens = bd.path / "tokens"
    tokens.write_text("one\ntwo\n")
    bearer = {"Authorization": "Bearer one"}
    with serving(bd, auth_token_file=str(tokens)) as api, api.watch(0, bearer) as frames:
        assert next(frames) == {"retry": "3000"}
        tokens.write_text("two\n")
        assert next(frames, "ended") == "ended"


def test_the_checks_come_in_order(bd, monkeypatch):
    monkeypatch.setattr(admission, "_REREAD_S", 0)
    tokens = bd.path / "tokens"
    tokens.write_bytes(b"\xef\xbb\xbf one \r\n\r\ntwo\r\n")
    with serving(bd, auth_token_file=str(tokens), allowed_hosts=("Beads.example",)) as api:

        def told(path, method="GET", token="two", **headers):
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            reply = api.send(method, path, None, {"Authorization": f"bEaReR {token}", **headers})
            assert reply.headers["Cache-Control"] == "no-store"
            return reply.status, reply.json.get("param")

        assert told("nowhere", token="", Host="other.example") == (400, "Host")
        assert told("ready", Host="localhost.other.example") == (400, "Host")
        for host in ("LOCALHOST:1", "[::1]:80", "beads.example"):
            assert told("ready", Host=host) == (200, None)
        assert told("nowhere", token="") == told("ready", "PUT", token="") == (404, None)
        assert told("ready/") == (404, None)
        assert told("/healthz", token="", Bd_Project_Id="other") == (200, None)
        assert told("context", token="") == told("ready?x=1", token="three") == (401, None)
        assert api.send("GET", "ready").headers["WWW-Authenticate"] == "Bearer"
        assert told("context", token="one", Bd_Project_Id="other") == (200, None)
        assert told("ready?x=1", Bd_Project_Id="other") == (400, "Bd-Project-Id")
        assert told("issues?x=1", "POST") == (400, "x")
        assert told("issues", "POST") == (400, "Content-Type")

        tokens.write_text("three\n")
        assert (told("ready")[0], told("ready", token="three")[0]) == (401, 200)
        tokens.unlink()
        assert told("ready", token="three")[0] == 200


def test_a_bad_query_or_body_names_its_parameter(api):
    assert api.refusal("config/", "GET") == {"status": 404, "code": "not_found"}

    def fault(path, body=None):
        reply = api.send("GET" if body is None else "POST", path, body)
        assert reply.status == 400, reply.json
        assert reply.headers["Content-Type"] == "application/problem+json; charset=utf-8"
        return reply.json.get("param"), reply.json["reason"]

    for query in (
        "limit=-1",
        "limit=1.0",
        "limit=1&limit=1",
        "all=yes",
        "created_after=2026-01-01",
    ):
        assert fault(f"issues?{query}") == (query.partition("=")[0], "invalid_value")
    assert fault("stats?assignee=") == ("assignee", "invalid_value")
    assert fault("events") == ("since", "invalid_value")
    assert fault("issues", NEW | {"waits_for": {"x": 1}}) == ("waits_for.x", "unknown_parameter")
    for name, value in [
        ("title", "x" * 256),
        ("priority", "1"),
        ("notes", None),
        *(("actor", actor) for actor in (" ", "a\nb", "é" * 129)),
    ]:
        assert fault("issues", NEW | {name: value}) == (name, "invalid_value")
    items = [{"id": "t-1"}, {"id": 2}]
    assert fault("issues:batchClose", {"actor": "a", "items": items})[0] == "items[1].id"
    start = json.dumps(NEW).encode()[:-1]
    deep = b"[" * 5000 + b"]" * 5000
    for data in (
        b"",
        b"[]",
        b"{}{}",
        start + b',"metadata":"\xff"}',
        start + b',"metadata":%b}' % deep,
    ):
        assert fault("issues", data)[1] == "invalid_value"
    assert fault("memories", {"content": "x" * (1 << 20)})[1] == "invalid_value"
    assert api.get("issues?all=T&limit=&assignee=") == {"items": [], "has_more": False}


def test_a_server_for_other_machines_gives_no_unlimited_page(bd):
    with serving(bd, allow_non_loopback=True, insecure_no_auth=True) as api:
        assert api.refusal("ready?limit=0", "GET")["param"] == "limit"


def test_half_sent_requests_hold_nobody_up(api, monkeypatch):
    monkeypatch.setattr(entrance, "PATIENCE_S", 0.1)
    slow = [api.connect() for _ in range(70)]
    for connection in slow:
        connection.putrequest("POST", "/v0/beads/issues")
        connection.putheader("Content-Type", "application/json")
        connection.putheader("Content-Length", "100")
        connection.endheaders(b"{")

    issue = api.create("Quick")

    assert api.ids("ready") == [issue]
    for connection in slow:
        connection.close()


@pytest.fixture
def two_places(monkeypatch):
    monkeypatch.setattr(entrance, "MAX_CONNECTIONS", 2)


def health_over(connection):
    connection.request("GET", "/healthz")
    return json.load(connection.getresponse())["status"]


def test_a_connection_over_the_limit_waits_for_a_place(api, two_places, monkeypatch):
    monkeypatch.setattr(entrance, "PATIENCE_S", 0.05)
    with api.watch(0) as frames, closing(api.connect()) as third:
        with api.watch(0):
            third.request("GET", "/healthz")
            assert not select.select([third.sock], [], [], 0.3)[0], "a live stream keeps its place"
        assert third.getresponse().status == 200
        api.create("Heard")
        assert next(frames) == {"retry": "3000"} and next(frames)["id"] == "1"


def test_the_connection_that_was_idle_longest_makes_room(api, two_places, monkeypatch):
    monkeypatch.setattr(entrance, "PATIENCE_S", 0.05)
    with closing(api.connect()) as older, closing(api.connect()) as newer:
        assert health_over(older) == health_over(newer) == api.get("/healthz")["status"]
        assert older.sock.recv(1) == b"" and health_over(newer) == "ok"


def test_busy_clients_over_the_limit_take_turns_and_lose_no_request(api, two_places, monkeypatch):
    monkeypatch.setattr(entrance, "PATIENCE_S", 60)
    served, deadline = set(), time.monotonic() + 20

    def keep_calling(number):
        with closing(api.connect()) as connection:
            while len(served) < 5:
                assert health_over(connection) == "ok" and time.monotonic() < deadline
                served.add(number)

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(keep_calling, range(5)))


def test_a_head_that_is_too_long_or_never_ends_loses_its_connection(api, monkeypatch):
    def reply_to(data):
        with closing(api.connect()) as client:
            client.connect()
            client.sock.sendall(data)
            return client.sock.recv(100)

    start = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nX: "
    assert reply_to(start + b"x" * 65_000 + b"\r\n\r\n").startswith(b"HTTP/1.1 200")
    assert reply_to(start + b"x" * 66_000 + b"\r\n\r\n").startswith(b"HTTP/1.1 400")
    assert reply_to(start + b"x" * 66_000).startswith(b"HTTP/1.1 400")

    monkeypatch.setattr("beadlog.serve.connection.IDLE_S", 0.2)
    with api.watch(0) as frames:
        assert reply_to(start) == reply_to(b"") == b""
        api.create("After the idle ones are gone")
        assert next(frames) == {"retry": "3000"} and next(frames)["id"] == "1"


def test_the_handshake_says_beadlog_until_a_key_says_dolt(bd):
    def said():
        with serving(bd) as api:
            metadata = json.loads((bd.beads / "metadata.json").read_text())
            return api.get("context"), bd.json("context"), metadata

    served, printed, metadata = said()
    assert served["backend"] == printed["backend"] == metadata["backend"] == "beadlog"
    assert len([name for name in served["capabilities"] if "beadlog." not in name]) == 40
    project = served["project_id"]

    assert "1.3.0" in bd.fails("config", "set", "dolt.report-as", "true")
    bd.run("config", "set", "dolt.report-as", "1.3.0")
    served, printed, metadata = said()
    assert served["backend"] == printed["backend"] == metadata["backend"] == "dolt"
    assert (served["bd_version"], printed["bd_version"]) == ("1.3.0", "1.3.0")
    assert (served["dolt_mode"], served["database"]) == ("server", metadata["dolt_database"])
    assert served["project_id"] == printed["project_id"] == metadata["project_id"] == project

    bd.run("config", "unset", "dolt.report-as")
    served, printed, metadata = said()
    assert served["backend"] == printed["backend"] == metadata["backend"] == "beadlog"
    assert served["project_id"] == project and not (bd.beads / "beadlog.json").exists()


def test_a_fresh_clone_of_a_project_that_says_dolt_is_still_beadlogs(team):
    ana = team.clone("ana")
    issue = ana.create("Shared")
    ana.run("config", "set", "dolt.report-as", "1.3.0")
    ana.git("add", "-A"), ana.git("commit", "-m", "Start"), ana.git("push", "origin", "main")
    ana.run("sync")
    ana.git("clone", team.remote, "../fresh")

    ana.run("sync", cwd="../fresh")

    assert [row["id"] for row in ana.json("list", cwd="../fresh")] == [issue]


def test_the_document_describes_every_operation(api):
    document = api.get("/v0/beadlog/openapi.json")
    bds = {path: each for path, each in document["paths"].items() if "/beadlog/" not in path}
    assert (len(bds), sum(map(len, bds.values()))) == (35, 41)


def test_a_client_that_offers_http_2_is_answered_without_it(api):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    assert api.send("POST", "issues", NEW, offer).status == 200


def test_a_changed_config_file_takes_effect_and_a_broken_one_stops_writes(bd, api, monkeypatch):
    monkeypatch.setattr("beadlog.serve.lanes._CONFIG_CHECK_S", 0)
    assert api.send("POST", "issues", NEW).status == 200
    bd.run("config", "set", "create.require-description", "true")
    assert api.send("POST", "issues", NEW).status == 400
    (bd.beads / "config.yaml").write_text("a: [")
    assert api.send("POST", "issues", NEW).status == 503
    (bd.beads / "config.yaml").write_text("")
    assert api.send("POST", "issues", NEW).status == 200
