// Who acted, and whether their names are proved.
import { data } from "../shared/data.js";
import { badge, el } from "../shared/dom.js";
import { grouped } from "../shared/groups.js";
import { counted, number, when } from "../shared/words.js";
import { columnHeads } from "./events.js";
import { viewLink } from "./links.js";
import { personOf } from "./model.js";
import { paged } from "./pager.js";
import { card, nothing } from "./parts.js";
import { nameIn, PROOFS } from "./vocabulary.js";

export const peopleIn = (events) => [...grouped(events, (event) => personOf(event.actor))];

function proofCounts(actor, events) {
  return [...grouped(events, (event) => event.proof)].map(([proof, found]) => {
    const label = `${number(found.length)} ${nameIn(PROOFS, proof).toLowerCase()}`;
    const href = viewLink("events", { actor, proof });
    return el("a", { href }, badge(label, PROOFS.get(proof)?.tone));
  });
}

function nameRow([actor, events]) {
  const times = events.map((event) => event.time).sort();
  const findings = events.flatMap((event) => event.findings ?? []).length;
  const clones = new Set(events.map((event) => event.writer)).size;
  return el(
    "div",
    { class: "row name", "data-actor": actor },
    el("b", "", actor),
    el(
      "div",
      "",
      el("a", { href: viewLink("events", { actor }) }, counted(events.length, "event")),
      el("span", "muted", ` on ${counted(clones, "clone")}`),
    ),
    el(
      "div",
      "",
      findings && el("a", { href: viewLink("findings", { actor }) }, counted(findings, "finding")),
    ),
    el("div", "muted", [...new Set([when(times[0], 10), when(times.at(-1), 10)])].join(" to ")),
    el("div", "badges", proofCounts(actor, events)),
  );
}

export function namesView({ events }) {
  const people = peopleIn(events).sort(([, a], [, b]) => b.length - a.length);
  const note = data.hasRoster
    ? "A name is proved where its event is signed with a key that the roster gives to that name."
    : "There is no roster of keys, so each name is only what its writer claimed.";
  return card(
    { id: "names", heading: counted(people.length, "name"), note },
    people.length
      ? [
          columnHeads("name", "Actor", "Events", "Findings", "Active", "Proof"),
          paged(people, nameRow),
        ]
      : nothing("No event matches."),
  );
}
