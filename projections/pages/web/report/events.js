import { data } from "../shared/data.js";
import { badge, el, joined } from "../shared/dom.js";
import { counted, when } from "../shared/words.js";
import { saveCsv } from "./csv.js";
import { actorLink, idLink } from "./links.js";
import { paged } from "./pager.js";
import { card, fieldList, folded, nothing } from "./parts.js";
import { badgeIn, PROOFS, plainly } from "./vocabulary.js";

// The first ones of `bd log --csv`.
const COLUMNS =
  "time actor id type summary stream writer hash proof signed_by signing_key redacted text";
// What somebody said, as against the fields of an issue.
const SAID = ["text", "reason"];

/** Where nobody is expected to sign, "unsigned" on every line would say nothing. */
function proofBadge({ proof, signed_by }) {
  if (proof === "wrong_key" && signed_by) return badge(`${signed_by}'s key`, "red");
  return (data.hasRoster || proof !== "unsigned") && badgeIn(PROOFS, proof);
}

export const who = (event) => el("div", "who", actorLink(event.actor), " ", proofBadge(event));

export const mark = (event) =>
  el(
    "div",
    "muted",
    joined([el("code", "", event.hash.slice(0, 12)), `clone ${event.writer.slice(0, 8)}`]),
  );

function originNote({ origin, type }) {
  if (!origin) return null;
  const [name, time] = origin;
  const verb = type === "comment.added" ? "Written" : "Created";
  return el(
    "p",
    "muted origin",
    `${verb}${name && ` by ${name}`} on ${when(time)}, before the import`,
  );
}

/** The summary, and in full the texts of which it quotes only the start. */
function content(event) {
  // A judgment's fields are in its round.
  const { fields: _, ...texts } = event.text ?? {};
  const cut = Object.entries(texts).filter(([, text]) => !event.summary.includes(text));
  const said = cut.filter(([name]) => SAID.includes(name));
  const others = cut.filter(([name]) => !SAID.includes(name));
  const summary = said.length ? event.summary.replace(/ ".*"/s, "") : event.summary;
  const marks = [
    (event.findings ?? []).map((finding) => badge(plainly(finding.kind), "amber")),
    event.lost && badge(`Lost to ${event.lost}`, "red"),
    event.redacted && badge("Redacted", "red"),
  ];
  return [
    el("p", "summary", el("span", "", summary), marks),
    originNote(event),
    said.map(([, text]) => el("blockquote", "text", text)),
    others.length && folded(others.map(([name]) => plainly(name)).join(", "), fieldList(others)),
  ];
}

export function eventRow(event) {
  return el(
    "div",
    { class: "row event", "data-hash": event.hash },
    el(
      "div",
      "",
      el("time", "", when(event.time)),
      el("div", "muted", el("code", "", event.hash.slice(0, 12))),
    ),
    el("div", "", who(event), el("div", "muted", el("code", "", event.writer.slice(0, 8)))),
    el("div", "", event.id && idLink(event.id, event.bead)),
    el("div", "what", content(event)),
  );
}

/** In an issue's own history, where an imported comment stands under the date that it was written. */
export function historyItem(event) {
  const facts = [el("time", "", when(event.origin?.[1] || event.time)), event.origin?.[0]];
  const byline = event.origin
    ? el(
        "div",
        "byline",
        joined([...facts, ["imported by ", actorLink(event.actor), ` on ${when(event.time)}`]]),
      )
    : el("div", "byline", joined([facts[0], who(event)]));
  const attributes = {
    class: event.findings || event.lost ? "flagged" : undefined,
    "data-hash": event.hash,
  };
  return el("li", attributes, byline, content({ ...event, origin: null }), mark(event));
}

export const columnHeads = (kind, ...names) =>
  el(
    "div",
    `row head ${kind}`,
    names.map((name) => el("div", "", name)),
  );

export function eventsView({ events }) {
  const click = () => saveCsv("events.csv", COLUMNS.split(" "), events);
  const beside = el("button", { type: "button", click }, "Save as CSV");
  const heading = counted(events.length, "event");
  return card(
    { id: "events", heading, note: "The newest first.", beside },
    events.length
      ? [
          columnHeads("event", "Time and hash", "Actor and clone", "Issue", "What happened"),
          paged(events.toReversed(), eventRow),
        ]
      : nothing("No event matches."),
  );
}
