// What was checked, what is damaged, and what the page leaves out.
import { data } from "../shared/data.js";
import { el, joined } from "../shared/dom.js";
import { counted, number } from "../shared/words.js";
import { viewLink } from "./links.js";
import { audit } from "./model.js";
import { card, folded } from "./parts.js";

const PROBLEMS_SHOWN = 5;

const bullets = (sentences) =>
  sentences.length &&
  el(
    "ul",
    "",
    sentences.map((each) => el("li", "", each)),
  );

function problemLine({ file, offset, message }) {
  return `${file ?? ""}${offset === undefined ? "" : ` at offset ${offset}`}: ${message}`;
}

/** Stands above every view, since no figure can be trusted without it. */
export function damageCard() {
  if (audit.ok) return null;
  const lines = audit.problems.map(problemLine);
  const rest = lines.slice(PROBLEMS_SHOWN);
  return card(
    { id: "damage", heading: `Verification found ${counted(lines.length, "problem")}` },
    data.hidden.map((sentence) => el("p", "hidden", sentence)),
    bullets(lines.slice(0, PROBLEMS_SHOWN)),
    rest.length && folded(`${number(rest.length)} more`, bullets(rest)),
  );
}

/** Without it, withheld judgments would pass for work that was never submitted. */
export function noBookbag() {
  const words = "There is no bookbag at all: nothing was ever submitted, or it was left out.";
  return !audit.has_bookbag && el("p", { id: "no-bookbag" }, words);
}

function leftOut() {
  const { count, blocked } = data.wisps;
  const wisps = count
    ? `${counted(count, "wisp")}${blocked ? ` (${number(blocked)} blocked, and counted as such)` : ""}`
    : "wisps";
  return `Left out: ${wisps}, and the text of memories, stored values and custom settings. A wisp never leaves its clone.`;
}

const REMOVALS = [
  ["bead.deleted", "deleted issue"],
  ["comment.edited", "edited comment"],
  ["comment.deleted", "deleted comment"],
  ["redacted", "redaction"],
];

function removals(kept) {
  const links = REMOVALS.map(([type, noun]) => {
    const { length } = kept.filter((event) => event.type === type);
    return el("a", { href: viewLink("events", { type }) }, counted(length, noun));
  });
  return el("p", { id: "removed" }, "Taken out of sight: ", joined(links, ", "), ".");
}

export function verificationCard(kept) {
  const streams = Object.entries(audit.streams).map(
    ([name, { events, writers }]) =>
      `${name}: ${counted(events, "event")} from ${counted(writers, "clone")}`,
  );
  return card(
    { id: "verification", heading: "What was checked" },
    el(
      "p",
      "",
      `Every event (${streams.join("; ")}) was checked against its hash and its chain, and replayed `,
      "from the start. That shows whether anything was altered, dropped or reordered. Only an anchor ",
      "kept elsewhere shows that the whole was not rewritten.",
    ),
    removals(kept),
    el("p", { id: "left-out" }, leftOut()),
    bullets(audit.notes),
    el(
      "p",
      "muted",
      "State digest, equal on every clone that has these events and this version of beadlog: ",
      el("code", "", audit.state_digest),
    ),
  );
}
