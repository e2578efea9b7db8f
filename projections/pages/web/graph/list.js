import { address, linkTo } from "../shared/address.js";
import { data } from "../shared/data.js";
import { el } from "../shared/dom.js";
import { grouped } from "../shared/groups.js";
import { isOnPaper } from "../shared/printing.js";
import { number } from "../shared/words.js";
import { entry } from "./labels.js";
import { STATES } from "./model.js";

const stateOrder = [...STATES.keys()];

/** By state, and the ready ones as `bd ready` gives them. */
export const listed = data.nodes.toSorted(
  (a, b) => stateOrder.indexOf(a.state) - stateOrder.indexOf(b.state) || a.place - b.place || 0,
);

const statesInUse = new Set(["ready", "blocked", ...data.nodes.map((node) => node.state)]);

/** A count for each state, which narrows the page to it. */
export function stateChips(nodes, current) {
  const byState = grouped(nodes, (node) => node.state);
  return stateOrder
    .filter((state) => statesInUse.has(state))
    .map((state) => {
      const { name, tone } = STATES.get(state);
      const href = linkTo({ ...address(), state: state === current ? "" : state, issue: "" });
      const attributes = { class: `chip ${tone}`, href, "aria-current": state === current };
      return el("a", attributes, el("b", "", number(byState.get(state)?.length ?? 0)), ` ${name}`);
    });
}

function entries(nodes, size) {
  const rest = nodes.slice(size);
  const click = (event) => event.target.replaceWith(...entries(rest, 500));
  const more = el("button", { type: "button", click }, `Show more (${number(rest.length)} left)`);
  return [...nodes.slice(0, size).map((node) => entry(node)), ...(rest.length ? [more] : [])];
}

export function stateLists(nodes) {
  if (!nodes.length) return el("p", "muted", "No issue matches.");
  const byState = [...grouped(nodes, (node) => node.state)];
  const size = byState.length > 1 ? 8 : 200;
  return byState.map(([state, members]) => {
    const heading = el("h3", "", `${STATES.get(state).name} · ${number(members.length)}`);
    const shown = entries(members, isOnPaper() ? members.length : size);
    return el("section", { "data-state": state }, heading, shown);
  });
}
