"""Each cheat, played with a real key, and caught by `check` or `verify`."""

import json
import time

import pytest
from msgspec.structs import replace

import beadlog
from beadlog.eventstore.store import Surroundings
from beadlog.projections.bookbag import rules
from beadlog.projections.bookbag.names import key_of
from tests.signing import logged, rewrite_log, roster_hidden, with_signature


class School:
    """One clone, which a student, two judges and a principal share."""

    def __init__(self, clone, keys):
        self.clone, self.keys = clone, keys
        keys.enrol(clone, sam="", cat="cto", oli="coo", pia="principal")
        self.by("sam").run("create", "Work", "--id", "t-1")
        self.by("sam").run("bookbag", "submit", "t-1", "--output", "Done")

    def by(self, name, key=None):
        return self.keys.acting(self.clone, name, key)

    def judge(self, name, role, word="PASS", *flags, key=None):
        arguments = ("bookbag", "verdict", "t-1", "--judge", role, "--verdict", word, *flags)
        return self.by(name, key).attempt(*arguments)

    def accept(self, name="pia", *flags, key=None):
        return self.by(name, key).attempt("bookbag", "accept", "t-1", *flags)

    def pass_and_accept(self):
        results = [self.judge("cat", "cto"), self.judge("oli", "coo"), self.accept()]
        assert [result.code for result in results] == [0, 0, 0], results

    def check(self, *flags):
        result = self.clone.attempt("--json", "bookbag", "check", "t-1", *flags)
        answer = json.loads(result.out)
        assert result.code == (not answer["accepted"]) == bool(answer["missing"])
        return answer

    def findings(self):
        return [(each["kind"], each["actor"]) for each in self.clone.json("verify")["findings"]]


@pytest.fixture
def school(bd, keys):
    return School(bd, keys)


def test_a_real_acceptance_passes_and_each_step_says_what_is_missing(school, bd):
    assert school.check()["missing"] == [
        "cto has not judged",
        "coo has not judged",
        "the principal has not decided",
    ]
    assert "nothing was submitted" in bd.fails("bookbag", "check", "t-none")
    school.pass_and_accept()
    school.pass_and_accept()
    assert len(logged(bd, "bookbag")) == 4

    assert "t-1 is accepted" in bd.run("--readonly", "bookbag", "check", "t-1")
    shown = bd.json("bookbag", "show", "t-1")
    signers = {part: each["signed_by"] for part, each in shown["proofs"].items()}
    assert signers == {"submission": "sam", "cto": "cat", "coo": "oli", "decision": "pia"}
    assert shown["trusted_outcome"] == "accepted"
    assert [*bd.json("bookbag", "show", "t-1", "--judge", "coo")["proofs"]] == ["submission", "coo"]
    assert bd.run("bookbag", "history", "t-1").count("[proved]") == 4
    assert not school.check("--at", logged(bd, "bookbag")[2].hash.hex())["accepted"]
    school.by("sam").run("close", "t-1")
    bd.run("verify", "--strict")


IMPOSTORS = {
    "another's name": ("cat", "sam", "signed with sam's key", "unproved_name"),
    "a stranger's key": ("cat", "eve", "not the actor's", "unproved_name"),
    "no signature": ("cat", "", "unsigned", "unproved_name"),
    "another's role": ("pia", None, "does not give them that role", "unsupported_role"),
}


@pytest.mark.parametrize("cheat", IMPOSTORS)
def test_an_impostors_pass_neither_counts_nor_hides_the_real_fail(school, bd, cheat):
    name, key, why, finding = IMPOSTORS[cheat]
    school.judge("cat", "cto", "FAIL"), school.judge("oli", "coo")
    assert why in school.judge(name, "cto", key=key).err
    with roster_hidden(bd):
        assert school.judge(name, "cto", key=key).code == 0
    assert "cto says FAIL" in school.accept().err
    with roster_hidden(bd):
        assert school.accept().code == 0 and school.check()["accepted"]

    answer = school.check()

    assert "cto says FAIL" in answer["missing"] and why in answer["notes"][0]
    assert (finding, name) in school.findings()
    assert bd.json("bookbag", "show", "t-1")["trusted_outcome"] == "pending"
    assert not bd.json("bookbag", "wait", "t-1")["accepted"]
    school.by("sam").run("close", "t-1")
    assert ("closed_unaccepted", "sam") in school.findings()
    assert [close["said"] for close in bd.json("closes")] == ["pending"]


