// When each clone wrote, of the events that the filters keep.
import { el, svg } from "../shared/dom.js";
import { grouped } from "../shared/groups.js";
import { isOnPaper } from "../shared/printing.js";
import { counted, when } from "../shared/words.js";
import { viewLink } from "./links.js";
import { card, folded, nothing } from "./parts.js";
import { key } from "./work_chart.js";

const BINS = 48;
const LANES = 6;

function bars(events, binOf, peak) {
  const rects = [
    ["tracker", "blue", 0],
    ["bookbag", "amber", 0.45],
  ].map(([stream, tone, shift]) => {
    const bins = grouped(
      events.filter((event) => event.stream === stream),
      binOf,
    );
    return [...bins].map(([bin, found]) => {
      // On a log scale, so that one import does not flatten all else.
      const height = 4 + (28 * Math.log1p(found.length)) / Math.log1p(peak);
      const tip = `${counted(found.length, `${stream} event`)} from ${when(found[0].time)}`;
      const box = { x: bin + shift, y: 32 - height, width: 0.45, height, class: tone };
      return svg("rect", box, svg("title", {}, tip));
    });
  });
  const attributes = { viewBox: `0 0 ${BINS} 32`, preserveAspectRatio: "none", role: "img" };
  return svg("svg", { ...attributes, "aria-label": "Events over time" }, rects);
}

function cloneLabel(writer, events) {
  const actors = [...new Set(events.map((event) => event.actor))];
  const names =
    actors.slice(0, 3).join(", ") + (actors.length > 3 ? ` and ${actors.length - 3} more` : "");
  const clone = writer.slice(0, 8);
  const link = el("a", { href: viewLink("events", { clone }) }, counted(events.length, "event"));
  return el("div", "", names, el("div", "muted", el("code", "", clone), " · ", link));
}

function lanes(events) {
  const first = events.reduce((a, b) => (a.time <= b.time ? a : b)).time;
  const last = events.reduce((a, b) => (a.time >= b.time ? a : b)).time;
  const [start, end] = [Date.parse(first), Date.parse(last) + 1];
  const binOf = (event) => Math.floor(((Date.parse(event.time) - start) * BINS) / (end - start));
  const clones = [...grouped(events, (event) => event.writer)].sort(
    ([, a], [, b]) => b.length - a.length,
  );
  const drawn = clones.map(([writer, own]) =>
    el("div", "lane", cloneLabel(writer, own), bars(own, binOf, clones[0][1].length)),
  );
  const rest = isOnPaper() ? [] : drawn.splice(LANES);
  const ends = el(
    "div",
    "ends muted",
    el("span", "", when(first, 16)),
    el("span", "", when(last, 16)),
  );
  return [
    drawn,
    rest.length && folded(counted(rest.length, "more clone"), rest),
    el("div", "lane", el("div", ""), ends),
  ];
}

export function activityCard(events) {
  const beside = el("p", "muted", key("blue", "Tracker"), key("amber", "Judgments"));
  const content = events.length ? lanes(events) : nothing("No event matches.");
  return card({ id: "activity", heading: "Activity by clone", beside }, content);
}
