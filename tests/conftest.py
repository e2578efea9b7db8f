import gc
import os
import sys
import tempfile

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture.providers import Constants, HypothesisProvider

from tests.harness import IS_WINDOWS, Team, skip_on_windows
from tests.postgres import Postgres, find_programs

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Hypothesis also draws literals from whatever modules are loaded, so that its examples would
# depend on which tests a worker ran before. It has no setting for this, hence the pinned version.
HypothesisProvider._local_constants = Constants()

GIT_CONFIG = "[user]\nname = alice\nemail = alice@example.com\n[init]\ndefaultBranch = main\n"


def pytest_configure():
    """Scratch files go to memory where there is room, since tests would mostly wait for fsync."""
    if sys.platform == "linux" and "TMPDIR" not in os.environ and os.access("/dev/shm", os.W_OK):
        memory = os.statvfs("/dev/shm")
        if memory.f_bavail * memory.f_frsize > 4 << 30 and not memory.f_flag & os.ST_NOEXEC:
            tempfile.tempdir = os.environ["TMPDIR"] = "/dev/shm"


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since many tests wait for a timeout or a server."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return (cores or 1) + 1


GIT_3_DEFAULTS = """[init]
defaultRefFormat = reftable
defaultObjectFormat = sha256
[safe]
bareRepository = explicit
"""


def pytest_addoption(parser):
    parser.addoption("--git-3", action="store_true", help="use the defaults planned for Git 3")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, pytestconfig):
    """Keeps the user's own config, identity and workspace out of every test."""
    folder = tmp_path_factory.mktemp("home")
    planned = GIT_3_DEFAULTS if pytestconfig.getoption("--git-3") else ""
    (folder / ".gitconfig").write_text(GIT_CONFIG + planned)
    for name in list(os.environ):
        if name.startswith(("BD_", "BEADS_", "GIT_", "CLAUDE", "BOOKBAG_", "XDG_", "PG", "GT_")):
            monkeypatch.delenv(name)
    for name in ("CI", "NO_COLOR", "CLICOLOR", "LOCALAPPDATA"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {"HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1", "BD_DEBUG": "1"}.items():
        monkeypatch.setenv(name, value)
    if IS_WINDOWS:
        monkeypatch.delattr("_winapi.CopyFile2", raising=False)  # Wine 8 aborts in it.
        for name, value in {"USERPROFILE": str(folder), "USER": "alice"}.items():
            monkeypatch.setenv(name, value)
    return folder


@pytest.fixture(autouse=IS_WINDOWS, scope="module")
def closed_caches():
    """Wine runs out of descriptors while the caches that tests left open wait to be collected."""
    gc.collect()


@pytest.fixture
def refs_in_files(monkeypatch):
    """For a test that tampers with the files of refs, which a reftable does not have."""
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "files")


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


@pytest.fixture
def bd(team):
    """One initialised project with the prefix `t` and no remote."""
    return team.project()


@pytest.fixture(scope="session")
def postgres():
    skip_on_windows("a PostgreSQL server")
    if find_programs() is None:
        pytest.skip("PostgreSQL's server programs are not installed")
    pytest.importorskip("psycopg")
    with Postgres(is_durable=False) as server:
        yield server
