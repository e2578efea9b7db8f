"""The resident starts when it is wanted, and may end at any moment."""

import os
import signal
import subprocess
import sys

from tests.cli.warm.residents import Resident, skip_unless_possible, state_of, wait_until

skip_unless_possible()

EVERYDAY = ("create A --id t-a", "ready", "show t-a", "update t-a --claim", "list", "close t-a")


def test_the_switch_and_what_a_worker_still_imports(bd, tmp_path):
    with Resident(tmp_path, BD_WARM="", PYTHONPROFILEIMPORTTIME="1") as resident:
        assert resident.call("version").code == 0 and not resident.folder.exists()
        state = resident.ask("on")
        assert state["enabled"] and state["pid"] == resident.pid and not state["cold_because"]

        with resident.serving(len(EVERYDAY)):
            for words in EVERYDAY:
                result = resident.call(*words.split(), "--json", cwd=bd.path)
                assert result.code == 0 and result.err.endswith("beadlog.cli.warm.caller\n"), words

        assert resident.ask("off")["enabled"] is False
        assert not state_of(state["pid"]) and not list(resident.folder.glob("*.socket"))


def test_it_starts_on_demand_and_is_replaced_when_the_code_changes(tmp_path):
    (library := tmp_path / "library").mkdir()
    (module := library / "sitecustomize.py").write_text("")
    with Resident(tmp_path, PYTHONPATH=str(library), SECRET="swordfish") as resident:
        # That this returns shows that the resident has neither pipe.
        assert resident.call("version").code == 0
        resident.wait_for_one()
        first = resident.pid
        with open(f"/proc/{first}/environ") as environment:
            assert "swordfish" not in environment.read()

        module.write_text("import beadlog.eventstore.release as r; r.VERSION = 'newer'")
        assert "newer" in resident.call("version").out
        resident.wait_for_one(other_than=first)
        with resident.serving(1):
            assert "newer" in resident.call("version").out
        assert not state_of(first)


def test_a_call_outlives_the_resident_and_a_stuck_one_is_replaced(bd, tmp_path):
    with Resident(tmp_path) as resident:
        first = resident.ask("on")["pid"]
        pipes = {"env": resident.env, "stdin": subprocess.PIPE}
        with bd.start("create", "Under way", "--stdin", **pipes) as under_way:
            wait_until(lambda: resident.calls)
            os.killpg(first, signal.SIGSTOP)
            assert resident.call("create", "Meanwhile", cwd=bd.path).code == 0
            assert not state_of(first)
            wait_until(lambda: resident.pid)
            assert under_way.communicate("Text")[1] == "" and under_way.returncode == 0

    assert sorted(issue["title"] for issue in bd.json("list")) == ["Meanwhile", "Under way"]


def test_it_ends_when_idle(tmp_path):
    program = "from beadlog.cli.warm import resident as r; r.LOOK_ROUND_S = 0.01; "
    program += "r.reside(r.time.time_ns())"
    with Resident(tmp_path) as resident:
        process = subprocess.Popen([sys.executable, "-c", program], env=os.environ | resident.env)
        resident.wait_for_one()
        os.utime(resident.tally, (0, 0))

        assert process.wait(30) == 0


def test_status_names_a_folder_that_cannot_be_made(tmp_path):
    (tmp_path / "file").touch()

    assert str(tmp_path / "file") in Resident(tmp_path / "file").ask("status")["cold_because"]


def test_setup_mentions_it_unless_it_is_on(bd):
    assert "bd warm on" in bd.attempt("setup", "claude").err
    assert "bd warm on" not in bd.attempt("setup", "cursor", env={"BD_WARM": "1"}).err
