"""Where Windows and macOS differ from Linux. `make test-windows` runs these on the first."""

import os
import subprocess
import sys

import pytest

from beadlog.sync.git.process import Git
from tests.harness import IS_WINDOWS


def test_the_null_device_is_not_a_person(bd):
    issue = bd.create("Last touched")
    with open(os.devnull) as nothing:
        process = bd.start("close", stdin=nothing)
        assert "no issue ID" in process.communicate()[1]
    assert bd.show(issue)["status"] == "open"


@pytest.mark.parametrize("word", ["List", "nul", "CON"])
def test_a_word_that_only_the_file_system_takes_for_a_command_is_unknown(bd, word):
    assert "unknown command" in bd.fails(word)


@pytest.mark.parametrize("year", ["1960", "3500"])
def test_local_time_reaches_before_1970_and_past_3000(bd, year):
    issue = bd.create("Far", "--due", f"{year}-06-15")
    assert f"{year}-06-15" in bd.run("show", issue, "--local-time")
    assert bd.ids("query", f"created > 1950-01-01 AND id = {issue}") == [issue]


def test_an_editor_is_a_command_line_with_the_systems_own_paths(bd, tmp_path):
    (editor := tmp_path / "edit.py").write_text("import sys; open(sys.argv[1], 'w').write('New')")
    issue = bd.create("One")
    bd.run("edit", issue, env={"EDITOR": f'"{sys.executable}" -S {editor}'})
    assert bd.show(issue)["description"] == "New"


def test_a_program_that_shows_progress_outlasts_the_time_limit(tmp_path):
    ticking = "import time\nfor _ in range(8): print('.', end='', flush=True); time.sleep(0.4)"
    git = Git(str(tmp_path), os.environ, timeout_s=2)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    git.start = lambda *_: subprocess.Popen([sys.executable, "-S", "-c", ticking], **pipes)
    assert git.remote("fetch")[:2] == (0, "." * 8)


@pytest.mark.skipif(not IS_WINDOWS, reason="only Windows needs a shell to start a script")
def test_an_event_hook_with_no_shell_to_run_it_is_named(bd):
    (bd.beads / "hooks").mkdir()
    (bd.beads / "hooks/on_create").write_text("#!/bin/sh\n")
    result = bd.attempt("create", "One", env={"PATH": str(bd.path)})
    assert result.code == 0 and "it needs sh on the PATH" in result.err
