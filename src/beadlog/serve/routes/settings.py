"""The settings and memories that the log holds. This machine's own settings are out of reach."""

import re
from typing import NotRequired, TypedDict

from beadlog.projections.setup import config
from beadlog.projections.setup.config_keys import place_of
from beadlog.projections.tracker import memories
from beadlog.serve.operations import Shape, operation
from beadlog.serve.problems import Problem, invalid
from beadlog.serve.project import Project
from beadlog.serve.routes.values import Name, Page, whole

MAX_VALUE_BYTES = 65535
_SECRET = re.compile(
    r"secret|token|password|passwd|credential|api[_-]?key|private_?key|privkey"
    r"|(^|[._-])(keys?|pwd|pat|auth|bearer|cert)($|[._-])"
)


class SetSetting(Shape, kw_only=True):
    value: str


class MemorySearch(Shape, kw_only=True):
    search: str = ""


class Remember(Shape, kw_only=True):
    content: str
    key: Name = ""


class Key(TypedDict):
    key: str


class Setting(Key):
    value: NotRequired[str]
    redacted: bool


class Memory(Key):
    value: str


class Remembered(Memory):
    replaced: bool


@operation("GET", "config", "config.list")
def list_settings(project: Project) -> Page[Setting]:
    """The shared settings. The value of a key that sounds secret is withheld."""
    return whole([_setting(*pair) for pair in config.shared_config(project.tracker).items()])


@operation("GET", "config/{key}", "config.get")
def get_setting(project: Project, key: str) -> Setting:
    """One shared setting, which lacks `value` if it is not set."""
    return _setting(key, config.shared_config(project.tracker).get(key))


@operation("PUT", "config/{key}", "config.set")
def set_setting(project: Project, key: str, body: SetSetting) -> Setting:
    """As `bd config set`, for a key that every clone shares."""
    if len(body.value.encode()) > MAX_VALUE_BYTES:
        raise invalid("value", f"a value has at most {MAX_VALUE_BYTES} bytes")
    _change(project, key, body.value)
    return get_setting(project, key)


@operation("DELETE", "config/{key}", "config.unset")
def unset_setting(project: Project, key: str) -> Key:
    """As `bd config unset`, for a key that every clone shares."""
    _change(project, key, None)
    return {"key": key}


@operation("GET", "memories", "memories.list")
def list_memories(project: Project, query: MemorySearch) -> Page[Memory]:
    """As `bd memories`."""
    found = memories.memories(project.tracker, query.search)
    return whole([Memory(key=key, value=value) for key, value in found.items()])


@operation("GET", "memories/{key}", "memories.get")
def get_memory(project: Project, key: str) -> Memory:
    """As `bd recall`."""
    return _memory(key, memories.recall(project.tracker, key))


@operation("POST", "memories", "memories.remember")
def remember_memory(project: Project, body: Remember) -> Remembered:
    """As `bd remember`."""
    key = body.key or memories.default_key(body.content)
    done = memories.remember(project.tracker, body.content, key)
    return {"key": done["key"], "value": done["value"], "replaced": done["action"] != "remembered"}


@operation("DELETE", "memories/{key}", "memories.forget")
def forget_memory(project: Project, key: str) -> Memory:
    """As `bd forget`."""
    return _memory(key, memories.forget(project.tracker, key))


def _setting(key: str, value: str | None) -> Setting:
    setting = Setting(key=key, redacted=bool(_SECRET.search(key.lower())))
    if value is not None and not setting["redacted"]:
        setting["value"] = value
    return setting


def _change(project: Project, key: str, value: str | None) -> None:
    # Those in files name paths, remotes and keys of the machine that the server runs on.
    if (place := place_of(key)) != "database":
        raise invalid("key", f"{key} is kept in the server's {place}; use `bd config` there")
    config.set_config(project, {key: value})


def _memory(key: str, value: str | None) -> Memory:
    if value is None:
        raise Problem("not_found", f"no memory has the key {key!r}")
    return {"key": key, "value": value}
