"""The files of `.beads` other than the logs, and ways to spoil one."""

DISPOSABLE = (
    *("last-touched", "last-change", "issues.jsonl", "hooks/on_create", "hooks/on_update"),
    *("hooks/on_close", "cache/tracker.checkpoint", "cache/bookbag.checkpoint"),
    *("cache/last-touched", "cache/export-stamp", "cache/export-redactions"),
    *("cache/sync/origin.tracker", "cache/sync/origin.url"),
)
"""No write depends on these."""

NEEDED = (
    *("config.yaml", "config.local.yaml", "metadata.json", "redirect", "routes.jsonl"),
    *(".gitignore", "PRIME.md", "log/writer", "log/unconfirmed", "formulas/release.formula.json"),
    "cache/sync/default",
)
"""A command may refuse to go on without one of these."""


def fill_with_garbage(path):
    _clear(path)
    path.write_bytes(b"\xff\x00{[garbage\n" * 99)
    path.chmod(0o755)


def make_unreadable(path):
    """By a folder in its place, since permissions do not bind root."""
    _clear(path)
    path.mkdir()


def _clear(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)


SPOILERS = (fill_with_garbage, make_unreadable)
