// Pieces that several views are made of.
import { el } from "../shared/dom.js";
import { isOnPaper } from "../shared/printing.js";
import { plainly } from "./vocabulary.js";

/** `beside` stands at the other end of the heading's line. */
export const card = ({ id, heading, note, beside }, ...content) =>
  el(
    "section",
    { class: "card", id },
    el("div", "heading", el("h2", "", heading), beside),
    note && el("p", "muted", note),
    content,
  );

export const nothing = (sentence) => el("p", "nothing", sentence);

/** What is shown on a click, and always on paper. */
export const folded = (label, ...content) =>
  el("details", { open: isOnPaper() ? "" : undefined }, el("summary", "", label), content);

const isEmpty = (value) =>
  value === null || value === "" || (typeof value === "object" && !Object.keys(value).length);

/** Any JSON value, whole. */
export function shownValue(value) {
  if (Array.isArray(value))
    return el(
      "ul",
      "",
      value.map((each) => el("li", "", shownValue(each))),
    );
  if (value && typeof value === "object") return fieldList(Object.entries(value));
  return el("span", "text", String(value));
}

/** Pairs of a name and a value, without the empty ones. */
export function fieldList(pairs) {
  const rows = pairs
    .filter(([, value]) => !isEmpty(value))
    .map(([name, value]) => [el("dt", "", plainly(name)), el("dd", "", shownValue(value))]);
  return rows.length && el("dl", "", rows);
}
