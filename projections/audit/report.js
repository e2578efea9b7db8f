"use strict";
// Users' text is only ever added as text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en-US");
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const words = (name) => name.replaceAll("_", " ");
const TONES = /^(open|in_progress|blocked|accepted|rejected|pending|PASS|FAIL|warn)$/;
const DAY_US = 864e8;

function when(us, length = 19) {
  const date = new Date(us / 1000);
  return isNaN(date) ? "no date" : date.toISOString().slice(0, length).replace("T", " ");
}

function el(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.flat().filter(Boolean));
  return node;
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const badge = (text, tone = text) => el("span", `badge ${TONES.test(tone) ? tone : ""}`, words(text));

/** A list that draws one page at a time, so that thousands of rows cost nothing. */
function paged(parent, items, draw, size) {
  const more = el("button", "");
  let shown = 0;
  more.onclick = () => {
    more.before(...items.slice(shown, shown + size).map(draw));
    shown += size;
    more.textContent = `Show more (${number(items.length - shown)} left)`;
    if (shown >= items.length) more.remove();
  };
  parent.replaceChildren(more);
  more.onclick();
  return parent;
}

const findingsOf = new Map();
for (const finding of data.audit.findings) {
  if (!findingsOf.has(finding.id)) findingsOf.set(finding.id, []);
  findingsOf.get(finding.id).push(finding);
}
const outcomes = (bead) => bead.records.map((record) => record.rounds.at(-1).outcome);

function showSummary() {
  const { problems, notes, findings } = data.audit;
  for (const problem of problems.slice(0, 20)) {
    const offset = problem.offset === undefined ? "" : ` at offset ${problem.offset}`;
    byId("remarks").append(el("li", "", `${problem.file}${offset}: ${problem.message}`));
  }
  if (problems.length > 20) byId("remarks").append(el("li", "", `and ${problems.length - 20} more`));
  byId("remarks").append(...notes.map((note) => el("li", "muted", note)));
  const now = data.work.at(-1) ?? [0, 0, 0, 0];
  const accepted = data.beads.flatMap(outcomes).filter((outcome) => outcome === "accepted");
  const tiles = { Open: now[1], Ready: now[2], Closed: now[3], Accepted: accepted.length,
    Findings: findings.length, Clones: data.activity.clones.length };
  for (const [name, value] of Object.entries(tiles)) {
    byId("tiles").append(el("div", "tile", el("b", "", number(value)), el("span", "muted", name)));
  }
  paged(byId("findings"), [...findings].reverse(), findingRow, 10);
  if (!findings.length) byId("findings").append("There are none.");
}

function findingRow(finding) {
  const link = el("a", "", el("code", "", finding.id));
  link.href = `#issue=${encodeURIComponent(finding.id)}`;
  link.onclick = () => link.hash === location.hash && followLink();
  const time = el("span", "muted", ` ${finding.time.slice(0, 16).replace("T", " ")}`);
  return el("div", "finding", link, el("span", "", finding.message, time), el("span", "", badge(finding.kind, "warn")));
}

