#!/bin/sh
# Two clones work offline, then meet through a bare remote. Everything is in a temporary folder.
set -eu

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
unset BEADS_DIR BEADS_DB BD_DB BD_JSON BD_JSON_ENVELOPE BD_ROSTER

say() { printf '\n# %s\n' "$*"; }

# by ACTOR KEY CLONE ARGUMENTS...: shows a command, then runs it in that clone, signed with that key.
by() {
    actor=$1 key=$2 clone=$3
    shift 3
    printf '%s$ bd' "$actor"
    for word; do
        case $word in *" "*) printf ' "%s"' "$word" ;; *) printf ' %s' "$word" ;; esac
    done
    printf '\n'
    BEADS_ACTOR=$actor BD_SIGN_KEY=${key:+$folder/$key.key} bd -C "$clone" "$@"
}

# The laptop signs what it writes. The server has no key.
on() {
    if [ "$1" = laptop ]; then by laptop laptop "$@"; else by "$1" "" "$@"; fi
}

refused() {
    if "$@" 2>&1; then
        echo "That should have been refused." >&2
        exit 1
    fi
}

digest() { bd -C "$1" verify --json | sed -n 's/^  "state_digest": "\(.*\)".*/\1/p'; }

for name in laptop cat oli pia; do ssh-keygen -q -t ed25519 -N "" -f "$name.key"; done
git init -q --bare remote.git
for clone in laptop server; do
    git init -q "$clone"
    git -C "$clone" remote add origin "$folder/remote.git"
done

say "A small graph: the API waits for the schema to be accepted, and the release for the API."
on laptop init --prefix shop
on laptop create "Design the schema" --id shop-schema -p 1
on laptop create "Build the API" --id shop-api --deps shop-schema
on laptop create "Ship it" --id shop-ship --deps shop-api
on laptop gate create --blocks shop-api --type bookbag --await-id shop-schema
on laptop sync

say "A second clone gets it all from the remote."
on server sync
on server blocked

say "Offline, the laptop claims the one ready bead and hands in its work."
on laptop ready --claim
on laptop bookbag submit shop-schema --output "CREATE TABLE orders (id bigint PRIMARY KEY);"

say "A roster says whose SSH key is whose, and who may judge."
on laptop roster add laptop --key laptop.key.pub
on laptop roster add cat --key cat.key.pub --role cto
on laptop roster add oli --key oli.key.pub --role coo
on laptop roster add pia --key pia.key.pub --role principal

say "The student speaks under the name of the cto, and is refused. The gate stays shut."
refused by cat laptop laptop bookbag verdict shop-schema --judge cto --verdict PASS
refused on laptop bookbag check shop-schema
on laptop gate check

say "The real judges give their verdicts, and the principal's acceptance opens the gate."
by cat cat laptop bookbag verdict shop-schema --judge cto --verdict PASS --score 90
by oli oli laptop bookbag verdict shop-schema --judge coo --verdict PASS --score 80
by pia pia laptop bookbag accept shop-schema
on laptop bookbag check shop-schema
on laptop gate check

say "Closing the schema frees the API."
on laptop close shop-schema --reason "Accepted" --suggest-next

say "Meanwhile, also offline, the server edits the same beads."
on server comment shop-schema "Remember the currency column"
on server update shop-api --priority 0 --add-label backend

say "They sync. Nothing stops, and nothing is lost."
on laptop sync
on server sync
on laptop sync
on server ready
on laptop log shop-schema

say "Each clone checks every byte and replays its history."
on laptop verify
on server verify
first=$(digest laptop)
if [ -z "$first" ] || [ "$first" != "$(digest server)" ]; then
    echo "The clones' digests differ." >&2
    exit 1
fi
say "Both clones have the digest $first."
