// The page's data, linked: each event to its bead, and each finding to its event.
import { data } from "../shared/data.js";

export const beads = data.beads;
export const events = data.events;
export const audit = data.audit;

export const eventsByHash = new Map(events.map((event) => [event.hash, event]));

for (const bead of beads) {
  Object.assign(bead, { events: [], findings: [], records: bead.records ?? [] });
  for (const [name, text] of Object.entries(bead.texts ?? {})) {
    if (typeof text === "number") bead.texts[name] = events[text].text[name];
  }
}

for (const event of events) {
  event.bead = beads[event.bead];
  event.bead?.events.push(event);
  event.id = event.bead?.id ?? event.id;
}

export const findings = audit.findings.map((finding) => {
  const event = eventsByHash.get(finding.event);
  const linked = { ...finding, event };
  event.findings = [...(event.findings ?? []), linked];
  event.bead?.findings.push(linked);
  return linked;
});

/** Whether `bd count` counts it. */
export const isCurrent = (bead) => !["deleted", "untracked", "wisp"].includes(bead.status);

const beadsById = new Map(beads.filter(isCurrent).map((bead) => [bead.id, bead]));
for (const bead of beads) {
  for (const id of [bead.id, ...(bead.former_ids ?? [])]) {
    if (!beadsById.has(id)) beadsById.set(id, bead);
  }
}

/** The bead that has an id now, or else the last one that had it. */
export const beadWith = (id) => beadsById.get(id);

const spellings = new Map(data.spellings);

/** One spelling for all the names that `bd log --actor` takes for the same. */
export const personOf = (actor) => spellings.get(actor) ?? actor;
