import { address, linkTo } from "../shared/address.js";
import { badge, el, joined } from "../shared/dom.js";
import { STATES } from "./model.js";

export const toneOf = (node) => STATES.get(node.state).tone;

export const stateBadge = (node) => badge(STATES.get(node.state).name, toneOf(node));

export const kindOf = (node) =>
  node.state === "outside"
    ? node.type
    : `P${node.priority} ${node.type}${node.is_wisp ? " wisp" : ""}`;

/** One line on why a node stands as it does. */
export function reasonOf(node) {
  if (node.state === "working") return node.assignee ? `With ${node.assignee}` : "";
  if (node.state === "ready") return node.assignee ? `Assigned to ${node.assignee}` : "";
  if (node.state !== "blocked") return node.why;
  const isInherited = node.blocked_by.every((id) => node.blocked_parents.includes(id));
  return `Blocked ${isInherited ? "through its parent" : "by"} ${node.blocked_by.join(", ")}`;
}

/** A node as a line of a list, which chooses it. */
export function entry(node, note = reasonOf(node)) {
  const href = linkTo({ ...address(), issue: node.id });
  return el(
    "a",
    { class: `entry ${toneOf(node)}`, href, "data-id": node.id },
    el("span", "name", node.title || node.id),
    el("span", "muted", joined([el("code", "", node.id), kindOf(node)])),
    note && el("span", "reason", note),
  );
}
