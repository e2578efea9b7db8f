import { address, amend, followAddress, linkTo } from "../shared/address.js";
import { data } from "../shared/data.js";
import { byId, el, fill } from "../shared/dom.js";
import { redrawForPaper } from "../shared/printing.js";
import { matcher } from "../shared/search.js";
import { counted, number } from "../shared/words.js";
import { legend } from "./drawing.js";
import { listed, stateChips, stateLists } from "./list.js";
import { nodesById } from "./model.js";
import { panel } from "./panel.js";
import { boxOf, drawMore, showPicture } from "./picture.js";
import { bringIntoSight, steerViewport } from "./viewport.js";

const nodeTexts = (node) => [node.id, node.title, node.assignee, node.labels];

function selection({ q = "", state = "", issue }) {
  const found = listed.filter(matcher(q, nodeTexts));
  const matching = found.filter((node) => !state || node.state === state);
  const chosen = nodesById.get(issue ?? (q || state ? "" : data.root));
  return { found, matching, chosen };
}

function showSearch({ q = "", state }, { matching, chosen }) {
  if (byId("query").value !== q) byId("query").value = q;
  const place = matching.indexOf(chosen) + 1;
  const total = number(matching.length);
  fill(
    byId("matches"),
    (q || state) && (place ? `${number(place)} of ${total}` : `${total} found`),
  );
  for (const id of ["previous", "next"]) byId(id).disabled = !matching.length;
}

/** A narrow screen has room for only one of the list and the drawing. */
function showViews(parts) {
  const current = parts.view === "list" ? "list" : "";
  document.body.dataset.view = current || "drawing";
  const tab = (name, view) =>
    el("a", { href: linkTo({ ...parts, view }), "aria-current": view === current }, name);
  fill(byId("views"), tab("Drawing", ""), tab("List", "list"));
}

let listedFor;

function showList({ q, state, view }, { matching, chosen }, mustDraw) {
  // Choosing an issue leaves the list as far unfolded as it was.
  const narrowing = linkTo({ q, state, view });
  if (mustDraw || narrowing !== listedFor) fill(byId("list"), stateLists(matching));
  listedFor = narrowing;
  for (const each of byId("list").querySelectorAll(".entry")) {
    each.classList.toggle("chosen", each.dataset.id === chosen?.id);
  }
}

function show(parts, mustDraw = !byId("drawing").hasChildNodes()) {
  const selected = selection(parts);
  const { found, matching, chosen } = selected;
  showSearch(parts, selected);
  showViews(parts);
  showList(parts, selected, mustDraw);
  fill(byId("states"), stateChips(found, parts.state));
  fill(byId("panel"), chosen && panel(chosen)).hidden = !chosen;
  byId("panel").scrollTop = 0;
  showPicture(chosen, matching, mustDraw);
  const sought = chosen ?? ((parts.q || parts.state) && !parts.issue && matching[0]);
  if (sought && boxOf(sought)) bringIntoSight(boxOf(sought));
}

function step(by) {
  const { matching, chosen } = selection(address());
  const place = matching.indexOf(chosen);
  const next = matching.at(place < 0 ? Math.min(by, 0) : (place + by) % matching.length);
  if (next) amend({ issue: next.id });
}

byId("query").addEventListener("input", ({ target }) => amend({ q: target.value, issue: "" }, "q"));
byId("query").addEventListener("keydown", (event) => {
  if (event.key === "Enter") step(event.shiftKey ? -1 : 1);
});
byId("next").addEventListener("click", () => step(1));
byId("previous").addEventListener("click", () => step(-1));
byId("drawing").addEventListener("click", ({ target }) => {
  if (target.id !== "draw-more") return;
  drawMore();
  show(address(), true);
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !byId("panel").hidden) amend({ issue: "none" });
});

fill(byId("size"), counted(data.nodes.filter((node) => node.state !== "outside").length, "issue"));
fill(byId("legend"), legend());
steerViewport();
redrawForPaper(() => show(address(), true));
followAddress(show);
