#!/bin/sh
# Two clones work offline, then meet through a bare remote. Everything is in a temporary folder.
set -eu

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
unset BEADS_DIR BEADS_DB BD_DB BD_JSON BD_JSON_ENVELOPE

say() { printf '\n# %s\n' "$*"; }

# on CLONE ARGUMENTS...: shows a command, then runs it in that clone with its name as the actor.
on() {
    clone=$1
    shift
    printf '%s$ bd' "$clone"
    for word; do
        case $word in *" "*) printf ' "%s"' "$word" ;; *) printf ' %s' "$word" ;; esac
    done
    printf '\n'
    BEADS_ACTOR=$clone bd -C "$clone" "$@"
}

digest() { bd -C "$1" verify --json | sed -n 's/^  "state_digest": "\(.*\)".*/\1/p'; }

git init -q --bare remote.git
for clone in laptop server; do
    git init -q "$clone"
    git -C "$clone" remote add origin "$folder/remote.git"
done

say "A small graph: the API waits for the schema, and the release for the API."
on laptop init --prefix shop
on laptop create "Design the schema" --id shop-schema -p 1
on laptop create "Build the API" --id shop-api --deps shop-schema
on laptop create "Ship it" --id shop-ship --deps shop-api
on laptop sync

say "A second clone gets it all from the remote."
on server sync
on server blocked

say "Offline, the laptop claims the one ready bead and hands in its work."
on laptop ready --claim
on laptop bookbag submit shop-schema --output "CREATE TABLE orders (id bigint PRIMARY KEY);"

say "Two judges give their verdicts. The bookbag keeps them apart from the task's state."
on laptop bookbag verdict shop-schema --judge cto --verdict PASS --score 90 --actor cto
on laptop bookbag verdict shop-schema --judge coo --verdict PASS --score 80 --actor coo
on laptop bookbag accept shop-schema --actor principal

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
on server log shop-schema

say "Each clone checks every byte and replays its history."
on laptop verify
on server verify
first=$(digest laptop)
if [ -z "$first" ] || [ "$first" != "$(digest server)" ]; then
    echo "The clones' digests differ." >&2
    exit 1
fi
say "Both clones have the digest $first."