function drawWork(figure, samples) {
  const width = figure.clientWidth, height = 210, left = 44, right = width - 6, top = 10, bottom = 186;
  const start = samples[0][0], span = Math.max(samples.at(-1)[0] - start, 1);
  const most = Math.max(...samples.map((sample) => sample[1]), 4);
  const unit = 10 ** Math.floor(Math.log10(most / 4));
  const step = [1, 2, 5, 10].map((n) => n * unit).find((n) => n * 4 >= most);
  const ceiling = Math.ceil(most / step) * step;
  const x = (time) => left + ((time - start) / span) * (right - left - 12);
  const y = (count) => bottom - (count / ceiling) * (bottom - top);
  const chart = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Open and ready issues over time" });
  for (let count = 0; count <= ceiling; count += step) {
    chart.append(svg("line", { x1: left, x2: right, y1: y(count), y2: y(count) }));
    chart.append(svg("text", { x: left - 6, y: y(count) + 4, "text-anchor": "end" }, number(count)));
  }
  for (const [share, anchor] of [[0, "start"], [0.5, "middle"], [1, "end"]]) {
    const label = span > 3 * DAY_US ? when(start + share * span, 10) : when(start + share * span).slice(5);
    chart.append(svg("text", { x: x(start + share * span), y: height - 6, "text-anchor": anchor }, label));
  }
  for (const [column, tone] of [[1, "open"], [2, "ready"]]) {
    const path = `M${left},${bottom}${samples.map((s) => `H${x(s[0])}V${y(s[column])}`).join("")}H${right}`;
    chart.append(svg("path", { d: `${path}V${bottom}Z`, class: `area ${tone}` }), svg("path", { d: path, class: `curve ${tone}` }));
  }
  const cursor = svg("line", { class: "cursor", y1: top, y2: bottom });
  const reading = el("p", "muted");
  const point = ([time, open, ready, closed]) => {
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, x(time));
    reading.textContent = `${when(time)}: ${number(open)} open, ${number(ready)} ready, ${number(closed)} closed`;
  };
  chart.onpointermove = (event) => point(samples.findLast((s) => x(s[0]) <= event.offsetX) ?? samples[0]);
  point(samples.at(-1));
  chart.append(cursor);
  figure.replaceChildren(chart, reading);
}

function showWork() {
  const series = [["Before the import, estimated from each issue's dates", data.importedWork], ["Replayed from the log", data.work]];
  byId("work").replaceChildren();
  const figures = series.filter(([, samples]) => samples.length).map(([title, samples]) => {
    const figure = el("div", "");
    byId("work").append(el("div", "", el("h3", "", title), figure));
    return [figure, samples];
  });
  for (const [figure, samples] of figures) drawWork(figure, samples);
}

function showActivity() {
  const { start, end, bins, clones } = data.activity;
  const peak = clones.flatMap((c) => [...c.tracker, ...c.bookbag]).reduce((most, [, n]) => Math.max(most, n), 1);
  const lane = (clone) => {
    const chart = svg("svg", { viewBox: `0 0 ${bins} 40`, preserveAspectRatio: "none", role: "img", "aria-label": "Events over time" });
    for (const [stream, tone, shift] of [["tracker", "open", 0], ["bookbag", "judged", 0.45]]) {
      for (const [bin, count] of clone[stream]) {
        // On a log scale, so that one import does not flatten all else.
        const height = 4 + (36 * Math.log1p(count)) / Math.log1p(peak);
        const tip = svg("title", {}, `${counted(count, `${stream} event`)} from ${when(start + ((end - start) * bin) / bins)}`);
        chart.append(svg("rect", { x: bin + shift, y: 40 - height, width: 0.45, height, class: tone }, tip));
      }
    }
    const others = clone.actors.length > 3 ? ` and ${clone.actors.length - 3} more` : "";
    const facts = el("div", "muted", "clone ", el("code", "", clone.writer), `, ${counted(clone.events, "event")}`);
    return el("div", "lane", el("div", "", clone.actors.slice(0, 3).join(", ") + others, facts), chart);
  };
  const ends = el("div", "ends muted", el("span", "", when(start)), el("span", "", when(end)));
  byId("activity").append(paged(el("div", ""), clones, lane, 12), el("div", "lane", el("div", ""), ends));
}

function eventList(bead, history) {
  const findings = findingsOf.get(bead.id) ?? [];
  return paged(el("ol", "events"), history, ([hash, time, actor, writer, summary]) => {
    const flags = findings.filter((finding) => finding.event.startsWith(hash));
    const facts = el("div", "muted", `${when(time)} · ${actor} on `, el("code", "", writer), " · ", el("code", "", hash));
    return el("li", flags.length ? "warn" : "", `${summary} `, flags.map((f) => badge(f.kind, "warn")), facts);
  }, 50);
}

