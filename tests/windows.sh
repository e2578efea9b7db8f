#!/usr/bin/env bash
# Runs pytest, with these arguments, on Windows CPython under wine. It needs wine and micromamba.
# A test that needs what is not there, such as git, skips itself and says why.
set -euo pipefail
cd "$(dirname "$0")/.."
command -v wine >/dev/null || { echo "install wine first: apt-get install wine wine64" >&2; exit 1; }
home=$PWD/.venv/windows
packages=$home/python/Lib/site-packages

[ -e "$home/python/python.exe" ] ||
    micromamba create -qy -p "$home/python" --platform win-64 -c conda-forge python=3.12 >/dev/null
if [ ! "$home/ready" -nt pyproject.toml ]; then
    .venv/bin/python - >"$home/requirements.txt" <<'END'
import tomllib
project = tomllib.load(open("pyproject.toml", "rb"))
tests = [each for each in project["dependency-groups"]["dev"] if each.startswith("hypothesis")]
tests += sum(project["project"]["optional-dependencies"].values(), [])
others = [each for each in project["project"]["dependencies"] if not each.startswith("blake3")]
# Later versions of blake3 need a DLL that wine 8 lacks.
print(*others, *tests, "blake3==0.4.1", "pytest-timeout", "colorama", "tzdata", sep="\n")
END
    .venv/bin/pip install -qq --upgrade --no-compile --no-warn-conflicts --only-binary=:all: \
        --platform win_amd64 --python-version 3.12 --target "$packages" -r "$home/requirements.txt"
    rm -f "$home/python/DLLs/_wmi.pyd" # Wine 8 aborts in it, and `platform` can do without.
    touch "$home/ready"
fi
echo "Z:$PWD/src" >"$packages/beadlog.pth"

# Locks need Microsoft's own C runtime, which comes with this Python, and the streams must be pipes.
# With wine's mount manager, each `stat` would ask another process.
export WINEPREFIX=$home/wine WINEDEBUG=-all
export WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml,winedbg.exe,mountmgr.sys='
unset PYTHONDONTWRITEBYTECODE
scratch=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d)
trap 'rm -rf "$scratch"' EXIT
true | wine "$home/python/python.exe" -m pytest -q --timeout 900 --basetemp "Z:$scratch/tests" "$@" 2>&1 | cat
