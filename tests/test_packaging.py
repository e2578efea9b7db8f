"""What a user installs is the whole product, under a name of its own."""

import subprocess
import tomllib
from pathlib import Path

from tests.harness import BD

ROOT = Path(__file__).parent.parent
SOURCE = ("cli", "eventstore", "projections", "sync")


def test_every_source_folder_is_in_the_distribution():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {
        file.parent.relative_to(ROOT) for name in SOURCE for file in ROOT.glob(f"{name}/**/*.py")
    }

    assert sorted(listed) == sorted(".".join(("beadlog", *folder.parts)) for folder in folders)


def test_a_users_own_modules_with_our_folders_names_do_not_get_in_the_way(bd):
    for name in SOURCE:
        (bd.path / f"{name}.py").write_text("raise SystemExit('the wrong module')")

    for command in (["create", "Works"], ["sync"], ["export"]):
        process = bd.start(*command, env={"PYTHONPATH": str(bd.path)})
        out, err = process.communicate()
        assert process.returncode == 0, err
    assert '"title":"Works"' in out


def test_bd_and_beadlog_are_the_same_program():
    both = [BD, str(Path(BD).with_name("beadlog"))]
    first, second = (subprocess.check_output([each, "version"], text=True) for each in both)

    assert first == second
    assert first.startswith("bd version 1.3.")
