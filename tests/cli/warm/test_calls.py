"""A warm call is as a cold one, and only a caller like the resident gets one."""

import ctypes
import json
import marshal
import os
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from tests.cli.warm.residents import Resident, skip_unless_possible, state_of, wait_until
from tests.harness import BD

skip_unless_possible()


@pytest.fixture(scope="module")
def resident(tmp_path_factory):
    with Resident(tmp_path_factory.mktemp("warm")) as started:
        assert started.ask("on")["running"]
        yield started


@pytest.fixture(autouse=True)
def lately_used(resident):
    """Or it would give way to a caller that it cannot serve."""
    os.utime(resident.tally)


@pytest.mark.parametrize("locale", [{}, {"LANG": "C.UTF-8", "LC_CTYPE": "C"}, {"LC_ALL": "C"}])
def test_a_caller_with_no_locale_is_served(bd, tmp_path_factory, locale):
    bd.create("Grüße", "--id", "t-a")
    variables = {"LANG": "", "LC_ALL": "", "LC_CTYPE": ""} | locale

    with Resident(tmp_path_factory.mktemp("warm"), **variables) as own:
        assert own.ask("on")["cold_because"] is None
        with own.serving(1):
            assert "Grüße" in own.call("show", "t-a", cwd=bd.path).out


@pytest.mark.parametrize(
    ("words", "variables"),
    [
        ("show t-a --local-time", {"TZ": "Asia/Kathmandu", "PYTHONUNBUFFERED": "1"}),
        ("list --json", {"BD_JSON_ENVELOPE": "1", "PYTHONUNBUFFERED": ""}),
        ("update t-a -p 0 --if-status closed", {}),
        ("export --\udcff", {"PYTHONIOENCODING": "latin-1"}),
    ],
)
def test_the_output_and_the_exit_code_are_those_of_a_cold_call(bd, resident, words, variables):
    bd.create("Grüße", "--id", "t-a", "--due", "2031-01-01T20:00:00Z")

    with resident.serving(1):
        warm = resident.call(*words.split(), cwd=bd.path, env=variables)
        cold = resident.call(*words.split(), cwd=bd.path, env=variables | {"BD_WARM": "0"})

    assert warm == cold and (warm.out or warm.err)


def test_the_worker_has_its_callers_input_descriptors_umask_and_long_arguments(bd, resident):
    script = f"""umask 027
    echo Piped | {BD} create A --id t-a --stdin --notes "$0" --design "$0" --acceptance "$0"
    {BD} create B --id t-b --body-file <(echo Substituted)
    {BD} export -o out.jsonl"""
    long = "x" * 60_000

    with resident.serving(3):
        environment = os.environ | resident.env
        quiet = {"stdin": subprocess.DEVNULL, "capture_output": True, "check": True}
        subprocess.run(["bash", "-ec", script, long], cwd=bd.path, env=environment, **quiet)

    assert [bd.show(id)["description"].strip() for id in ("t-a", "t-b")] == ["Piped", "Substituted"]
    assert bd.show("t-a")["acceptance_criteria"] == long
    assert (bd.path / "out.jsonl").stat().st_mode & 0o027 == 0


def test_nothing_of_one_call_is_left_for_the_next(bd, resident):
    with resident.serving(2):
        first = resident.call("create", "A", "--json", cwd=bd.path, env={"BEADS_ACTOR": "ana"})
        second = resident.call("create", "A", "--json", cwd=bd.path)

    assert [json.loads(each.out)["created_by"] for each in (first, second)] == ["ana", "alice"]
    held = [os.readlink(entry.path) for entry in os.scandir(f"/proc/{resident.pid}/fd")]
    assert not [path for path in held if "pipe" in path or str(bd.path) in path]


@contextmanager
def watching(bd, resident, **options):
    """A call that is under way, and the pid of its worker."""
    wait_until(lambda: not resident.workers())
    with bd.start("list", "--watch", env=resident.env, stdin=subprocess.DEVNULL, **options) as call:
        try:
            assert "Watching" in call.stderr.readline()
            (worker,) = resident.workers()
            yield call, worker
        finally:
            call.kill()


@pytest.mark.parametrize(("name", "code"), [("SIGINT", 0), ("SIGTERM", -15), ("SIGKILL", -9)])
def test_a_signal_or_the_callers_death_reaches_the_worker(bd, resident, name, code):
    def as_in_the_foreground():  # A shell's background jobs ignore SIGINT.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with watching(bd, resident, preexec_fn=as_in_the_foreground) as (call, worker):
        call.send_signal(getattr(signal, name))

        assert (call.communicate(timeout=30)[1], call.returncode) == ("", code)
        wait_until(lambda: not state_of(worker))


def test_the_worker_is_suspended_with_its_caller_and_ignores_what_that_ignores(bd, resident):
    def as_under_nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with watching(bd, resident, process_group=0, preexec_fn=as_under_nohup) as (call, worker):
        os.kill(worker, signal.SIGHUP)
        call.send_signal(signal.SIGTSTP)
        wait_until(lambda: state_of(worker) == state_of(call.pid) == "T")
        call.send_signal(signal.SIGCONT)
        wait_until(lambda: state_of(worker) in ("R", "S"))


