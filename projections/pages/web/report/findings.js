import { badge, el } from "../shared/dom.js";
import { grouped } from "../shared/groups.js";
import { counted, number, when } from "../shared/words.js";
import { saveCsv } from "./csv.js";
import { idLink, viewLink } from "./links.js";
import { paged } from "./pager.js";
import { card, nothing } from "./parts.js";
import { ofKind } from "./selection.js";
import { plainly } from "./vocabulary.js";

const COLUMNS = ["kind", "stream", "id", "message", "actor", "time", "writer", "event"];

export const FINDINGS_NOTE = "What was allowed, and may deserve a question. None of it is damage.";

export function findingRow({ kind, message, event }) {
  return el(
    "div",
    { class: "row finding", "data-hash": event.hash },
    el("time", "", when(event.time)),
    el("div", "", badge(plainly(kind), "amber")),
    el("div", "", idLink(event.id, event.bead)),
    el("div", "what", message, el("p", "muted", event.bead?.title)),
  );
}

/** A count for each kind, which narrows the findings to it. */
export function kindChips(findings, current) {
  const kinds = [...grouped(findings, (finding) => finding.kind)];
  const chips = kinds
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([kind, found]) => {
      const href = viewLink("findings", { kind: kind === current ? "" : kind });
      const attributes = { class: "chip amber", href, "aria-current": kind === current };
      return el("a", attributes, el("b", "", number(found.length)), ` ${plainly(kind)}`);
    });
  return el("nav", "chips", chips);
}

export function findingsView({ findings }, parts) {
  const found = ofKind(findings, parts);
  const asRecord = (finding) => ({ ...finding, event: finding.event.hash });
  const click = () => saveCsv("findings.csv", COLUMNS, found.map(asRecord));
  const beside = el("button", { type: "button", click }, "Save as CSV");
  return card(
    { id: "findings", heading: counted(found.length, "finding"), note: FINDINGS_NOTE, beside },
    kindChips(findings, parts.kind),
    found.length ? paged(found.toReversed(), findingRow) : nothing("There are none."),
  );
}
