"""Installs and removes the block that makes git's hooks call `bd hooks run`."""

import os
import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from beadlog.eventstore.disk import read_file
from beadlog.eventstore.errors import Refusal
from beadlog.projections.integrations.marked_blocks import SHELL
from beadlog.projections.project.git import ask_git, run_git
from beadlog.projections.project.textfiles import rewrite_text

HOOKS = ("pre-commit", "post-merge", "pre-push", "post-checkout", "prepare-commit-msg")
TRACKED_FOLDERS = {"shared": ".beads-hooks", "beads": ".beads/hooks"}
CHAINED_HOOK_FAILED = 20
"""The one exit code at which our block stops git: a crash of `bd` must not."""

_SHEBANG = "#!/bin/sh\n"
_SHELL_SHEBANG = re.compile(r"#!.*\b(ba|da|k|z|a)?sh\b.*\n")
_CALL = re.compile(r"\bbd hooks? ")
# Hooks from bd's SQLite days flush and import by themselves, and fail when that does.
_OBSOLETE_CALL = re.compile(r"\bbd (sync --(flush|import)-only|import -i)")


class HookStatus(NamedTuple):
    name: str
    path: str
    installed: bool
    outdated: bool


def hooks_folder(folder: str, environ: Mapping[str, str]) -> str:
    """Where git looks for hooks, which `core.hooksPath` may have changed."""
    found = run_git(folder, environ, "rev-parse", "--git-path", "hooks")
    return os.path.normpath(os.path.join(os.path.realpath(folder), found))


def list_hooks(folder: str, environ: Mapping[str, str]) -> list[HookStatus]:
    hooks = hooks_folder(folder, environ)
    texts = ((name, _text(os.path.join(hooks, name))) for name in HOOKS)
    return [
        HookStatus(name, os.path.join(hooks, name), calls_bd(text), _is_obsolete(text))
        for name, text in texts
    ]


def hook_files(folder: str, environ: Mapping[str, str]) -> dict[str, tuple[str, bool]]:
    """By path, the text of each hook and whether git can run it."""
    paths = (hook.path for hook in list_hooks(folder, environ))
    return {path: (_text(path), os.access(path, os.X_OK)) for path in paths}


def calls_bd(text: str) -> bool:
    return bool(_CALL.search(text) or _OBSOLETE_CALL.search(text))


def install_hooks(
    folder: str, environ: Mapping[str, str], tracked: Literal["shared", "beads"] | None = None
) -> str:
    """Add the block to each hook, and give their folder. `tracked` puts them in the work tree."""
    hooks = present = hooks_folder(folder, environ)
    if tracked:
        root = run_git(folder, environ, "rev-parse", "--show-toplevel")
        hooks = os.path.normpath(os.path.join(root, TRACKED_FOLDERS[tracked]))
        if hooks != present and (own := _own_hooks(present)):
            raise Refusal(
                f"moving git's hooks to {hooks} would turn off {own[0]}",
                hint=f"move that hook there first, or leave out --{tracked}",
            )
    paths = {name: os.path.join(hooks, name) for name in HOOKS}
    for path, text in [(path, _with_block(name, path)) for name, path in paths.items()]:
        rewrite_text(path, text)
        os.chmod(path, os.stat(path).st_mode | 0o111)
    if tracked:
        run_git(folder, environ, "config", "--local", "core.hooksPath", TRACKED_FOLDERS[tracked])
    return hooks


def uninstall_hooks(folder: str, environ: Mapping[str, str]) -> list[str]:
    """Take the block out, leave the rest, and give the names of the hooks that had one."""
    hooks = hooks_folder(folder, environ)
    paths = (os.path.join(hooks, name) for name in HOOKS)
    rests = {path: "".join(parts) for path in paths if (parts := SHELL.split(_text(path), path))}
    for path, rest in rests.items():
        if not _is_empty(rest):
            rewrite_text(path, rest)
        elif os.path.exists(path + ".old"):
            os.replace(path + ".old", path)
        else:
            os.remove(path)
    setting = ask_git(folder, environ, "config", "--local", "core.hooksPath") or ""
    if setting.endswith(tuple(TRACKED_FOLDERS.values())) and not _own_hooks(hooks):
        run_git(folder, environ, "config", "--local", "--unset", "core.hooksPath")
    return [os.path.basename(path) for path in rests]


def chained_hook(folder: str, environ: Mapping[str, str], name: str) -> str | None:
    """The user's own hook, which the original bd renamed on a promise to run it."""
    path = os.path.join(hooks_folder(folder, environ), f"{name}.old")
    return path if os.access(path, os.X_OK) and not calls_bd(_text(path)) else None


def _with_block(name: str, path: str) -> str:
    block = SHELL.wrap(
        "if command -v bd >/dev/null 2>&1; then\n"
        f'  BD_GIT_HOOK=1 bd hooks run {name} "$@" || [ $? -ne {CHAINED_HOOK_FAILED} ] || exit 1\n'
        "fi\n"
    )
    text = _text(path) or _SHEBANG
    if parts := SHELL.split(text, path):
        return block.join(parts)
    if _is_obsolete(text):
        hint = "delete it, or take its `bd` lines out, and install again"
        raise Refusal(f"{path} was written for an old bd", hint=hint)
    if calls_bd(text):
        return text
    shebang = _SHELL_SHEBANG.match(text)
    if not shebang or not (_is_empty(text) or os.access(path, os.X_OK)) or "\ufffd" in text:
        raise Refusal(
            f"{path} is not an executable shell script in UTF-8, so nothing was installed",
            hint=f'make it call `bd hooks run {name} "$@"` yourself, and install again',
        )
    # First, since the user's part may end in `exec` or `exit`.
    return shebang[0] + block + text[shebang.end() :]


def _own_hooks(hooks: str) -> list[str]:
    names = sorted(os.listdir(hooks)) if os.path.isdir(hooks) else []
    paths = (os.path.join(hooks, n) for n in names if not n.endswith(".sample") and n[:3] != "on_")
    return [
        path
        for path in paths
        if os.path.isfile(path) and os.access(path, os.X_OK)
        if not _is_empty("".join(SHELL.split(_text(path), path) or [_text(path)]))
    ]


def _is_obsolete(text: str) -> bool:
    return _OBSOLETE_CALL.search(text) is not None


def _is_empty(script: str) -> bool:
    return all(not line.strip() or line.startswith("#!") for line in script.splitlines())


def _text(path: str) -> str:
    return (read_file(path) or b"").decode(errors="replace").replace("\r\n", "\n")
