// Which groups are drawn, and what stands out in them.
import { byId, el, fill } from "../shared/dom.js";
import { isOnPaper } from "../shared/printing.js";
import { number } from "../shared/words.js";
import { figure, looseBoxes, MOST_BOXES } from "./drawing.js";
import { chainOf, groups, neighbours, nodesOf } from "./model.js";

const BATCH = 800;
let wanted = BATCH;

/** The chosen node's group, and the others while there is room. */
function draw(chosen) {
  let room = isOnPaper() ? Number.POSITIVE_INFINITY : wanted;
  let left = 0;
  const shown = groups.filter((group) => {
    const fits = room > 0 || group.includes(chosen);
    if (fits) room -= Math.min(group.length, MOST_BOXES);
    else left += group.length;
    return fits;
  });
  const linked = shown.filter((group) => group.length > 1);
  const loose = shown.filter((group) => group.length === 1).flat();
  const more = { type: "button", id: "draw-more" };
  fill(
    byId("drawing"),
    linked.map((group) => figure(group, chosen)),
    loose.length && looseBoxes(loose),
    left && el("button", more, `Draw more (${number(left)} left)`),
    !groups.length && el("p", "muted", "There is no open issue."),
  );
}

const drawnBoxes = () => [...byId("drawing").querySelectorAll(".node")];

export const boxOf = (node) => drawnBoxes().find((each) => each.dataset.id === node.id);

/** All that explains a node, and what it is linked to. */
function storyOf(node) {
  const chain = chainOf(node);
  const spawners = chain.flatMap((each) => nodesOf((each.awaits ?? []).map(([id]) => id)));
  const explaining = new Set([...chain, ...spawners].map((each) => each.id));
  const near = new Set(neighbours(node).map((each) => each.id));
  return {
    hasNode: (id) => explaining.has(id) || near.has(id),
    hasEdge: ({ from, to }) =>
      from === node.id || to === node.id || (explaining.has(from) && explaining.has(to)),
  };
}

function storyOfAll(nodes) {
  const ids = new Set(nodes.map((node) => node.id));
  return { hasNode: (id) => ids.has(id), hasEdge: ({ from, to }) => ids.has(from) && ids.has(to) };
}

export function drawMore() {
  wanted += BATCH;
}

export function showPicture(chosen, matching, mustDraw) {
  if (mustDraw || (chosen && !boxOf(chosen))) draw(chosen);
  const story = chosen && !isOnPaper() ? storyOf(chosen) : storyOfAll(matching);
  for (const each of drawnBoxes()) {
    each.classList.toggle("faded", !story.hasNode(each.dataset.id));
    each.classList.toggle("chosen", each.dataset.id === chosen?.id);
  }
  for (const each of byId("drawing").querySelectorAll(".edge")) {
    each.classList.toggle("faded", !story.hasEdge(each.dataset));
  }
}
