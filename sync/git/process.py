"""Runs git apart from the user's hooks and index, and never waits on it for ever."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import NamedTuple

from beadlog.eventstore.errors import Failure
from beadlog.eventstore.follower import Progress, no_progress
from beadlog.eventstore.progress import Meter
from beadlog.projections.project.console import is_terminal
from beadlog.sync.git.hooks import NO_HOOKS, no_named_hooks

TIMEOUT_S = 30.0
_TIME_TO_TYPE_S = 300.0
_POLL_S = 0.2
_MAX_OUTPUT_BYTES = 16 * 1024 * 1024
_SIGKILL = 9
_PERCENTAGE = rb"(?:Receiving|Unpacking|Writing) objects: +(\d{1,3})%"
_Pieces = SimpleQueue[tuple[bytearray, bytes]]

# A hook that calls us has these set for its own repository and index.
_INHERITED = frozenset(
    f"GIT_{name}"
    for name in (
        "DIR",
        "WORK_TREE",
        "INDEX_FILE",
        "COMMON_DIR",
        "PREFIX",
        "NAMESPACE",
        "OBJECT_DIRECTORY",
        "ALTERNATE_OBJECT_DIRECTORIES",
        "QUARANTINE_PATH",
        "SHALLOW_FILE",
        "GRAFT_FILE",
        "FLUSH",
    )
)
_SETTINGS = (
    *NO_HOOKS,
    "core.fsmonitor=false",
    "core.logAllRefUpdates=false",
    "fetch.output=full",
    "fetch.writeCommitGraph=false",
    "push.negotiate=false",
)
LITTLE_MEMORY = (
    "core.bigFileThreshold=512k",
    "core.packedGitWindowSize=4m",
    "core.packedGitLimit=16m",
)
"""Git then streams our larger files and seeks no deltas in them. Not for a command that may start
its housekeeping, which would inherit this."""
_CARRIERS = ("fast-import", "cat-file", "push")


class Answer(NamedTuple):
    code: int | None
    """None if git was ended because it went silent."""
    out: str
    err: str


class Git:
    def __init__(
        self,
        folder: str,
        environ: Mapping[str, str],
        timeout_s: float = TIMEOUT_S,
        progress: Progress = no_progress,
    ) -> None:
        self.folder = folder
        self._progress = progress
        self.options: list[str] = []
        """Git's own, which stand before the command."""
        self._settings = (*_SETTINGS, *no_named_hooks(folder, environ))
        self._may_prompt = _is_person_present(environ)
        self.timeout_s = max(timeout_s, _TIME_TO_TYPE_S) if self._may_prompt else timeout_s
        self._environ = {name: value for name, value in environ.items() if name not in _INHERITED}
        self._environ |= {"LC_ALL": "C", "GIT_NO_REPLACE_OBJECTS": "1"}
        if not self._may_prompt:
            self._environ |= {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}

    def start(
        self, arguments: Sequence[str], variables: dict[str, str], stderr: int = subprocess.PIPE
    ) -> subprocess.Popen[bytes]:
        is_carrier = any(word in _CARRIERS for word in arguments[:3])
        chosen = (*self._settings, *(LITTLE_MEMORY if is_carrier else ()))
        settings = [word for setting in chosen for word in ("-c", setting)]
        try:
            return subprocess.Popen(
                ["git", "-C", self.folder, *self.options, *settings, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                env=self._environ | variables,
                # With no terminal of its own, ssh cannot ask either, and we can end all of it.
                start_new_session=not self._may_prompt,
            )
        except OSError as error:
            hint = "install git, or carry the events in a file with `bd bundle`"
            raise Failure(f"cannot run git: {error.strerror}", hint=hint) from None

    def local(self, *arguments: str, feed: Iterable[bytes] = (), check: bool = True) -> str:
        """The output of a command that needs no network, and says little until it has been fed."""
        with self.start(arguments, {}) as process:
            assert process.stdin is not None
            try:
                with suppress(BrokenPipeError):  # It says why it ended.
                    process.stdin.writelines(feed)
            except BaseException:
                self.end(process)
                with suppress(OSError):
                    process.stdin.close()
                raise
            out, err = process.communicate()
        if check and process.returncode:
            reason = os.fsdecode(err).strip().partition("\n")[0]
            raise Failure(
                f"git {arguments[0]} failed in {self.folder}: {reason}",
                hint="nothing was lost; check the repository and the free space, then try again",
            )
        return os.fsdecode(out)

    def remote(self, *arguments: str, shows_packets: bool = False) -> Answer:
        """Run a command that talks to a remote, for as long as it shows progress."""
        # The trace tells a helper that waits for a password from a server that hangs.
        traces = {"GIT_TRACE": "2", "GIT_TRACE_PACKET": "2" if shows_packets else "0"}
        meter = Meter(self._progress, "Transferring", 100)
        with self.start(arguments, traces) as process, meter:
            try:
                return self._watch(process, meter)
            finally:
                if process.poll() is None:
                    self.end(process)

    def end(self, process: subprocess.Popen[bytes]) -> None:
        """End git, and the transports and helpers that it started."""
        if sys.platform == "win32":
            command = ["taskkill", "/F", "/T", "/PID", str(process.pid)]
            subprocess.run(command, capture_output=True, check=False)
        elif not self._may_prompt:
            with suppress(OSError):
                os.killpg(process.pid, _SIGKILL)
        process.kill()

    def _watch(self, process: subprocess.Popen[bytes], meter: Meter) -> Answer:
        """By threads, since on Windows `communicate` tells nothing until the process has ended."""
        assert process.stdin and process.stdout and process.stderr
        process.stdin.close()
        out, err, open_pipes = bytearray(), bytearray(), 2
        pieces: _Pieces = SimpleQueue()
        for pipe, heard in ((process.stdout, out), (process.stderr, err)):
            Thread(target=_listen, args=(os.dup(pipe.fileno()), heard, pieces), daemon=True).start()
        deadline = time.monotonic() + self.timeout_s
        while open_pipes and len(out) + len(err) <= _MAX_OUTPUT_BYTES:
            has_ended = process.poll() is not None
            try:
                heard, piece = pieces.get(timeout=_POLL_S)
            except Empty:
                # A shared ssh connection outlives git and keeps its pipes open.
                if has_ended or time.monotonic() > deadline:
                    break
                continue
            heard += piece
            if percentages := re.findall(_PERCENTAGE, piece):
                meter.advance(int(percentages[-1]) - meter.done)
            deadline = time.monotonic() + self.timeout_s
            if not piece:
                open_pipes -= 1
        with suppress(subprocess.TimeoutExpired):
            process.wait(0 if open_pipes else self.timeout_s)
        return Answer(process.poll(), out.decode(errors="replace"), err.decode(errors="replace"))


def _listen(descriptor: int, heard: bytearray, pieces: _Pieces) -> None:
    """Passes on what a pipe gives, and an empty piece at its end."""
    with open(descriptor, "rb", buffering=0) as pipe:
        while piece := pipe.read(65536):
            pieces.put((heard, piece))
    pieces.put((heard, b""))


def _is_person_present(environ: Mapping[str, str]) -> bool:
    if environ.get("CI") or environ.get("BD_NON_INTERACTIVE"):
        return False
    is_allowed = environ.get("GIT_TERMINAL_PROMPT") != "0"
    return is_allowed and is_terminal(sys.stdin) and is_terminal(sys.stderr)
