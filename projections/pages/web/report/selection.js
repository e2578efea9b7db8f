// What the filters in an address keep. Every list and every figure is taken from here.
import { matcher } from "../shared/search.js";
import { beads, beadWith, events, findings, isCurrent, personOf } from "./model.js";

const EVENT_FILTERS = ["actor", "since", "until", "clone", "type", "proof"];

/** Those that hold in every view. */
export const SHARED_FILTERS = ["q", "bead", ...EVENT_FILTERS];

function eventTest({ actor, since, until, clone, type, proof }) {
  return (event) =>
    (!actor || personOf(event.actor) === personOf(actor)) &&
    (!since || event.time >= since) &&
    (!until || event.time.slice(0, until.length) <= until) &&
    (!clone || event.writer.startsWith(clone)) &&
    (!type || event.type === type || event.type.split(".").includes(type)) &&
    (!proof || event.proof === proof);
}

/** A whole id means that one bead. Part of one, as while it is typed, means all that have it. */
function beadTest(typed = "") {
  const id = typed.trim();
  if (!id) return () => true;
  const named = beadWith(id);
  return (bead) => (named ? bead === named : bead?.id.includes(id));
}

const beadTexts = (bead) => [bead.id, bead.title, bead.labels, bead.former_ids];
const eventTexts = (event) => [
  event.hash,
  event.id,
  event.summary,
  Object.values(event.text ?? {}),
];
const findingTexts = ({ event, message }) => [event.hash, event.id, event.bead?.title, message];

export function selection(parts) {
  const [isOfEvent, isOfBead] = [eventTest(parts), beadTest(parts.bead)];
  const isKept = (event) => isOfEvent(event) && isOfBead(event.bead);
  const query = parts.q ?? "";
  const asksOfEvents = EVENT_FILTERS.some((name) => parts[name]);
  const touched = beads
    .filter((bead) => isOfBead(bead) && (!asksOfEvents || bead.events.some(isOfEvent)))
    .filter(matcher(query, beadTexts));
  const isJudging = (event) => event.stream === "bookbag" && isOfEvent(event);
  return {
    events: events.filter(isKept).filter(matcher(query, eventTexts)),
    findings: findings.filter(({ event }) => isKept(event)).filter(matcher(query, findingTexts)),
    judged: touched.filter((bead) => bead.events.some(isJudging)),
    beads: touched,
  };
}

export const ofKind = (found, { kind }) => found.filter((each) => !kind || each.kind === kind);

/** An override is not an acceptance by the judges. */
const isJudged = (word, wanted) =>
  !wanted || (wanted === "not_accepted" ? word && word !== "accepted" : word === wanted);

export const judgedAs = (found, { judgment, said }) =>
  found.filter((bead) => isJudged(bead.says_now, judgment) && isJudged(bead.said, said));

/** Deleted beads are left out unless their status is asked for, and wisps unless their state is. */
export function issuesAmong(found, parts) {
  const { status, state, assignee, creator } = parts;
  return judgedAs(found, parts).filter(
    (bead) =>
      (status ? bead.status === status : isCurrent(bead) || state) &&
      (!state || bead.state === state) &&
      (!assignee || bead.assignee === assignee) &&
      (!creator || bead.created_by === creator),
  );
}
