"""What a process may do, as the kernel tells it. A worker and its caller must be alike in all."""

import os
import sys

assert sys.platform == "linux"

from beadlog.cli.warm import RunsCold

_STATUS_FIELDS = (
    *("Uid", "Gid", "Groups", "CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb", "NoNewPrivs"),
    *("Seccomp", "TracerPid", "Threads", "Cpus_allowed", "Mems_allowed"),
)
_NAMESPACES = ("cgroup", "ipc", "mnt", "net", "pid", "time", "user", "uts")
_FILES = ("cgroup", "limits", "oom_score_adj")
# A kernel has these only with a security module, and with auditing.
_OPTIONAL_FILES = ("attr/current", "attr/apparmor/current", "attr/smack/current", "loginuid")

Standing = dict[str, object]


class Process:
    """It stays the same process, even if that ends and another gets its pid."""

    def __init__(self, pid: int) -> None:
        if not pid:
            raise RunsCold("the resident is in another pid namespace")
        self.pid = pid
        self._folder = os.open(f"/proc/{pid}", os.O_PATH | os.O_DIRECTORY)

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *error: object) -> None:
        os.close(self._folder)

    def link(self, name: str) -> str:
        """Linux refuses this to a process that Landlock confines more than the other."""
        return os.readlink(name, dir_fd=self._folder)

    def standing(self) -> Standing:
        status = self._read("status")
        found: Standing = {name: _field(status, name) for name in _STATUS_FIELDS}
        for name in _FILES:
            found[name] = self._read(name)
        for name in _OPTIONAL_FILES:
            try:
                found[name] = self._read(name)
            except OSError as error:
                found[name] = error.errno
        for name in _NAMESPACES:
            try:
                found[f"{name} namespace"] = self.link(f"ns/{name}")
            except FileNotFoundError:
                found[f"{name} namespace"] = None
        root = os.stat("root", dir_fd=self._folder)
        found["root folder"] = self.link("root"), root.st_dev, root.st_ino
        found["priority"] = (
            os.getpriority(os.PRIO_PROCESS, self.pid),
            os.sched_getscheduler(self.pid),
        )
        return found

    def refuse_unless_like(self, own: Standing) -> None:
        if (other := self.standing()) != own:
            names = ", ".join(name for name in own if own[name] != other[name])
            raise RunsCold(f"the resident differs from this process in: {names}")

    def _read(self, name: str) -> bytes:
        descriptor = os.open(name, os.O_RDONLY, dir_fd=self._folder)
        try:
            data = b""
            while piece := os.read(descriptor, 4096):
                data += piece
            return data
        finally:
            os.close(descriptor)


def own_standing() -> Standing:
    """Refuses a process under a restriction that cannot be compared with another's."""
    if os.readlink("/proc/self") != str(os.getpid()):
        raise RunsCold("/proc belongs to another pid namespace")
    with Process(os.getpid()) as process:
        own = process.standing()
    if own["Seccomp"] != b"0":
        raise RunsCold("a seccomp filter, as in most containers, cannot be compared with another")
    if own["NoNewPrivs"] is None:
        raise RunsCold("this kernel does not tell all of a process's restrictions")
    if own["TracerPid"] != b"0" or os.environ.get("LD_PRELOAD") or os.environ.get("LD_AUDIT"):
        raise RunsCold("a tracer or a preloaded library watches this process")
    return own


def _field(status: bytes, name: str) -> bytes | None:
    _, found, rest = status.partition(f"\n{name}:\t".encode())
    return rest.partition(b"\n")[0] if found else None
