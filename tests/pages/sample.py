"""Two weeks of a small shop's work, by several actors on three clones."""

import json
import shlex
from datetime import UTC, datetime
from itertools import count
from unittest import mock

from tests.harness import git

MARKUP = '</script><!-- <img src=x onerror="document.body.remove()"> $title &amp;'
FORMULA = '=HYPERLINK("x", "Crème brûlée")'
LONG_COMMENT = "The totals were rounded per line and not per order, " * 4 + "which loses a cent."
OBJECTION = {
    "severity": "HIGH",
    "description": "A card is charged twice when the request is retried.",
    "citation": "payments.py line 88",
    "suggestion": "Send an idempotency key.",
}
_OBJECTION = json.dumps(OBJECTION)
_START_NS = int(datetime(2026, 3, 2, 9, tzinfo=UTC).timestamp()) * 10**9
_STEP_NS = (5 * 3600 + 1234) * 10**9

# Each line is an actor and a command. `sync` lets all clones meet.
_WORK = f"""
planner create "Checkout" --id shop-checkout -t epic -p 1
planner create "Design the order schema" --id shop-schema -p 1
planner update shop-schema --parent shop-checkout
planner create "Build the cart API" --id shop-cart --deps shop-schema
planner update shop-cart --parent shop-checkout
planner create "Take card payments" --id shop-pay --deps shop-cart
planner update shop-pay --parent shop-checkout
planner create "Send receipts" --id shop-mail --deps shop-pay
planner update shop-mail --parent shop-checkout
planner create "Totals are off by a cent" --id shop-cent -t bug -p 0
planner create "Search the catalogue" --id shop-find -t feature
planner create "Write the help pages for coder-2" --id shop-help -p 3
planner create "Launch" --id shop-launch -t epic --deps shop-pay,shop-schema
planner create "Announce the launch" --id shop-news
planner update shop-news --parent shop-launch
planner create "Show prices with tax" --id shop-tax
sync
coder-1 update shop-schema --claim
coder-1 bookbag submit shop-schema --output "CREATE TABLE orders (id bigint PRIMARY KEY);"
cto bookbag verdict shop-schema --judge cto --verdict PASS --score 90
coo bookbag verdict shop-schema --judge coo --verdict PASS --score 80
principal bookbag accept shop-schema
coder-1 close shop-schema --reason Accepted
coder-1 update shop-cent --claim
coder-2 update shop-cent --claim
coder-2 comment shop-cent "{LONG_COMMENT}"
sync
coder-1 close shop-cent --reason "Round once, at the end"
coder-2 update shop-cart --claim
coder-2 update shop-pay --claim
coder-2 bookbag submit shop-pay --output "charge(card, total)" --set type=first-try
cto bookbag verdict shop-pay --judge cto --verdict FAIL --score 30 --finding '{_OBJECTION}'
principal bookbag reject shop-pay --reason "Retries must be safe"
coder-2 bookbag submit shop-pay --output "charge(card, total, key=order.id)"
cto bookbag verdict shop-pay --judge cto --verdict FAIL --finding "LOW: The key is not logged."
cto bookbag verdict shop-pay --judge cto --verdict PASS --score 85
coder-1 update shop-find --claim
coder-1 bookbag submit shop-find --output "SELECT * FROM items WHERE name LIKE ?"
coo bookbag verdict shop-find --judge coo --verdict FAIL --finding "MEDIUM: Accents do not match."
principal bookbag accept shop-find --override --reason "Needed for the demo"
coder-1 close shop-find --reason "Accepted by override"
sync
coder-2 close shop-mail --force --reason "Done by the payment provider"
planner rename shop-mail shop-receipts
planner create "Refund an order" --id shop-refund --deps shop-pay
planner create "Keep the cart for a week" --id shop-keep --deps shop-cart
coder-1 update shop-tax --claim
sync
"""

_RUSHED = "".join(
    f"planner create Rushed --id shop-rush{n} --deps shop-pay\nplanner close shop-rush{n} --force\n"
    for n in range(6)
)
_ODDITIES = f"""
planner create '{MARKUP}' --id shop-markup --description '{MARKUP}' --labels '<b>'
coder-1 create '{FORMULA}' --id shop-formula
coder_1 comment shop-formula '=1+1'
+robot comment shop-formula 'Zoë \u202esays \x1b[2J'
coder-1 bookbag submit shop-markup --output '{MARKUP}'
coder-1 bookbag submit elsewhere-1 --output "Only here"
planner create "A mistake" --id shop-oops
planner delete shop-oops --force
planner remember "The staging password is in the vault"
planner create "Patrol the queue" --id shop-wisp-1 --ephemeral
planner create "Drain the queue" --id shop-drain --deps shop-wisp-1
planner create "Use the new login" --id shop-login
planner dep add shop-login external:accounts:single-sign-on
planner create "Go live" --id shop-live
planner gate create --blocks shop-live --reason "A person signs off"
planner create "Sum up" --id shop-sum
planner dep add shop-sum shop-checkout --type waits-for
planner create "Some day" --id shop-later -t epic
planner create "Part of some day" --id shop-part
planner update shop-part --parent shop-later
planner defer shop-later
planner create "Closed too soon" --id shop-soon
planner bookbag submit shop-soon --output "A draft"
planner close shop-soon
planner bookbag reject shop-soon --reason "It is a draft"
{_RUSHED}sync
"""


def play(team, export=None, *, oddities=True):
    """Returns the planner's clone, which has it all. `export` is imported first."""
    ticks, now = count(0, 1000), _START_NS
    with mock.patch("time.time_ns", lambda: now + next(ticks)):
        git(team.root, "init", "-q", "--bare", team.remote)
        office = last_student = _clone(team, "shop", "planner")
        homes = {name: _clone(team, name, name) for name in ("coder-1", "coder-2")}
        if export:
            office.run("import", export)
        for line in (_WORK + (_ODDITIES if oddities else "")).split("\n"):
            now += _STEP_NS
            if line == "sync":
                team.sync()
            elif line:
                actor, *command = shlex.split(line)
                # The judges work beside the student whose turn it is.
                clone = office if actor == "planner" else homes.get(actor, last_student)
                last_student = homes.get(actor, last_student)
                clone.run(*command, env={"BEADS_ACTOR": actor})
    return office


def _clone(team, folder, actor):
    clone = team.project(folder, actor, prefix="shop")
    clone.git("remote", "add", "origin", team.remote)
    team.clones.append(clone)
    return clone
