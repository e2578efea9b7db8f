"""Nothing that follows a stored write makes its command look as if it failed."""

import errno
import io
import json
import os
import shutil
import sys
from unittest import mock

import pytest

from beadlog.cli.main import run
from beadlog.eventstore.errors import StorageFailure
from beadlog.eventstore.follower import Follower
from beadlog.eventstore.store import Store
from beadlog.sync.files import auto_export, bd_import
from tests.cli.invocations import STORING, Stage
from tests.cli.side_files import DISPOSABLE, make_unreadable
from tests.harness import Clone, as_plain_user, skip_on_windows
from tests.sync.remote_tools import script, titles


class Dead(io.StringIO):
    """An output that takes nothing."""

    def __init__(self, number):
        super().__init__()
        self._number = number

    def write(self, text):
        raise OSError(self._number, os.strerror(self._number))


def out_of_memory(*arguments, **options):
    raise MemoryError


def test_every_write_succeeds_with_dead_outputs_and_spoilt_side_files(tmp_path):
    stage, failed = Stage(tmp_path), []
    before = stage.heads()
    for name in STORING:
        for file in DISPOSABLE:
            make_unreadable(stage.bd.beads / file)
        dead = {"out": Dead(errno.EPIPE), "err": Dead(errno.ENOSPC)}
        result = stage.bd.attempt(*stage.arguments(name), env={"BD_EXPORT_AUTO": "1"}, **dead)
        if result.code or stage.heads() == before:
            failed.append(name)
        stage.reset()
    assert not failed


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_full_output_fails_a_read_but_only_warns_after_a_write(bd):
    with open("/dev/full", "w") as full:
        for command, code, said in ((["q", "One"], 0, "is stored"), (["list"], 1, "the output")):
            process = bd.start(*command, stdout=full)
            assert said in process.communicate()[1] and process.returncode == code
    assert titles(bd) == ["One"]


def test_a_closed_pipe_still_ends_a_read(bd):
    bd.create("One")
    assert bd.attempt("list", out=Dead(errno.EPIPE))[::2] == (141, "")


def test_a_last_touched_that_its_owner_cannot_read_is_replaced(bd):
    first, _ = bd.create("First", "-p", "0"), bd.create("Second")
    (bd.beads / "last-touched").chmod(0)
    assert as_plain_user(bd, "ready", "--claim")[::2] == (0, "")
    assert (bd.beads / "last-touched").read_text() == f"{first}\n"


@pytest.mark.parametrize(("owner", "name"), [(Follower, "save"), (auto_export, "refresh")])
def test_a_step_after_the_write_that_runs_out_of_memory_only_warns(bd, monkeypatch, owner, name):
    bd.run("config", "set", "export.auto", "true")
    lines = "".join(json.dumps({"id": f"t-{n}", "title": "Many"}) + "\n" for n in range(100))
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, out_of_memory)
        result = bd.attempt("import", "-", stdin=lines)
    assert result.code == 0 and "is stored, but" in result.err and "out of memory" in result.err
    assert bd.run("count") == "100\n"


def test_running_out_of_memory_is_not_called_a_bug(bd, monkeypatch):
    monkeypatch.setattr(bd_import, "read_stream", out_of_memory)
    assert bd.fails("import", "-").startswith("Error: ran out of memory\n")


def test_a_listener_that_raises_fails_no_write(bd, caplog):
    heard = []
    with bd.open() as workspace:
        workspace.listeners += [lambda events: 1 / 0, heard.append]
        workspace.tracker.create("One")
    assert len(heard) == 1 and "division by zero" in caplog.text


def test_a_hook_that_cannot_start_is_named(bd):
    script(bd.beads / "hooks/on_create", "").write_text("#!/no/such/shell\n")
    result = bd.attempt("create", "One")
    assert result.code == 0 and "on_create did not run" in result.err


def test_a_claim_that_the_remote_took_stands_though_this_disk_is_full(team, monkeypatch):
    ana, adopt = team.clone("ana"), Store.adopt
    issue = ana.create("One")
    ana.run("sync")

    def refuse_news(store, stream, events):
        if store.read(lambda view: any(not view.has(stream, e.hash) for e in events)):
            raise StorageFailure("write to the log", OSError(errno.ENOSPC, "No space left"))
        return adopt(store, stream, events)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "adopt", refuse_news)
        result = ana.attempt("ready", "--claim", "--confirm", "--json")
    assert (result.code, json.loads(result.out)[0]["id"]) == (0, issue)
    assert "No space left" in result.err
    ana.run("sync")
    assert ana.show(issue)["assignee"] == "ana"


def test_a_hard_linked_copy_and_its_original_go_their_own_ways(bd):
    lines = "".join(json.dumps({"id": f"t-{n}", "title": "Old"}) + "\n" for n in range(100))
    bd.run("import", "-", stdin=lines)
    bd.run("show", "t-1")
    copy = Clone(shutil.copytree(bd.path, bd.path.with_name("copy"), copy_function=os.link))
    files = [path for path in bd.beads.rglob("*") if path.is_file()]
    before = [path.read_bytes() for path in files]

    copy.run("import", "-", stdin=lines.replace("t-", "t-x"))
    copy.create("In the copy")

    assert [path.read_bytes() for path in files] == before
    bd.create("In the original")
    assert (bd.run("count"), copy.run("count")) == ("101\n", "201\n")
    bd.run("verify"), copy.run("verify")


@pytest.mark.parametrize("line", ["export", "import -", "q One"])
def test_streams_that_were_closed_beforehand_are_empty(bd, monkeypatch, line):
    monkeypatch.chdir(bd.path)
    with mock.patch.multiple(sys, stdin=None, stdout=None, stderr=None):
        assert run(line.split()) == 0


def test_a_current_folder_that_was_removed_is_named(bd, monkeypatch, capsys):
    skip_on_windows("deleting the current folder")
    (gone := bd.path / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    assert run(["list"]) == 1
    assert "the current folder has been removed" in capsys.readouterr().err
