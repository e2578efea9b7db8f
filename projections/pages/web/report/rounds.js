// A record of the bookbag, with all that was said in each round.
import { badge, el, joined } from "../shared/dom.js";
import { counted, when } from "../shared/words.js";
import { who } from "./events.js";
import { eventsByHash } from "./model.js";
import { fieldList, folded, shownValue } from "./parts.js";
import { badgeIn, JUDGMENTS, plainly } from "./vocabulary.js";

const keys = (names) => names.split(" ");

// What is in a heading, or says nothing of the work.
const OF_EVENT = keys("hash type actor time stands is_imported is_redacted copies");
const OF_PROOF = keys("proof signing_key signed_by");
const SHOWN_APART = {
  submitted: keys("bead repo student output findings accepted"),
  judged: [...OF_EVENT, ...OF_PROOF, ...keys("judge verdict score findings")],
  decided: [...OF_EVENT, ...OF_PROOF, ...keys("accepted decision decision_override")],
};
const OF_BYLINE = keys("timestamp reviewed_at reviewed_by decided_at decided_by");
const SEVERITIES = new Map([
  ["CRITICAL", "red"],
  ["HIGH", "red"],
  ["MEDIUM", "amber"],
]);

/** An imported record has its own names and times, which differ from those of the import. */
function otherFields(fields, { type, is_imported }) {
  const isNews = ([name]) =>
    !SHOWN_APART[type].includes(name) && (is_imported || !OF_BYLINE.includes(name));
  return fieldList(Object.entries(fields).filter(isNews));
}

function objection(finding) {
  if (finding?.constructor !== Object) return el("li", "", shownValue(finding));
  const { severity, description, ...rest } = finding;
  const level = severity && [badge(String(severity), SEVERITIES.get(severity)), " "];
  return el(
    "li",
    "",
    level,
    description && shownValue(description),
    fieldList(Object.entries(rest)),
  );
}

function objections(findings) {
  const all = [findings ?? []].flat();
  return all.length && el("ul", "objections", all.map(objection));
}

function artifact(output) {
  const text = typeof output === "string" ? output : JSON.stringify(output ?? "");
  const lines = text.split("\n").length;
  const whole = el("pre", "text", text);
  if (lines <= 12 && text.length <= 1200) return text && whole;
  return folded(`The work: ${counted(lines, "line")}`, whole);
}

function submitted(said, work) {
  const title = el("b", "", `Submitted by ${said.student || "an unnamed student"}`);
  return [title, [artifact(work.output), objections(work.findings), otherFields(work, said)]];
}

function judged(said) {
  const tone = { PASS: "green", FAIL: "red" }[String(said.verdict)];
  const title = [
    el("b", "", said.judge.toUpperCase()),
    badge(String(said.verdict || "No verdict"), said.stands ? tone : "grey"),
    said.score !== undefined && el("span", "", `score ${said.score}`),
  ];
  return [title, [objections(said.findings), otherFields(said, said)]];
}

function decided(said) {
  const accepted = said.decision_override ? "overridden" : "accepted";
  const title = [
    el("b", "", "Decision"),
    badgeIn(JUDGMENTS, said.accepted ? accepted : "rejected"),
  ];
  return [title, otherFields(said, said)];
}

function annotated({ fields: { findings, ...rest } }) {
  const title = el("b", "", "Added to the record");
  return [title, [objections(findings), fieldList(Object.entries(rest))]];
}

function statement(said, work) {
  const [title, body] = { submitted, judged, decided, annotated }[said.type](said, work);
  const event = eventsByHash.get(said.hash);
  const marks = [
    !said.stands && badge(said.type === "judged" ? "Superseded" : "Does not count"),
    said.is_imported && badge("Imported"),
    said.is_redacted && badge("Redacted", "red"),
    (event.findings ?? []).map((finding) => badge(plainly(finding.kind), "amber")),
  ];
  const byline = el("div", "byline", joined([el("time", "", when(said.time)), who(event)]));
  const attributes = { class: said.stands ? undefined : "past", "data-hash": said.hash };
  return el("li", attributes, el("p", "summary", title, marks), byline, body);
}

function roundBox({ outcome, work, events }, index, rounds) {
  const isLeft = outcome === "pending" && index + 1 < rounds.length;
  const result = isLeft ? badge("Replaced by the next round") : badgeIn(JUDGMENTS, outcome);
  const heading = el("p", "summary", el("b", "", `Round ${index + 1}`), result);
  return el(
    "div",
    "round",
    heading,
    el(
      "ol",
      "",
      events.map((said) => statement(said, work)),
    ),
  );
}

export const recordsOf = (bead) =>
  bead.records.map(({ repo, rounds }) => [
    repo && el("h3", "", `In ${repo}`),
    rounds.map(roundBox),
  ]);
