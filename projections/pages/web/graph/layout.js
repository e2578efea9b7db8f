// A layered drawing. What is needed lies left of what waits. An edge that passes a column has a
// slot of its own there, so it never runs behind a box.
import { grouped } from "../shared/groups.js";

export const BOX = { width: 224, height: 68 };
const GUTTER = 64;
const SWEEPS = 8;

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const leftOf = (column) => column * (BOX.width + GUTTER);

/** The length of the longest chain before each id. One edge of a cycle is passed over. */
function columnsOf(ids, edges) {
  const ordering = edges.filter((edge) => edge.look !== "link");
  const ordered = new Set(ordering.flatMap((edge) => [edge.from, edge.to]));
  // A loose link says nothing of order, so it places only what nothing else does.
  const placing = edges.filter((edge) => edge.look !== "link" || !ordered.has(edge.to));
  const needs = grouped(placing, (edge) => edge.to);
  const columns = new Map();
  const place = (id) => {
    if (!columns.has(id)) {
      columns.set(id, -1);
      columns.set(id, Math.max(-1, ...(needs.get(id) ?? []).map((edge) => place(edge.from))) + 1);
    }
    return columns.get(id);
  };
  for (const id of ids) place(id);
  for (const [id, own] of grouped(placing, (edge) => edge.from)) {
    // What needs nothing moves up to the first thing that needs it.
    if (!needs.has(id)) columns.set(id, Math.min(...own.map((edge) => columns.get(edge.to))) - 1);
  }
  return columns;
}

const slot = (column, height) => ({ column, height, y: 0, before: new Set(), after: new Set() });

/** The slots that an edge runs through, from the left. Like edges of one box share theirs. */
function routeOf(edge, boxes, passages) {
  const ends = [boxes.get(edge.from), boxes.get(edge.to)];
  const [first, last] = ends.toSorted((a, b) => a.column - b.column);
  const route = [first];
  for (let column = first.column + 1; column < last.column; column++) {
    const key = `${column} ${edge.look} ${edge.from}`;
    if (!passages.has(key)) passages.set(key, slot(column, 0));
    route.push(passages.get(key));
  }
  route.push(last);
  for (let n = 1; n < route.length && first.column < last.column; n++) {
    route[n - 1].after.add(route[n]);
    route[n].before.add(route[n - 1]);
  }
  return route;
}

/** Puts each slot as near to its wish as it can be without touching the next. */
function stack(slots) {
  const runs = [];
  let offset = 0;
  for (const each of slots) {
    each.offset = offset + each.height / 2;
    offset += each.height + 12;
    let run = { slots: [each], top: each.wish - each.offset };
    while (runs.length && runs.at(-1).top > run.top) {
      const merged = [...runs.pop().slots, ...run.slots];
      run = { slots: merged, top: mean(merged.map((member) => member.wish - member.offset)) };
    }
    runs.push(run);
  }
  for (const run of runs) {
    for (const each of run.slots) each.y = Math.round(run.top + each.offset);
  }
}

/** Moves slots level with their neighbours, from each side in turn, so that few edges cross. */
function level(columns) {
  for (let sweep = 0; sweep <= SWEEPS; sweep++) {
    const side = sweep % 2 ? "after" : "before";
    for (const slots of side === "before" ? columns : columns.toReversed()) {
      for (const each of slots) {
        each.wish = each[side].size ? mean([...each[side]].map((other) => other.y)) : each.y;
      }
      stack(slots.sort((a, b) => a.wish - b.wish));
    }
  }
}

function pathOf(route, isBackwards) {
  const [first, last] = [route[0], route.at(-1)];
  const start = leftOf(first.column) + BOX.width;
  if (first.column === last.column) {
    const bend = start + GUTTER / 2;
    return `M${start} ${first.y}C${bend} ${first.y} ${bend} ${last.y} ${start} ${last.y}`;
  }
  const points = route.flatMap(({ column, y }) => [
    [leftOf(column), y],
    [leftOf(column) + BOX.width, y],
  ]);
  const [from, ...rest] = isBackwards ? points.slice(1, -1).reverse() : points.slice(1, -1);
  const curves = rest.map(([x, y], n) => {
    const [lastX, lastY] = rest[n - 1] ?? from;
    const middle = (x + lastX) / 2;
    // The straight end is for the arrowhead.
    const end = x - Math.sign(x - lastX) * 10;
    return `C${middle} ${lastY} ${(lastX * 2 + end * 3) / 5} ${y} ${end} ${y}H${x}`;
  });
  return `M${from.join(" ")}${curves.join("")}`;
}

/** The size of the drawing, the top left corner of each id's box, and each edge's SVG path. */
export function layOut(ids, edges) {
  const columns = columnsOf(ids, edges);
  const leftmost = Math.min(...columns.values());
  const boxes = new Map(ids.map((id) => [id, slot(columns.get(id) - leftmost, BOX.height)]));
  const passages = new Map();
  const routes = edges.map((edge) => routeOf(edge, boxes, passages));
  const slots = [...boxes.values(), ...passages.values()].sort((a, b) => a.column - b.column);
  level([...grouped(slots, (each) => each.column).values()]);
  const top = slots.reduce((least, each) => Math.min(least, each.y), slots[0].y) - BOX.height / 2;
  for (const each of slots) each.y -= top;
  const corner = ({ column, y }) => ({ x: leftOf(column), y: y - BOX.height / 2 });
  return {
    width: leftOf(slots.at(-1).column) + BOX.width + GUTTER / 2,
    height: slots.reduce((most, each) => Math.max(most, each.y), 0) + BOX.height / 2,
    corners: new Map(ids.map((id) => [id, corner(boxes.get(id))])),
    paths: routes.map((route, n) => pathOf(route, route[0] !== boxes.get(edges[n].from))),
  };
}