def test_a_call_whose_worker_is_killed_is_not_run_again(bd, resident):
    with watching(bd, resident) as (call, worker):
        os.kill(worker, signal.SIGKILL)

        complaint = call.communicate(timeout=30)[1]
        assert "worker was killed" in complaint and "Watching" not in complaint
        assert call.returncode == -signal.SIGKILL


def confine():
    """Landlock, forbidding only the making of block devices. Root needs no `no_new_privs`."""
    libc, make_block = ctypes.CDLL(None), ctypes.c_uint64(1 << 11)
    if os.geteuid():
        libc.prctl(38, 1, 0, 0, 0)
    if libc.syscall(446, libc.syscall(444, ctypes.byref(make_block), 8, 0), 0):
        raise OSError


def filter_calls():
    """A seccomp filter that allows everything."""
    libc, allow = ctypes.CDLL(None), ctypes.c_uint64(0x7FFF0000 << 32 | 0x06)
    program = (ctypes.c_uint64 * 2)(1, ctypes.addressof(allow))
    if os.geteuid():
        libc.prctl(38, 1, 0, 0, 0)
    if libc.prctl(22, 2, program, 0, 0):
        raise OSError


UNLIKE = {
    "priority": {"preexec_fn": lambda: os.nice(1)},
    "NoNewPrivs": {"preexec_fn": lambda: ctypes.CDLL(None).prctl(38, 1, 0, 0, 0)},
    "Groups": {"extra_groups": [4711]},
    "mnt namespace": {"before": ["unshare", "--mount"]},
    "sandbox": {"preexec_fn": confine},
    "seccomp": {"preexec_fn": filter_calls},
    "other options or variables": {"env": {"PYTHONHASHSEED": "7"}},
}


@pytest.mark.parametrize("difference", UNLIKE)
def test_a_caller_that_is_not_like_the_resident_runs_cold(resident, difference):
    try:
        with resident.serving(0):
            result = resident.call("version", **UNLIKE[difference])
    except (subprocess.SubprocessError, OSError):
        pytest.skip("this user cannot make such a process here")
    if result.err.startswith("unshare"):
        pytest.skip("this user cannot make a namespace")

    assert result.out.startswith("bd version")
    if difference in ("priority", "sandbox"):
        assert difference in resident.ask("status", **UNLIKE[difference])["cold_because"]


def test_a_terminal_or_a_closed_stream_runs_cold(resident):
    near, far = os.openpty()
    with resident.serving(0), open(near), open(far):
        assert resident.call("version", stdin=far).out.startswith("bd version")
        assert resident.call("version", preexec_fn=lambda: os.close(0)).code == 0


def answer_to_go_ahead(resident, *, knows_secret):
    """What a worker says to a caller that checks nothing itself."""
    folder, (lifeline, _) = os.open(resident.folder, os.O_PATH), os.pipe()
    with closing(socket.socket(socket.AF_UNIX)) as connection, open(os.devnull, "r+") as null:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        connection.connect(f"/proc/self/fd/{folder}/{resident.tally.stem}.socket")
        greeting, pid, _ = receive(connection)
        call = ["bd", "version"], {}, "C", 0, [], [], [("utf-8", None, False, False)] * 3, [0, 1, 2]
        try:
            secret = os.readlink(f"/proc/{pid}/fd/{int(greeting.split()[0])}").encode()
            request = (secret if knows_secret else secret.upper()) + marshal.dumps(call)
            socket.send_fds(connection, [request], [folder, lifeline, *[null.fileno()] * 3])
            connection.shutdown(socket.SHUT_WR)
            return connection.recv(1)
        except OSError:  # A worker that refuses may drop its secret, or hang up, at any moment.
            return b""


def receive(connection):
    from beadlog.cli.warm import channel

    return channel.receive(connection)


@pytest.mark.parametrize(
    ("niceness", "knows_secret", "begins"), [(0, True, True), (0, False, False), (1, True, False)]
)
def test_the_worker_checks_its_caller_for_itself(resident, niceness, knows_secret, begins):
    if not (child := os.fork()):
        try:
            os.nice(niceness)
            os._exit(10 + (answer_to_go_ahead(resident, knows_secret=knows_secret) == b"B"))
        finally:
            os._exit(1)

    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 10 + begins


@pytest.mark.parametrize("fault", ["open to others", "a link"])
def test_a_folder_that_is_not_private_is_not_used(tmp_path, resident, fault):
    other = Resident(tmp_path)
    if fault == "a link":
        other.folder.symlink_to(resident.folder)
    else:
        other.folder.mkdir()
        other.folder.chmod(0o755)

    with resident.serving(0):
        assert other.call("version").code == 0
    assert fault == "a link" or not os.listdir(other.folder)


def test_the_caller_imports_nothing_slow(resident):
    check = "import beadlog.cli.main, beadlog.cli.warm.caller"
    program = f"import sys; before = set(sys.modules); {check}; print(*set(sys.modules) - before)"
    added = subprocess.check_output([sys.executable, "-c", program], text=True).split()

    others = {name for name in added if not name.startswith("beadlog")}
    assert others <= {"_locale", "_socket", "gc"} and len(added) <= 10
