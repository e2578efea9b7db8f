"""What a user installs is the whole product, under a name of its own."""

import subprocess
import sys
from pathlib import Path

from tests.harness import BD, skip_on_windows

SOURCE = ("cli", "eventstore", "projections", "sync")


def test_a_users_own_modules_with_our_folders_names_do_not_get_in_the_way(bd):
    for name in SOURCE:
        (bd.path / f"{name}.py").write_text("raise SystemExit('the wrong module')")

    for command in (["create", "Works"], ["sync"], ["export"]):
        process = bd.start(*command, env={"PYTHONPATH": str(bd.path)})
        out, err = process.communicate()
        assert process.returncode == 0, err
    assert '"title":"Works"' in out


def test_bd_beadlog_and_the_module_are_the_same_program():
    skip_on_windows("installed launchers")
    ways = [[BD], [Path(BD).with_name("beadlog")], [sys.executable, "-m", "beadlog"]]
    (answer,) = {subprocess.check_output([*way, "version"], text=True) for way in ways}

    assert answer.startswith("bd version 1.3.")