def test_an_impostor_can_neither_block_work_nor_speak_first_for_its_judges(school, bd):
    with roster_hidden(bd):
        school.judge("cat", "cto", key=""), school.judge("oli", "coo", key="sam")
        school.accept(key="")
    assert "cto_verdict is missing" in bd.fails("bookbag", "wait", "t-1", "--timeout", "0")
    school.pass_and_accept()
    with roster_hidden(bd):
        school.judge("cat", "cto", "FAIL", key="")
        school.by("sam").run("bookbag", "reject", "t-1")

    assert school.check()["accepted"]


def test_the_student_the_judges_and_the_principal_are_different_people(school, bd, keys):
    keys.enrol(bd, sam="cto,principal", cat="coo,principal")
    assert "its student already" in school.judge("sam", "cto").err
    assert "its student already" in school.accept("sam", "--override", "-r", "Mine").err
    school.judge("cat", "cto")
    assert "its cto already" in school.judge("cat", "coo").err
    assert "its cto already" in school.accept("cat", "--override", "-r", "Mine").err
    with roster_hidden(bd):
        school.judge("cat", "coo"), school.accept("cat"), school.judge("sam", "cto")

    answer = school.check()

    assert answer["missing"][:2] == [
        "cat is both its cto and its coo",
        "cat is both its cto and its principal",
    ]
    assert "they are the student" in answer["notes"][0]
    assert school.findings() == [
        *[("two_roles", "cat")] * 2,
        ("replaced_verdict", "sam"),
        ("self_judged", "sam"),
    ]


def test_only_the_real_principal_can_override(school, bd):
    school.judge("cat", "cto", "FAIL")
    with roster_hidden(bd):
        school.accept("pia", "--override", "-r", "Urgent", key="sam")
    assert not school.check()["accepted"]

    school.accept("pia", "--override", "-r", "Urgent")

    assert school.check().items() >= {"accepted": True, "is_override": True}.items()


def test_a_student_cannot_clear_a_critical_finding_or_swap_the_artifact(school, bd):
    school.judge("cat", "cto", "PASS", "--set", 'scan_findings=["CRITICAL: a leak"]')
    school.judge("oli", "coo")
    work = logged(bd, "bookbag")[0].hash
    with beadlog.open(bd.path, environ=school.by("sam").env) as project:
        note = rules.annotate(key_of("t-1"), work, {"scan_findings": [], "output": "Other"})
        project.bookbag.access.transact(lambda transaction: transaction.emit(note))

    assert "scan_findings has a CRITICAL finding" in school.accept().err
    assert bd.run("bookbag", "artifact", "t-1") == "Done\n"


def test_an_imported_acceptance_proves_nothing(school, bd):
    bd.run("bookbag", "export", "bags")
    path = bd.path / "bags/__global__/t-1.json"
    forged = {"cto_verdict": "PASS", "coo_verdict": "PASS", "accepted": True}
    path.write_text(json.dumps(json.loads(path.read_text()) | forged))
    school.by("pia").run("bookbag", "import", "bags")

    assert bd.json("bookbag", "show", "t-1")["accepted"] and not school.check()["accepted"]


@pytest.mark.parametrize("source", [None, 1], ids=["stripped", "moved"])
def test_a_fail_is_not_silenced_by_damaging_its_signature(school, bd, source):
    school.pass_and_accept()
    school.judge("cat", "cto", "FAIL")
    events = logged(bd, "bookbag")
    signature = b"" if source is None else events[source].parts.signature
    rewrite_log(bd, "bookbag", [with_signature(events[-1], signature)])

    assert "signature is damaged" in school.check()["missing"][0]
    assert events[-1].hash.hex()[:12] in bd.fails("verify")


def test_a_revoked_judge_gains_nothing_by_a_backdated_clock(school, bd, keys):
    school.judge("cat", "cto", "FAIL"), school.judge("oli", "coo")
    bd.run("roster", "revoke", "cat")
    assert "revoked key" in school.judge("cat", "cto").err
    yesterday = Surroundings(clock=lambda: int((time.time() - 86_400) * 1e6))
    with (
        roster_hidden(bd),
        beadlog.open(bd.path, environ=school.by("cat").env, surroundings=yesterday) as project,
    ):
        project.bookbag.verdict("t-1", "cto", "PASS")
        assert school.accept().code == 0

    answer = school.check()

    assert "cto says FAIL" in answer["missing"] and "revoked key" in answer["notes"][0]
    assert ("unproved_name", "cat") in school.findings()


