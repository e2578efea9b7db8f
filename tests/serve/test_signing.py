"""Students and judges who have a key, and no clone."""

import subprocess
from base64 import b64decode, b64encode

import pytest
from msgspec import json

from beadlog.projections.trust import proposals
from tests.harness import skip_on_windows
from tests.serve.served import serving
from tests.serve.test_twins import state
from tests.test_doc_examples import ROOT, examples

BOOKBAG = "/v0/beadlog/bookbag"
ROLES = {
    "sam": (),
    "cat": ("--role", "cto"),
    "oli": ("--role", "coo"),
    "pia": ("--role", "principal"),
}
WORK = {"submit": {"actor": "sam", "output": "A patch", "extra": {"model": "small"}}}
CTO = {"verdict": {"actor": "cat", "judge": "cto", "verdict": "PASS", "score": 90}}
COO = {"verdict": {"actor": "oli", "judge": "coo", "verdict": "PASS", "score": 80}}
ACCEPT = {"decide": {"actor": "pia", "decision": "accept"}}


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    skip_on_windows("ssh-keygen")
    folder = tmp_path_factory.mktemp("keys")
    for name in ROLES:
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / name], check=True)
    return folder


def enrol(clone, keys):
    for name, role in ROLES.items():
        clone.run("roster", "add", name, "--key", f"{keys / name}.pub", *role)


class Guests:
    def __init__(self, api, keys):
        self.api, self.keys = api, keys

    def asking(self, id, wanted, key=None):
        (entry,) = wanted.values()
        public = (self.keys / f"{key or entry['actor']}.pub").read_text()
        return "POST", f"{BOOKBAG}/{id}:propose", {"key": public, **wanted}

    def sign(self, proposed, key):
        command = ["ssh-keygen", "-qY", "sign", "-n", proposed["namespace"], "-f", self.keys / key]
        signature = subprocess.check_output(command, input=proposed["message"], text=True)
        return {"proposal": proposed["proposal"], "signature": signature}

    def signed(self, id, wanted):
        (entry,) = wanted.values()
        return self.sign(self.api.call(*self.asking(id, wanted)), entry["actor"])

    def store(self, signed):
        """The code of the refusal, if any."""
        return self.api.send("POST", f"{BOOKBAG}:store", signed).json.get("code")

    def write(self, id, *wanted):
        assert [self.store(self.signed(id, each)) for each in wanted] == [None] * len(wanted)


@pytest.fixture
def guests(bd, api, keys):
    enrol(bd, keys)
    return Guests(api, keys)


def test_work_that_guests_sign_is_accepted_and_proved_on_another_clone(team, keys):
    host, auditor = team.clone("host"), team.clone("auditor")
    id = host.create("Judged")
    host.run("bookbag", "submit", "t-other", "--output", "Starts the host's own chain")
    with serving(host) as api:
        Guests(api, keys).write(id, WORK, CTO, COO, ACCEPT)
    host.run("bookbag", "submit", "t-other", "--output", "Continues it")
    waiting = host.json("sync", "status")["remotes"][0]["unsent"]
    assert f"{waiting} changes here since" in host.run("prime")
    team.sync()
    assert "changes here since" not in auditor.run("prime")
    enrol(auditor, keys)

    assert auditor.json("bookbag", "check", id)["accepted"]
    assert {e["proof"] for e in auditor.json("log", id, "--stream", "bookbag")} == {"proved"}
    assert "fork" not in host.run("verify")


def test_signed_writes_give_the_state_that_signed_commands_give(team, keys):
    served, typed = team.project("served"), team.project("typed")
    with serving(served) as api:
        Guests(api, keys).write(
            "t-1", {"submit": {"actor": "sam", "output": "A"}}, CTO, COO, ACCEPT
        )
    for actor, command in {
        "sam": "submit t-1 --output A",
        "cat": "verdict t-1 --judge cto --verdict PASS --score 90",
        "oli": "verdict t-1 --judge coo --verdict PASS --score 80",
        "pia": "accept t-1",
    }.items():
        typed.run("config", "set", "sign.key", keys / actor)
        typed.run("--actor", actor, "bookbag", *command.split())

    with served.open() as over_http, typed.open() as by_hand:
        assert state(over_http) == state(by_hand)


