"""Where each config key is kept, and which values it takes."""

import re
from collections.abc import Callable
from typing import Literal

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.rules.ids import LONGEST_HASH
from beadlog.projections.tracker.vocabulary import STATUS_CATEGORIES
from beadlog.projections.values import jsontext
from beadlog.projections.values.durations import parse_duration_ns
from beadlog.projections.values.switches import TRUE_WORDS

Place = Literal["database", "config.yaml", "config.local.yaml", "git config"]

MAX_CUSTOM_STATUSES = 50
_MAX_NAME_LENGTH = 32
_SWITCHES = ("json", "no-hooks", "no-push", "no-git-ops", "export.auto", "events-journal")
_YAML_KEYS = ("actor", "db", "issue-prefix", "identity", "no-db", "sync-branch", *_SWITCHES)
_YAML_SECTIONS = (
    "sync.",
    "export.",
    "import.",
    "create.",
    "validation.",
    "output.",
    "directory.",
    "external_projects.",
    "events-journal",
    "routing.",
    "repos.",
    "hierarchy.",
    "backup.",
    "git.",
    "dolt.",
    "federation.",
    "ai.",
    "server.",
    "bookbag.",
    "prime.",
)
_UNCHECKED_KEYS = (
    "actor",
    "node_id",
    "export.path",
    "import.path",
    "server.url",
    "sync.remote",
    "sync.ref-prefix",
    "routing.default",
    "routing.contributor",
    "routing.maintainer",
    "sign.key",
    "db",
    "repos.primary",
    "repos.additional",
    "backup.path",
)
_OPEN_SECTIONS = ("custom.", "directory.labels", "external_projects.")
_OTHER_TRACKERS = ("ado.", "github.", "gitlab.", "jira.", "linear.", "notion.")
"""bd sets these aside for integrations, whose scripts ask for them with `config get`."""
_SECRET = re.compile(r"(?!custom\.).*[._](token|api_key|password|secret|pat)")


def place_of(key: str) -> Place:
    if key == "beads.role":
        return "git config"
    # A node's name and key are a clone's own, and a credential must reach neither git nor the log.
    if key in ("node_id", "sign.key") or _SECRET.fullmatch(key):
        return "config.local.yaml"
    return "config.yaml" if key in _YAML_KEYS or key.startswith(_YAML_SECTIONS) else "database"


def check_key(key: str) -> None:
    if not key or len(key) > 255 or not key.isprintable() or key != key.strip():
        raise Refusal(f"invalid config key {key[:300]!r}", hint="a key looks like `export.auto`")


def check_change(key: str, value: str | None) -> None:
    """Refuse a value that the key's reader would misread or ignore. None and "" unset."""
    check_key(key)
    if key in ("issue_prefix", "issue-prefix"):
        raise Refusal(
            f"{key} cannot be set via 'bd config set'",
            hint="`bd init --prefix` chooses it, and `bd rename-prefix` changes it",
        )
    if key == "server.url":
        raise Refusal(
            "server.url cannot be changed via 'bd config'",
            hint="`bd server use URL` and `bd server leave` also carry the events across",
        )
    if key.startswith("kv."):
        raise Refusal(f"{key} is not a config key", hint="use `bd kv`, or `bd remember`")
    try:
        (value or "").encode()
    except UnicodeEncodeError:
        raise Refusal(f"the value of {key} is not valid UTF-8", hint="check the locale") from None
    if value and (problem := fault(key, value)):
        raise Refusal(problem, hint="docs/configuration.md lists the keys and their values")


def fault(key: str, value: str) -> str | None:
    """What is wrong with a value, if anything."""
    problem = _RULES[key](value) if key in _RULES else None
    return problem and f"invalid {key} value {value[:200]!r}: {problem}"


def doubt_about(key: str) -> str | None:
    """A key that nothing reads is stored, for other tools, but must not seem to work."""
    if _is_read(key):
        return None
    meant = likely_meant(key)
    advice = f"did you mean {meant}?" if meant else "keys of your own belong under custom."
    return f"nothing reads the key {key} ({advice})"


def likely_meant(key: str) -> str | None:
    """The key that this unknown one is a slip of the pen for, if any."""
    from difflib import get_close_matches

    known = () if _is_read(key) else (*_RULES, *_UNCHECKED_KEYS)
    return next(iter(get_close_matches(key, known, n=1, cutoff=0.87)), None)


