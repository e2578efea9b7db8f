"""Git's hooks, the event hooks, `prime`, and the editors' hooks."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.harness import BD, skip_on_windows

BD_SHIM = """#!/bin/sh
# --- BEGIN BEADS INTEGRATION v1.0.5 ---
bd hooks run pre-commit "$@" || exit $?
# --- END BEADS INTEGRATION v1.0.5 ---
"""


@pytest.fixture(autouse=True)
def bd_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(BD).parent}{os.pathsep}{os.environ['PATH']}")


def script(path, text):
    skip_on_windows("shell scripts")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if text.startswith("#!") else f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def commits(clone):
    command = ["git", "commit", "-qm", "work", "--allow-empty"]
    return subprocess.run(command, cwd=clone.path, capture_output=True).returncode == 0


def test_installing_keeps_the_users_hook_and_uninstalling_restores_it(bd):
    own = "#!/bin/sh\ntouch ran\nexit 0\n"
    hook = script(bd.path / ".git/hooks/pre-commit", own)
    bd.run("hooks", "install")
    bd.run("hooks", "install", "--force")
    assert hook.read_text().count("bd hooks run") == 1
    assert all(each["Installed"] for each in bd.json("hooks", "list")["hooks"])
    assert commits(bd)
    assert (bd.path / "ran").exists()
    bd.run("hooks", "uninstall")
    assert hook.read_text() == own
    assert not (hook.parent / "pre-push").exists()


def test_hooks_that_cannot_be_kept_stop_the_install(bd):
    hook = script(bd.path / ".git/hooks/pre-push", "#!/usr/bin/env python3\n")
    hook.write_text(hook.read_text() + "print()\n")
    assert "not an executable shell script" in bd.fails("hooks", "install")
    assert "would turn off" in bd.fails("hooks", "install", "--shared")
    assert not (hook.parent / "pre-commit").exists()
    hook.unlink()
    bd.run("hooks", "install", "--shared")
    assert bd.git("config", "core.hooksPath") == ".beads-hooks\n"
    bd.run("hooks", "uninstall")
    assert "hookspath" not in bd.git("config", "--list")


@pytest.mark.parametrize(
    ("name", "text"),
    [("config.yaml", "a: ["), ("MIGRATION-FREEZE", ""), ("issues.jsonl", "<<<<<<<"), ("log", "")],
)
def test_nothing_that_is_broken_blocks_git(bd, name, text):
    bd.create("One")
    bd.git("remote", "add", "origin", bd.path / "gone.git")
    (bd.beads / "config.yaml").write_text("export.auto: true\nsync.on-hooks: true\n")
    for path in bd.beads.rglob("*.seg") if name == "log" else [bd.beads / name]:
        path.write_text(text)
    for hook in ("pre-commit", "pre-push", "post-checkout", "some-new-hook"):
        assert bd.attempt("hooks", "run", hook, "origin", "-x").code == 0


def test_hooks_are_silent_outside_a_workspace(team):
    assert team.repository().attempt("hooks", "run", "pre-commit") == (0, "", "")


def test_a_crashing_bd_does_not_block_a_commit(bd, tmp_path, monkeypatch):
    skip_on_windows("git")
    bd.run("hooks", "install")
    monkeypatch.setenv(
        "PATH", f"{script(tmp_path / 'bin/bd', 'exit 1').parent}:{os.environ['PATH']}"
    )
    assert commits(bd)


def test_the_hook_that_bd_set_aside_still_decides(bd):
    script(bd.path / ".git/hooks/pre-commit", BD_SHIM)
    script(bd.path / ".git/hooks/pre-commit.old", "exit 3")
    assert not commits(bd)
    bd.run("hooks", "install")
    assert not commits(bd)
    (bd.path / ".git/hooks/pre-commit.old").write_text("true # Git needs no first line.\n")
    assert commits(bd)


def test_the_export_follows_writes_and_joins_the_commit_when_asked(bd):
    bd.create("Not exported yet")
    assert not (bd.beads / "issues.jsonl").exists()
    bd.run("config", "set-many", "export.auto=true", "export.git-add=true")
    issue = bd.create("Exported")
    assert issue in (bd.beads / "issues.jsonl").read_text()
    script(bd.path / ".git/hooks/pre-commit", BD_SHIM)
    assert commits(bd)
    assert issue in bd.git("show", "HEAD:.beads/issues.jsonl")


def test_a_push_carries_the_issues_when_asked(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    issue = ana.create("Along with the code")
    ana.run("config", "set", "sync.on-hooks", "true")
    assert commits(ana)
    ana.run("hooks", "install")
    ana.git("push", "-q", "origin", "main")
    ben.run("sync")
    assert ben.ids("list") == [issue]


def test_event_hooks_see_each_write_once(bd):
    for kind in ("create", "update", "close"):
        script(bd.beads / f"hooks/on_{kind}", 'echo "$1 $2 $(cat)" >> seen; echo noise; exit 1')
    issue = bd.create("Watched", "-l", "a")
    bd.run("update", issue, "--title", "Renamed", "--add-label", "b")
    bd.run("update", issue, "--status", "closed")
    bd.run("create", "Unseen", env={"BD_NO_HOOKS": "1"})
    bd.run("import", "-", stdin='{"title": "Imported"}')
    seen = [line.split(" ", 2) for line in (bd.path / "seen").read_text().splitlines()]
    assert [(name, kind, json.loads(record)["title"]) for name, kind, record in seen] == [
        (issue, "create", "Watched"),
        (issue, "update", "Renamed"),
        (issue, "close", "Renamed"),
    ]


def test_an_event_hook_may_write_and_may_not_hang(bd, monkeypatch):
    issue = bd.create("One")
    script(bd.beads / "hooks/on_update", 'bd update "$1" --append-notes seen')
    bd.run("update", issue, "-p", "0")
    assert bd.show(issue)["notes"] == "seen"
    script(bd.beads / "hooks/on_close", "sleep 600")
    monkeypatch.setattr("beadlog.projections.integrations.event_hooks.TIME_LIMIT_S", 0.05)
    result = bd.attempt("close", issue)
    assert (result.code, "was stopped" in result.err) == (0, True)


def test_prime_gives_guidance_and_memories(bd):
    bd.run("remember", "Tests need a network", "--key", "net")
    full = bd.run("prime")
    assert full.startswith("# Beads Workflow Context")
    assert len(bd.run("prime", "--mcp")) < len(full)
    assert bd.run("prime", "--memories-only").startswith("## Persistent Memories (1)")
    wrapped = json.loads(bd.run("prime", "--hook-json"))["hookSpecificOutput"]
    assert wrapped == {"hookEventName": "SessionStart", "additionalContext": full}
    (bd.beads / "PRIME.md").write_text("Our own way\r\n", "utf-8-sig")
    assert "\n\nOur own way\n" in bd.run("prime") and "## Commands" not in bd.run("prime")
    assert "Tests need a network" in bd.run("prime")
    exported = bd.run("prime", "--export")
    assert "Your work" not in exported and full.endswith(exported.partition("\n")[2])


def test_prime_is_silent_outside_a_workspace(team):
    nowhere = team.repository()
    assert nowhere.attempt("prime") == (0, "", "")
    assert json.loads(nowhere.run("prime", "--hook-json"))["hookSpecificOutput"]


@pytest.mark.parametrize(
    ("hook", "start", "compaction", "later"),
    [
        ("codex-hook", "SessionStart", "PostCompact", "UserPromptSubmit"),
        ("cursor-hook", "sessionStart", "preCompact", "postToolUse"),
    ],
)
def test_an_agent_is_primed_at_the_start_and_once_after_compaction(
    bd, hook, start, compaction, later
):
    def is_primed(event, session="../one"):
        answer = json.loads(bd.run(hook, event, stdin=json.dumps({"session_id": session})))
        return "Beads Workflow Context" in str(answer)

    assert [is_primed(event) for event in (start, later, compaction)] == [True, False, False]
    assert [is_primed(later, "two"), is_primed(later), is_primed(later)] == [False, True, False]
    assert bd.run(hook, later, stdin="not JSON") == "{}\n"


@pytest.mark.parametrize("editor", ["claude", "codex", "cursor", "gemini"])
def test_setup_can_be_checked_repeated_and_removed(bd, editor):
    own = {
        "CLAUDE.md": "# Ours\n",
        "AGENTS.md": "# Ours\n",
        ".claude/settings.json": json.dumps(
            {"model": "é", "hooks": {"SessionStart": [{"hooks": [{"command": "mine"}]}]}},
            indent=2,
            ensure_ascii=False,
        )
        + "\n",
    }
    (bd.path / ".claude").mkdir()
    for name, text in own.items():
        (bd.path / name).write_text(text, "utf-8")
    bd.fails("setup", editor, "--check")
    changed = bd.json("setup", editor)["changed"]
    assert bd.json("setup", editor)["changed"] == []
    bd.run("setup", editor, "--check")
    assert bd.json("setup", editor, "--remove")["changed"] == changed
    assert {name: (bd.path / name).read_text("utf-8") for name in own} == own
    assert {path for path in map(Path, changed) if path.exists()} <= {bd.path / n for n in own}


def test_setup_changes_nothing_if_one_file_is_broken(bd, home):
    (bd.path / ".codex").mkdir()
    (bd.path / ".codex/config.toml").write_text("[features")
    assert "config.toml: invalid TOML" in bd.fails("setup", "codex")
    assert not (bd.path / ".codex/hooks.json").exists()
    (bd.path / ".codex/config.toml").write_text("[features] # ours\nother = true\n")
    bd.run("setup", "codex")
    assert "# ours\nhooks = true\nother" in (bd.path / ".codex/config.toml").read_text()
    settings = str(home / ".claude/settings.json")
    assert bd.json("setup", "claude", "--global")["changed"] == [settings]


def test_codex_is_primed_once_by_its_compact_source_and_told_to_trust_the_hooks(bd):
    assert "/hooks" in bd.attempt("setup", "codex").err
    hooks = json.loads((bd.path / ".codex/hooks.json").read_text())["hooks"]
    assert "compact" in hooks["SessionStart"][0]["matcher"].split("|")
    event = json.dumps({"session_id": "s", "source": "compact"})
    order = ("PostCompact", "SessionStart", "UserPromptSubmit")
    answers = [bd.run("codex-hook", name, stdin=event) for name in order]
    assert ["additionalContext" in answer for answer in answers] == [False, True, False]
