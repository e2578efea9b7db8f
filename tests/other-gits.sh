#!/usr/bin/env bash
# Runs pytest, with these arguments, on the least git that beadlog supports and then on the newest,
# the latter with the defaults planned for Git 3. Both come from conda-forge, through micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."
least=$(.venv/bin/python -c 'from beadlog.sync.git.version import LEAST; print(LEAST)')
status=0

run() {
    local folder=$PWD/.venv/gits/$1 package=$2
    shift 2
    [ -x "$folder/bin/git" ] || micromamba create -qy -p "$folder" -c conda-forge "$package" >/dev/null
    "$folder/bin/git" --version
    PATH=$folder/bin:$PATH .venv/bin/pytest -q "$@" || status=1
}

run "$least" "git=$least" "$@"
run newest git --git-3 "$@"
exit $status
