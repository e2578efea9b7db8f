import { amend } from "../shared/address.js";
import { el, svg } from "../shared/dom.js";
import { reached } from "../shared/groups.js";
import { counted, number } from "../shared/words.js";
import { kindOf, toneOf } from "./labels.js";
import { BOX, layOut } from "./layout.js";
import { chainOf, edgesTo, neighbours, STATES } from "./model.js";

const LOOKS = new Map([
  ["holds", "blocks"],
  ["inherited", "blocked parent"],
  ["met", "no longer blocks"],
  ["parent", "parent of"],
  ["link", "other link"],
]);

// More boxes than this cannot be read in one drawing.
export const MOST_BOXES = 400;

function box(node, corner) {
  const attributes = {
    type: "button",
    class: `node ${toneOf(node)} ${node.state}`,
    title: node.title,
    "data-id": node.id,
    click: () => amend({ issue: node.id }),
  };
  const made = el(
    "button",
    attributes,
    el("span", "name", node.title || node.id),
    el("span", "facts", el("b", "", STATES.get(node.state).name), ` ${node.id} · ${kindOf(node)}`),
  );
  Object.assign(made.style, { width: `${BOX.width}px`, height: `${BOX.height}px` });
  if (corner) Object.assign(made.style, { left: `${corner.x}px`, top: `${corner.y}px` });
  return made;
}

function line(edge, d) {
  const tip = svg("title", {}, `${edge.to} depends on ${edge.from} (${edge.type})`);
  const ends = { "data-from": edge.from, "data-to": edge.to };
  return svg("path", { class: `edge ${edge.look}`, d, ...ends }, tip);
}

/** Of a group that is too large: what holds `focus` back, and then what lies nearest. */
function partAround(focus, group) {
  const near = new Set(reached(chainOf(focus), neighbours).slice(0, MOST_BOXES));
  return group.filter((node) => near.has(node));
}

export function figure(group, chosen) {
  const lead = group.find((node) => node.type === "epic") ?? group[0];
  const focus = group.includes(chosen) ? chosen : lead;
  const nodes = group.length > MOST_BOXES ? partAround(focus, group) : group;
  const ids = new Set(nodes.map((node) => node.id));
  const edges = nodes.flatMap(edgesTo).filter((edge) => ids.has(edge.from));
  const { width, height, corners, paths } = layOut([...ids], edges);
  const lines = edges.map((edge, n) => line(edge, paths[n]));
  const boxes = nodes.map((node) => box(node, corners.get(node.id)));
  const canvas = el("div", "canvas", svg("svg", { width, height }, lines), boxes);
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  canvas.classList.toggle("small", width < 560);
  canvas.style.setProperty("--size", Math.max(width, height * 0.7));
  const part = `; the ${number(nodes.length)} nearest to ${focus.id} are drawn`;
  const issues = group.filter((node) => node.state !== "outside");
  const size = counted(issues.length, "issue") + (nodes === group ? "" : part);
  return el("section", "group", el("h2", "", lead.title, " ", el("span", "muted", size)), canvas);
}

export function looseBoxes(nodes) {
  const boxes = nodes.map((node) => box(node));
  const heading = el("h2", "", "Linked to no other open issue");
  return el("section", "group", heading, el("div", "loose", boxes));
}

function arrowhead(look) {
  const size = { markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse" };
  const attributes = { id: `head-${look}`, class: look, refX: 8, refY: 4, orient: "auto", ...size };
  return svg("marker", attributes, svg("path", { d: "M0 0L8 4L0 8z" }));
}

/** Its samples also hold the arrowheads of the drawing. */
export function legend() {
  return [...LOOKS].map(([look, meaning]) => {
    const sample = svg("path", { class: `edge ${look}`, d: "M0 5H26" });
    return el("li", "", svg("svg", { width: 28, height: 10 }, arrowhead(look), sample), meaning);
  });
}
