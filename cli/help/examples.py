"""The examples at the end of `--help`, by command. A test parses each."""

EXAMPLES = {
    "": (
        "bd init --prefix app",
        'bd create "Login times out" -t bug -p 1',
        "bd ready --claim --json",
        'bd close app-k3x9qa --reason "Raised the timeout"',
        "bd sync",
    ),
    "init": ("bd init --prefix app", "bd init --stealth", "bd init --from-jsonl"),
    "create": (
        'bd create "Login times out" -t bug -p 1 -l auth',
        'bd create "Add a retry" --parent app-k3x9qa --deps discovered-from:app-7fq2mb',
    ),
    "ready": ("bd ready -n 5", "bd ready --claim --label backend --json"),
    "list": ("bd list --status in_progress", "bd list --all --label auth --sort updated"),
    "show": ("bd show app-k3x9qa", "bd show k3x --json"),
    "update": ("bd update app-k3x9qa --claim", "bd update app-k3x9qa -p 0 --add-label urgent"),
    "close": ('bd close app-k3x9qa --reason "Fixed" --suggest-next',),
    "dep": ("bd dep add app-k3x9qa app-7fq2mb", "bd dep tree app-k3x9qa"),
    "config": (
        'bd config set status.custom "review:wip,shipped:done"',
        "bd config set export.auto true",
        "bd config show",
    ),
    "doctor": ("bd doctor", "bd doctor --fix", "bd doctor --fix --source backup.bundle"),
    "setup": ("bd setup claude", "bd setup codex --check", "bd setup cursor --remove"),
    "completion": ("bd completion bash > ~/.local/share/bash-completion/completions/bd",),
}
