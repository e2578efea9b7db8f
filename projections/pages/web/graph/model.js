import { data } from "../shared/data.js";
import { grouped, reached } from "../shared/groups.js";

export const STATES = new Map([
  ["ready", { name: "Ready", tone: "green" }],
  ["working", { name: "In progress", tone: "blue" }],
  ["blocked", { name: "Blocked", tone: "red" }],
  ["aside", { name: "Not offered", tone: "amber" }],
  ["outside", { name: "Other project", tone: "violet" }],
  ["done", { name: "Closed", tone: "grey" }],
]);

export const nodesById = new Map(data.nodes.map((node) => [node.id, node]));

const arriving = grouped(data.edges, (edge) => edge.to);
const leaving = grouped(data.edges, (edge) => edge.from);

export const edgesTo = (node) => arriving.get(node.id) ?? [];
export const edgesFrom = (node) => leaving.get(node.id) ?? [];

export const nodesOf = (ids) => ids.map((id) => nodesById.get(id)).filter(Boolean);

export const neighbours = (node) =>
  nodesOf([...edgesTo(node).map((edge) => edge.from), ...edgesFrom(node).map((edge) => edge.to)]);

/** What holds a node back: its own blockers, its blocked parents, and children that it awaits. */
function causes(node) {
  if (node.state !== "blocked") return [];
  const awaited = new Map(node.awaits);
  const own = edgesTo(node)
    .filter((edge) => edge.look === "holds")
    .flatMap((edge) => (edge.type === "waits-for" ? (awaited.get(edge.from) ?? []) : edge.from));
  return nodesOf([...own, ...node.blocked_parents]);
}

/** The node, and all that holds it back, however far away. */
export const chainOf = (node) => reached([node], causes);

function linkedGroups() {
  const homes = new Map();
  for (const node of data.nodes) {
    if (homes.has(node)) continue;
    for (const member of reached([node], neighbours)) homes.set(member, node);
  }
  const members = grouped(data.nodes, (node) => homes.get(node));
  return [...members.values()].sort((a, b) => b.length - a.length);
}

/** The largest first. */
export const groups = linkedGroups();
