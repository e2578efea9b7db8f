// One issue: what it says now, its history and its judgments.
import { linkTo } from "../shared/address.js";
import { el, joined } from "../shared/dom.js";
import { counted, when } from "../shared/words.js";
import { historyItem } from "./events.js";
import { findingRow } from "./findings.js";
import { badgesOf } from "./issues.js";
import { idLink } from "./links.js";
import { beads, beadWith } from "./model.js";
import { paged } from "./pager.js";
import { card, nothing } from "./parts.js";
import { recordsOf } from "./rounds.js";
import { plainly } from "./vocabulary.js";

function facts(bead) {
  const creator = bead.created_by ? ` by ${bead.created_by}` : "";
  const ids = (list) =>
    list &&
    joined(
      list.map((id) => idLink(id)),
      ", ",
    );
  const pairs = [
    ["Kind", `P${bead.priority} ${bead.type}`],
    ["Created", `${when(bead.created_at)}${creator}`],
    ["Closed", bead.closed_at && when(bead.closed_at)],
    ["Assignee", bead.assignee],
    ["Labels", bead.labels?.join(", ")],
    ["Former ids", bead.former_ids?.filter((id) => id !== bead.id).join(", ")],
    ["Blocked by", ids(bead.blocked_by)],
    ["Not offered", bead.why],
    [
      "Depends on",
      bead.needs &&
        joined(
          bead.needs.map(([id, type]) => [idLink(id), ` (${type})`]),
          ", ",
        ),
    ],
    ...Object.entries(bead.texts ?? {}).map(([name, text]) => [
      plainly(name),
      el("span", "text", text),
    ]),
  ];
  const given = pairs.filter(([, value]) => value);
  return el(
    "dl",
    "facts",
    given.map(([name, value]) => [el("dt", "", name), el("dd", "", value)]),
  );
}

function historyCard(bead) {
  const href = linkTo({ view: "events", bead: bead.id });
  const beside = el("a", { href }, counted(bead.events.length, "event"));
  return card({ id: "history", heading: "History", beside }, paged(bead.events, historyItem, 200));
}

export function issueView({ issue, uid }) {
  const bead = uid ? beads.find((each) => each.uid === uid) : beadWith(issue);
  if (!bead) return card({ heading: issue }, nothing("No issue in this report ever had that id."));
  const judgments = bead.records.length ? recordsOf(bead) : nothing("It was never submitted.");
  return [
    card(
      { id: "issue", heading: [el("code", "", bead.id), " ", bead.title], beside: badgesOf(bead) },
      bead.type ? facts(bead) : nothing("Only the bookbag knows this id."),
    ),
    bead.findings.length &&
      card({ id: "findings", heading: "Findings" }, bead.findings.map(findingRow)),
    el(
      "div",
      "columns",
      historyCard(bead),
      card({ id: "judgments", heading: "Judgments" }, judgments),
    ),
  ];
}