def test_a_strict_audit_passes_signed_judgments_and_names_an_unsigned_claim(bd, api, keys):
    id = api.create("Judged")
    enrol(bd, keys)
    Guests(api, keys).write(id, WORK, CTO, COO, ACCEPT)
    bd.run("verify", "--strict")

    api.post(f"issues/{id}:claim", actor="sam")

    assert bd.attempt("verify", "--strict").code == 1
    assert [(f["kind"], f["actor"]) for f in bd.json("verify")["findings"]] == [
        ("unproved_name", "sam")
    ]


def test_only_a_change_to_its_own_record_or_its_age_makes_a_proposal_stale(guests, monkeypatch):
    guests.write("t-1", WORK)
    cto, coo = guests.signed("t-1", CTO), guests.signed("t-1", COO)
    guests.write("t-2", WORK)

    assert [*map(guests.store, (cto, coo, cto))] == [None, "stale_proposal", "already_stored"]
    assert guests.api.call(*guests.asking("t-1", CTO)) == {"events": []}
    monkeypatch.setattr(proposals, "LIFE_S", 0)
    assert guests.store(guests.signed("t-1", COO)) == "stale_proposal"
    assert guests.api.get(f"{BOOKBAG}/t-1:check")["missing"][0] == "coo has not judged"


def test_nothing_is_stored_but_what_its_actor_signed_with_a_key_that_counts(bd, guests):
    guests.write("t-1", WORK)
    api, before = guests.api, bd.json("log")
    proposed = api.call(*guests.asking("t-1", CTO))
    signed = guests.sign(proposed, "cat")
    ticket = json.decode(b64decode(signed["proposal"]))
    ticket["request"]["verdict"]["verdict"] = "FAIL"

    def refused_for(body):
        return api.send("POST", f"{BOOKBAG}:store", body).json["param"]

    assert api.send(*guests.asking("t-1", CTO, key="sam")).json["code"] == "untrusted"
    assert refused_for(guests.sign(proposed, "sam")) == "signature"
    assert refused_for(signed | {"signature": "é"}) == "signature"
    assert refused_for(signed | {"proposal": signed["proposal"][:-8]}) == "proposal"
    altered = b64encode(json.encode(ticket)).decode()
    assert guests.store(signed | {"proposal": altered}) == "stale_proposal"
    bd.run("roster", "revoke", "cat")
    assert guests.store(signed) == "untrusted" and bd.json("log") == before


def test_the_start_of_an_id_never_stands_for_another_issue(bd, api, keys):
    id = api.create("Judged", id="t-abcdef")
    Guests(api, keys).write(id, WORK, CTO)

    assert api.refusal(f"{BOOKBAG}/t-abc", "GET")["code"] == "not_found"
    assert api.post(f"{BOOKBAG}/t-abc:submit", output="Other work")["bead"] == "t-abc"
    assert bd.json("bookbag", "show", "abcd")["cto_verdict"] == "PASS"


def test_a_write_names_only_the_guests_that_nobody_has_followed_yet(bd, api, keys):
    guests = Guests(api, keys)
    at_once = [guests.signed(f"t-{n}", WORK) for n in range(3)]
    assert not any(map(guests.store, at_once))
    guests.write("t-0", CTO, COO)

    firsts = [e for e in bd.json("log", "--stream", "bookbag") if not e["previous"]]
    assert [len(entry["seen"]) for entry in firsts] == [0, 0, 0, 3, 1]


def test_one_server_stores_what_another_on_its_database_proposed(team, postgres, keys):
    url, clones = postgres.url(), [team.project(name) for name in ("east", "west")]
    for clone in clones:
        clone.run("server", "use", url)
    with serving(clones[0]) as east, serving(clones[1]) as west:
        signed = Guests(east, keys).signed("t-1", WORK)
        assert [Guests(api, keys).store(signed) for api in (west, east)] == [None, "already_stored"]
    assert {entry["proof"] for entry in clones[0].json("log", "t-1")} == {"signed"}


def test_the_manuals_check_reads_a_proposal_and_notices_another(guests, capsys):
    scope = {}
    exec(examples(ROOT / "docs/serve.md", "python")[0], scope)
    proposed, other = (guests.api.call(*guests.asking(id, WORK)) for id in ("t-1", "t-2"))

    scope["read_before_signing"](proposed)

    assert "A patch" in capsys.readouterr().out
    first, last = proposed["events"]
    for events in (other["events"], [last], [first | {"text": other["events"][0]["text"]}, last]):
        with pytest.raises(AssertionError):
            scope["read_before_signing"](proposed | {"events": events})
