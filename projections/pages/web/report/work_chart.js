// Unclosed and ready work over time. A sample is [microseconds, not closed, ready, closed].
import { data } from "../shared/data.js";
import { el, fill, svg } from "../shared/dom.js";
import { number, when } from "../shared/words.js";
import { card } from "./parts.js";

const MARGINS = { left: 44, top: 8, below: 22 };
const DAY_US = 864e8;

function moment(microseconds, length) {
  const date = new Date(microseconds / 1000);
  return Number.isNaN(date.getTime()) ? "no date" : when(date.toISOString(), length);
}

/** A round step that divides `most` into at most four. */
function stepFor(most) {
  const unit = 10 ** Math.floor(Math.log10(most / 4));
  return [1, 2, 5, 10].map((n) => n * unit).find((n) => n * 4 >= most);
}

/** What comes after `end` is drawn at the right edge. */
function chart(samples, end, { width, height }) {
  const { left, top } = MARGINS;
  const bottom = height - MARGINS.below;
  const start = samples[0][0];
  const span = Math.max(end - start, 1);
  const most = Math.max(...samples.map((sample) => sample[1]), 4);
  const step = stepFor(most);
  const steps = Math.ceil(most / step);
  const x = (time) => Math.min(left + ((time - start) / span) * (width - left - 16), width - 8);
  const y = (count) => bottom - (count / (steps * step)) * (bottom - top);
  const grid = Array.from({ length: steps + 1 }, (_, n) => [
    svg("line", { x1: left, x2: width, y1: y(n * step), y2: y(n * step) }),
    svg("text", { x: left - 6, y: y(n * step) + 4, "text-anchor": "end" }, number(n * step)),
  ]);
  const dates = ["start", "middle", "end"].map((anchor, n) => {
    const time = start + (n * span) / 2;
    const label = span > 3 * DAY_US ? moment(time, 10) : moment(time, 16).slice(5);
    return svg("text", { x: x(time), y: height - 4, "text-anchor": anchor }, label);
  });
  const curves = ["blue", "green"].map((tone, n) => {
    const d = `M${left},${bottom}${samples.map((s) => `H${x(s[0])}V${y(s[n + 1])}`).join("")}H${width}`;
    return [
      svg("path", { d: `${d}V${bottom}Z`, class: `area ${tone}` }),
      svg("path", { d, class: `curve ${tone}` }),
    ];
  });
  const cursor = svg("line", { class: "cursor", y1: top, y2: bottom });
  const reading = el("p", "muted reading");
  const point = ([time, open, ready, closed]) => {
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, x(time));
    fill(
      reading,
      `${moment(time, 16)}: ${number(open)} not closed, ${number(ready)} ready, ${number(closed)} closed`,
    );
  };
  const pointermove = ({ offsetX, currentTarget }) => {
    const at = (offsetX * width) / currentTarget.clientWidth;
    point(samples.findLast((sample) => x(sample[0]) <= at) ?? samples[0]);
  };
  point(samples.at(-1));
  const label = "Unclosed and ready issues over time";
  const attributes = {
    viewBox: `0 0 ${width} ${height}`,
    role: "img",
    "aria-label": label,
    pointermove,
  };
  return [svg("svg", attributes, grid, dates, curves, cursor), reading];
}

export const key = (tone, meaning) => el("span", `key ${tone}`, meaning);

export function workCard() {
  const series = [
    ["Before the import, estimated from each issue's dates", data.importedWork, -1],
    // Its last sample is the present, which may be long after the last event.
    ["Replayed from the log", data.work, -2],
  ].filter(([, samples, last]) => samples.at(last));
  const size = { width: Math.min(innerWidth - 60, 510), height: series.length > 1 ? 150 : 250 };
  const figures = series.map(([title, samples, last]) => [
    el("h3", "", title),
    chart(samples, samples.at(last)[0], size),
  ]);
  const beside = el("p", "muted", key("blue", "Not closed"), key("green", "Ready"));
  const note = "Of the whole project, whatever the filters.";
  return card({ id: "work", heading: "Work over time", note, beside }, figures);
}
