import { el } from "../shared/dom.js";
import { isOnPaper } from "../shared/printing.js";
import { counted, number } from "../shared/words.js";
import { activityCard } from "./activity.js";
import { FINDINGS_NOTE, findingRow, kindChips } from "./findings.js";
import { closeChips } from "./issues.js";
import { viewLink } from "./links.js";
import { card, nothing } from "./parts.js";
import { issuesAmong } from "./selection.js";
import { noBookbag, verificationCard } from "./verification.js";
import { workCard } from "./work_chart.js";

const TILES = [
  ["Open", "blue", { status: "open" }],
  ["Ready", "green", { state: "ready" }],
  ["Blocked", "red", { state: "blocked" }],
  ["In progress", "amber", { status: "in_progress" }],
  ["Closed", "grey", { status: "closed" }],
  ["Closed, not accepted", "violet", { said: "not_accepted" }],
];
const NEWEST = 4;

/** Each figure is the length of the list that it leads to. */
function tiles(beads) {
  const tile = ([name, tone, parts]) => {
    const figure = el("b", "", number(issuesAmong(beads, parts).length));
    return el(
      "a",
      { class: `tile ${tone}`, href: viewLink("issues", parts) },
      figure,
      el("span", "", name),
    );
  };
  return el("nav", "tiles", TILES.map(tile));
}

function findingsCard(findings) {
  const newest = findings.toReversed().slice(0, isOnPaper() ? findings.length : NEWEST);
  const beside = el("a", { href: viewLink("findings") }, counted(findings.length, "finding"));
  return card(
    { id: "findings", heading: "Findings", note: FINDINGS_NOTE, beside },
    findings.length
      ? [kindChips(findings), el("div", "rows", newest.map(findingRow))]
      : nothing("There are none."),
  );
}

function closesCard(beads) {
  const note = "By what the bookbag said of each issue when it was closed.";
  return card({ id: "closes", heading: "Closed work", note }, closeChips(beads), noBookbag());
}

export const overview = ({ beads, findings, events }) => [
  tiles(beads),
  findingsCard(findings),
  el("div", "columns", workCard(), el("div", "stack", closesCard(beads), activityCard(events))),
  verificationCard(events),
];