def _is_read(key: str) -> bool:
    is_open = key.startswith(_OPEN_SECTIONS + _OTHER_TRACKERS)
    return is_open or key in (*_RULES, *_UNCHECKED_KEYS, "issue_prefix", "issue-prefix")


def _items(value: str) -> list[str] | None:
    parsed = jsontext.load(value) if value.lstrip().startswith("[") else value.split(",")
    if not isinstance(parsed, list) or not all(isinstance(item, str) for item in parsed):
        return None
    return [item.strip() for item in parsed if item.strip()]


def _names(value: str) -> str | None:
    return "use a comma list or a JSON array of strings" if _items(value) is None else None


def _types(value: str) -> str | None:
    too_long = (name for name in _items(value) or () if len(name) > _MAX_NAME_LENGTH)
    return _names(value) or next((f"{n} is over 32 characters long" for n in too_long), None)


def _statuses(value: str) -> str | None:
    seen = set()
    categories = sorted(set(STATUS_CATEGORIES.values()))
    for name, colon, category in (item.partition(":") for item in _items(value) or ()):
        if not re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", name):
            return f"the name {name!r} must match [a-z][a-z0-9_-]*, in at most 32 characters"
        if name in STATUS_CATEGORIES:
            return f"{name} is a built-in status"
        if name in seen:
            return f"duplicate status {name}"
        if colon and category not in categories:
            return f"the category of {name} must be one of {', '.join(categories)}"
        seen.add(name)
    if len(seen) > MAX_CUSTOM_STATUSES:
        return f"at most {MAX_CUSTOM_STATUSES} custom statuses are allowed"
    return _names(value)


def _one_of(*words: str) -> Callable[[str], str | None]:
    return lambda value: None if value in words else f"use {' or '.join(words)}"


def _switch(value: str) -> str | None:
    is_known = value.lower() in (*TRUE_WORDS, "0", "f", "false", "no", "off")
    return None if is_known else "use true or false"


def _whole(least: int, most: int) -> Callable[[str], str | None]:
    def check(value: str) -> str | None:
        is_valid = re.fullmatch(r"[0-9]{1,9}", value) and least <= int(value) <= most
        return None if is_valid else f"use a whole number from {least} to {most}"

    return check


def _version(value: str) -> str | None:
    is_valid = re.fullmatch(r"[0-9]+\.[0-9]+\.[0-9]+", value)
    return None if is_valid else "use the version of bd that your client wants, such as 1.3.0"


def _chance(value: str) -> str | None:
    try:
        return None if 0 < float(value) <= 1 else "use a number above 0, up to 1"
    except ValueError:
        return "use a number such as 0.25"


def _duration(value: str, bare_unit: str = "") -> str | None:
    try:
        parse_duration_ns(value, bare_unit=bare_unit)
    except Refusal:
        return "use a duration such as 30s or 5m"
    return None


_RULES: dict[str, Callable[[str], str | None]] = {
    **dict.fromkeys(
        (
            *_SWITCHES,
            "create.require-description",
            "export.git-add",
            "sync.on-hooks",
            "claim.confirm",
            "close.require-acceptance",
        ),
        _switch,
    ),
    **dict.fromkeys(("types.custom", "types.infra"), _types),
    **dict.fromkeys(("allowed_prefixes", "claim.pools"), _names),
    **dict.fromkeys(("min_hash_length", "max_hash_length"), _whole(1, LONGEST_HASH)),
    **dict.fromkeys(("close.acceptance-labels", "close.acceptance-types"), _names),
    "validation.on-create": _one_of("none", "warn", "error"),
    "validation.on-close": _one_of("none", "warn", "error"),
    "status.custom": _statuses,
    "dolt.report-as": _version,
    "issue_id_mode": _one_of("hash", "counter"),
    "max_collision_prob": _chance,
    "output.title-length": _whole(0, 100_000),
    **dict.fromkeys(("prime.max-memories", "prime.max-memory-chars"), _whole(0, 10**9)),
    "export.interval": _duration,
    "sync.timeout": lambda value: _duration(value, "s"),
    "routing.mode": _one_of("auto", "explicit", "maintainer", "contributor"),
    "beads.role": _one_of("maintainer", "contributor"),
}