@pytest.mark.parametrize("key", ["sam", ""], ids=["signed", "unsigned"])
def test_a_resubmission_ends_the_acceptance(school, bd, key):
    school.pass_and_accept()
    with roster_hidden(bd):
        school.by("sam", key).run("bookbag", "submit", "t-1", "--output", "Something else")

    assert "cto has not judged" in school.check()["missing"]
    school.judge("cat", "cto"), school.judge("oli", "coo")
    assert school.accept().code == (key == "")
    assert school.check()["accepted"] == (key == "sam")


def test_a_roster_holds_for_the_python_api_too(school, bd):
    with beadlog.open(bd.path, actor="cat", environ={}) as project:
        for write in (
            lambda: project.bookbag.submit("t-1", "Other"),
            lambda: project.bookbag.verdict("t-1", "cto", "PASS"),
            lambda: project.bookbag.reject("t-1"),
        ):
            with pytest.raises(beadlog.Refusal, match="unsigned"):
                write()
        school.pass_and_accept()

        assert project.bookbag.check("t-1") == without_version(school.check())


def test_an_impostor_takes_no_work_off_a_queue(school, bd):
    def queues():
        return [q for q in ("cto", "coo", "decision") if bd.json("bookbag", "list", "--needs", q)]

    with roster_hidden(bd):
        school.judge("cat", "cto", key="sam"), school.judge("oli", "coo", key="")
        school.accept(key="")
        assert queues() == []

    assert queues() == ["cto", "coo"]
    assert bd.json("bookbag", "list", "--outcome", "accepted") == []
    (row,) = bd.json("bookbag", "list", "--outcome", "pending", "-n", "1")
    assert (row["cto_verdict"], row["accepted"]) == ("", False)
    school.judge("cat", "cto"), school.judge("oli", "coo")
    assert queues() == ["decision"]
    school.accept()
    assert queues() == [] and bd.json("bookbag", "list")[0]["outcome"] == "accepted"


def test_a_body_that_was_edited_under_a_sound_signature_is_not_proved(school, bd):
    school.pass_and_accept()
    school.judge("cat", "cto", "FAIL")
    fail = logged(bd, "bookbag")[-1]
    parts = replace(fail.parts, body=fail.parts.body.replace(b"FAIL", b"PASS"))
    rewrite_log(bd, "bookbag", [replace(fail, parts=parts)])

    assert "is damaged" in school.check()["missing"][0]
    audit = json.loads(bd.attempt("--json", "verify").out)
    assert audit["streams"]["bookbag"]["proofs"] == {"damaged": 1, "proved": 4}


def test_check_says_when_an_id_has_passed_to_other_work(school, bd):
    school.pass_and_accept()
    assert school.check()["notes"] == []
    sam = school.by("sam")
    sam.run("create", "Hard", "--id", "t-2"), sam.run("bookbag", "submit", "t-2", "--output", "No")
    sam.run("rename", "t-2", "t-away"), sam.run("rename", "t-1", "t-2")

    said = bd.run("bookbag", "check", "t-2")

    assert "it was submitted as t-1" in said and "another issue was submitted as t-2" in said
    assert "cto has not judged" in bd.fails("bookbag", "check", "t-away")


def without_version(answer):
    return {key: value for key, value in answer.items() if key != "schema_version"}


def test_prime_hears_only_the_judgments_that_count(school, bd, monkeypatch):
    def primed(name):
        return school.by(name).run("prime")[:2000]

    school.by("sam").run("update", "t-1", "--claim")
    with roster_hidden(bd):
        school.judge("cat", "cto", key="sam"), school.judge("oli", "coo", key="")
        school.accept(key="")
    assert "pending, cto awaited, coo awaited" in primed("sam")
    assert "Waiting for the cto: t-1" in primed("cat") and "--needs" not in primed("pia")
    school.judge("cat", "cto"), school.judge("oli", "coo")
    assert "Waiting for a decision: t-1" in primed("pia") and "--needs" not in primed("cat")

    monkeypatch.setattr("beadlog.projections.integrations.judging._MOST_CHECKED", 0)
    assert "--needs decision` says if work waits" in primed("pia")
