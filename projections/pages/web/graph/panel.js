import { address, linkTo } from "../shared/address.js";
import { el, joined } from "../shared/dom.js";
import { spaced } from "../shared/words.js";
import { entry, kindOf, reasonOf, stateBadge } from "./labels.js";
import { chainOf, edgesFrom, edgesTo, nodesById, nodesOf, STATES } from "./model.js";

const noteOn = (node) => reasonOf(node) || STATES.get(node.state).name;

function part(name, heading, nodes) {
  const entries = nodes.map((node) => entry(node, noteOn(node)));
  return nodes.length && el("section", { "data-part": name }, el("h3", "", heading), entries);
}

function whyBlocked(node) {
  const own = node.blocked_by.filter((id) => !node.blocked_parents.includes(id));
  const chain = chainOf(node);
  const ends = chain.filter((each) => each.state !== "blocked");
  const named = new Set([...own, ...node.awaits.flatMap(([, children]) => children)]);
  const circle = "Nothing that it waits for can start: these wait for each other.";
  return [
    part("blockers", "Blocked by", nodesOf(own)),
    node.awaits.map(([id, ids]) => part("awaited", `Waits for children of ${id}`, nodesOf(ids))),
    part("parents", "Blocked through its parent", nodesOf(node.blocked_parents)),
    ends.some((each) => !named.has(each.id)) && part("first", "These have to end first", ends),
    !ends.length && el("p", "verdict", circle),
  ];
}

function links(node) {
  const ends = (edges, end, ...looks) =>
    nodesOf(edges.filter((edge) => looks.includes(edge.look)).map((edge) => edge[end]));
  const [arriving, leaving] = [edgesTo(node), edgesFrom(node)];
  const loose = [...arriving, ...leaving]
    .filter((edge) => edge.look === "link")
    .map((edge) => {
      const other = nodesById.get(edge.to === node.id ? edge.from : edge.to);
      return entry(other, `${edge.to} ${edge.type} ${edge.from}`);
    });
  return [
    part("held", "It blocks", ends(leaving, "to", "holds")),
    part("met", "No longer blocked by", ends(arriving, "from", "met")),
    part("parent", "Parent", ends(arriving, "from", "parent")),
    part("children", "Children", ends(leaving, "to", "parent", "inherited")),
    loose.length && el("section", "", el("h3", "", "Other links"), loose),
  ];
}

export function panel(node) {
  // The bead that the page was made for is chosen unless the address says "none".
  const href = linkTo({ ...address(), issue: "none" });
  const facts = [
    el("code", "", node.id),
    kindOf(node),
    node.status && spaced(node.status),
    node.assignee && `assigned to ${node.assignee}`,
    node.labels?.join(", "),
  ];
  const verdict = node.state === "ready" ? "Nothing blocks it. It can start now." : node.why;
  return [
    el("a", { class: "close", href, "aria-label": "Close" }, "×"),
    stateBadge(node),
    el("h2", "", node.title || node.id),
    el("p", "muted", joined(facts)),
    verdict && el("p", "verdict", verdict),
    node.state === "blocked" && whyBlocked(node),
    links(node),
    node.description &&
      el("section", "", el("h3", "", "Description"), el("p", "text", node.description)),
  ];
}