function roundCard(round, index, rounds) {
  const outcome = round.outcome === "pending" && index + 1 < rounds.length ? "superseded" : round.outcome;
  const verdicts = round.verdicts.flatMap((v) => [
    el("p", "", el("b", "", `${v.judge.toUpperCase()} `), badge(v.verdict || "not judged"),
      v.score === null ? "" : ` score ${v.score}`, v.actor && el("span", "muted", ` by ${v.actor}`)),
    v.findings.length && el("ul", "", v.findings.map((text) => el("li", "", text))),
  ]);
  const decided = round.decider && `Decided by ${round.decider}${round.reason && `: ${round.reason}`}`;
  return el("div", "round",
    el("p", "", el("b", "", `Round ${index + 1} `), badge(outcome), " ", round.override && badge("override", "warn")),
    el("p", "muted", `Submitted by ${round.student || "an unnamed student"}, ${when(round.time)}`),
    el("p", "text", round.output), verdicts, decided && el("p", "muted", decided));
}

function detail(bead) {
  const facts = bead.status === "untracked" ? ["Only the bookbag knows this id."] : [
    `P${bead.priority} ${bead.type}`, `created ${when(bead.created, 16)}`,
    bead.closed && `closed ${when(bead.closed, 16)}`, bead.assignee && `assigned to ${bead.assignee}`,
    bead.blockers.length && `blocked by ${bead.blockers.join(", ")}`, bead.labels.length && `labels: ${bead.labels.join(", ")}`];
  const judgments = bead.records.flatMap((record) => [
    record.repo && el("p", "muted", `In ${record.repo}`), ...record.rounds.map(roundCard), eventList(bead, record.history)]);
  return el("div", "detail",
    el("p", "muted", facts.filter(Boolean).join(" · ")), el("p", "text", bead.description),
    bead.reason && el("p", "text", el("b", "", "Closed: "), bead.reason),
    el("div", "columns",
      el("div", "", el("h3", "", "History"), eventList(bead, bead.history)),
      el("div", "", el("h3", "", "Judgments"), judgments.length ? judgments : el("p", "muted", "Nothing was submitted."))));
}

function beadRow(bead) {
  const findings = findingsOf.get(bead.id)?.length;
  const badges = el("span", "badges", findings && badge(counted(findings, "finding"), "warn"),
    outcomes(bead).map((outcome) => badge(outcome)), badge(bead.status));
  const row = el("details", "", el("summary", "", el("code", "", bead.id), el("span", "", bead.title), badges));
  row.ontoggle = () => row.children.length === 1 && row.append(detail(bead));
  return row;
}

function searchText(bead) {
  const people = [...bead.history, ...bead.records.flatMap((record) => record.history)].map((event) => event[2]);
  return [bead.id, bead.title, bead.assignee, bead.labels, ...new Set(people)].join(" ").toLowerCase();
}

function showBeads() {
  const query = byId("search").value.trim(), terms = query.toLowerCase().split(/\s+/).filter(Boolean);
  const status = byId("status-filter").value, judgment = byId("judgment-filter").value;
  const found = data.beads.filter((bead) =>
    (!status || bead.status === status)
    && (!judgment || (judgment === "findings" ? findingsOf.has(bead.id) : outcomes(bead).includes(judgment)))
    && terms.every((term) => (bead.text ??= searchText(bead)).includes(term)));
  found.sort((a, b) => (b.id === query) - (a.id === query));
  byId("count").textContent = `${number(found.length)} of ${counted(data.beads.length, "issue")}`;
  paged(byId("beads"), found, beadRow, 50);
  if (found[0]?.id === query) byId("beads").firstChild.open = true;
}

function followLink() {
  const id = new URLSearchParams(location.hash.slice(1)).get("issue");
  if (id === null) return;
  byId("search").value = id;
  byId("status-filter").value = byId("judgment-filter").value = "";
  showBeads();
  byId("issues").scrollIntoView();
}

for (const status of [...new Set(data.beads.map((bead) => bead.status))].sort()) {
  byId("status-filter").append(new Option(words(status), status));
}
for (const id of ["search", "status-filter", "judgment-filter"]) byId(id).oninput = showBeads;
addEventListener("hashchange", followLink);
addEventListener("resize", showWork);
showSummary();
showWork();
showActivity();
showBeads();
followLink();
