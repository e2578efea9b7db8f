import { address, followAddress } from "../shared/address.js";
import { byId, el, fill } from "../shared/dom.js";
import { isOnPaper, redrawForPaper } from "../shared/printing.js";
import { number } from "../shared/words.js";
import { eventsView } from "./events.js";
import { filtersInWords, showFilters } from "./filters.js";
import { findingsView } from "./findings.js";
import { issueView } from "./issue.js";
import { issuesView, judgmentsView } from "./issues.js";
import { viewLink } from "./links.js";
import { namesView, peopleIn } from "./names.js";
import { overview } from "./overview.js";
import { issuesAmong, selection } from "./selection.js";
import { damageCard } from "./verification.js";

const VIEWS = new Map([
  ["", { name: "Overview", draw: overview }],
  ["findings", { name: "Findings", draw: findingsView, items: (kept) => kept.findings }],
  ["events", { name: "Events", draw: eventsView, items: (kept) => kept.events }],
  ["issues", { name: "Issues", draw: issuesView, items: (kept) => issuesAmong(kept.beads, {}) }],
  ["judgments", { name: "Judgments", draw: judgmentsView, items: (kept) => kept.judged }],
  ["names", { name: "Names", draw: namesView, items: (kept) => peopleIn(kept.events) }],
]);
// The overview has all the findings on paper.
const PRINTED = ["", "names", "judgments", "issues", "events"];

let printsAll = false;

function tabs(kept, current) {
  return [...VIEWS].map(([view, { name, items }]) => {
    const count = items && el("span", "count", number(items(kept).length));
    return el("a", { href: viewLink(view), "aria-current": view === current }, name, count);
  });
}

function content(parts, view, kept) {
  if (printsAll && isOnPaper()) return PRINTED.map((each) => VIEWS.get(each).draw(kept, parts));
  return parts.issue ? issueView(parts) : VIEWS.get(view).draw(kept, parts);
}

function show(parts) {
  const view = VIEWS.has(parts.view) ? parts.view : "";
  const kept = selection(parts);
  showFilters(parts, view);
  byId("filters").hidden = Boolean(parts.issue);
  fill(byId("tabs"), tabs(kept, parts.issue ? "issues" : view));
  const narrowing = isOnPaper() && filtersInWords().join("; ");
  fill(
    byId("view"),
    damageCard(),
    narrowing && el("p", "", `Narrowed to ${narrowing}`),
    content(parts, view, kept),
  );
}

byId("print").addEventListener("click", () => {
  printsAll = true;
  print();
});
addEventListener("afterprint", () => {
  printsAll = false;
});
redrawForPaper(() => show(address()));
followAddress(show, () => scrollTo(0, 0));
