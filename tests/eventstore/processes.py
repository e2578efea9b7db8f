"""Real processes, forked from the test so that each costs milliseconds and no start-up."""

import os
import signal
import traceback

from tests.harness import skip_on_windows


def fork(work, *arguments):
    """The id of a process that runs `work`, and exits with 1 if that raises."""
    skip_on_windows("fork")
    if pid := os.fork():
        return pid
    try:
        work(*arguments)
        os._exit(0)
    except BaseException:
        os.write(2, traceback.format_exc().encode())
    finally:
        os._exit(1)


def exit_code(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    return exit_code(pid)


class Gate:
    """Holds processes at one point of their work until the test lets them go on."""

    def __enter__(self):
        self._arrivals, self._releases = os.pipe(), os.pipe()
        return self

    def __exit__(self, *exception):
        for descriptor in (*self._arrivals, *self._releases):
            os.close(descriptor)

    def stop_here(self):
        os.close(self._releases[1])
        os.write(self._arrivals[1], b".")
        os.close(self._arrivals[1])
        os.read(self._releases[0], 1)

    def await_arrivals(self, count=1):
        """Call it once, after the last fork. It fails if a process dies on its way."""
        os.dup2(self._arrivals[0], self._arrivals[1])
        for _ in range(count):
            assert os.read(self._arrivals[0], 1)
