import { address, linkTo } from "../shared/address.js";
import { badge, el, joined } from "../shared/dom.js";
import { counted, number, when } from "../shared/words.js";
import { idLink, issueLink, viewLink } from "./links.js";
import { paged } from "./pager.js";
import { card, nothing } from "./parts.js";
import { recordsOf } from "./rounds.js";
import { issuesAmong, judgedAs } from "./selection.js";
import { badgeIn, JUDGMENTS, nameIn, statusBadge } from "./vocabulary.js";

export const badgesOf = (bead) =>
  el(
    "div",
    "badges",
    bead.findings.length && badge(counted(bead.findings.length, "finding"), "amber"),
    bead.records.length && badgeIn(JUDGMENTS, bead.says_now),
    bead.said &&
      bead.said !== bead.says_now &&
      badge(`${nameIn(JUDGMENTS, bead.said)} at its close`, "red"),
    bead.state === "ready" && badge("Ready", "green"),
    bead.state === "blocked" && badge("Blocked", "red"),
    statusBadge(bead.status),
  );

function issueRow(bead) {
  const facts = bead.type && [
    `P${bead.priority} ${bead.type}`,
    bead.assignee,
    `changed ${when(bead.updated_at, 10)}`,
  ];
  return el(
    "div",
    { class: "row issue", "data-id": bead.id },
    el("div", "", idLink(bead.id, bead)),
    el(
      "div",
      "what",
      el("a", { href: issueLink(bead) }, bead.title),
      facts && el("p", "muted", joined(facts)),
    ),
    badgesOf(bead),
  );
}

/** Links to the beads that match too, and are listed only when their status is asked for. */
function setApart(beads, parts) {
  const links = [
    ["deleted", "deleted"],
    ["untracked", "only in the bookbag"],
  ].map(([status, words]) => {
    const { length } = issuesAmong(beads, { ...parts, status });
    return (
      length &&
      el(
        "a",
        { href: linkTo({ ...address(), view: "issues", status, page: "" }) },
        `${length} ${words}`,
      )
    );
  });
  return !parts.status && links.some(Boolean) && [" Not listed: ", joined(links, ", "), "."];
}

/** Closed work by what the bookbag said of it then. */
export function closeChips(beads, current) {
  const chips = [...JUDGMENTS].map(([said, { name, tone }]) => {
    const { length } = issuesAmong(beads, { said });
    const href = viewLink("issues", { said: said === current ? "" : said });
    return el(
      "a",
      { class: `chip ${tone}`, href, "aria-current": said === current },
      el("b", "", number(length)),
      ` ${name}`,
    );
  });
  return el("nav", "chips", chips);
}

export function issuesView({ beads }, parts) {
  const found = issuesAmong(beads, parts);
  const note = ["The most recently changed first.", setApart(beads, parts)];
  return card(
    { id: "issues", heading: counted(found.length, "issue"), note },
    parts.said && closeChips(beads, parts.said),
    found.length ? paged(found, issueRow) : nothing("No issue matches."),
  );
}

export function judgmentsView({ judged }, parts) {
  const found = judgedAs(judged, parts);
  const row = (bead) => el("div", "judged", issueRow(bead), el("div", "rounds", recordsOf(bead)));
  const note = "Every round, with the verdicts that were superseded.";
  return card(
    { id: "judgments", heading: `Judgments of ${counted(found.length, "issue")}`, note },
    found.length ? paged(found, row, 20) : nothing("No submission matches."),
  );
}
