// The bar of filters. Its controls only show and change the address.
import { address, amend, linkTo } from "../shared/address.js";
import { byId, el, fill } from "../shared/dom.js";
import { grouped } from "../shared/groups.js";
import { beads, events, findings, personOf } from "./model.js";
import { JUDGMENTS, nameIn, PROOFS, plainly, statusName } from "./vocabulary.js";

/** The values in use, each with its name. */
function choices(items, valueIn, nameOf = (value) => value) {
  const values = [...new Set(items.map(valueIn))].filter(Boolean);
  return values.sort((a, b) => a.localeCompare(b)).map((value) => [value, nameOf(value)]);
}

const byClone = grouped(events, (event) => event.writer.slice(0, 8));
const cloneName = (clone) => `${clone} (${byClone.get(clone)[0].actor})`;
const judgments = [...JUDGMENTS].map(([value, { name }]) => [value, name]);
judgments.push(["not_accepted", "Not accepted by the judges"]);
const proofs = choices(
  events,
  (event) => event.proof,
  (proof) => nameIn(PROOFS, proof),
);

/** One with `views` belongs to those only. */
const FILTERS = [
  { name: "q", label: "Search", type: "search", placeholder: "Words in a title or a text" },
  { name: "actor", label: "Actor", options: choices(events, (event) => personOf(event.actor)) },
  { name: "since", label: "From", type: "date" },
  { name: "until", label: "Through", type: "date" },
  { name: "clone", label: "Clone", options: choices([...byClone.keys()], String, cloneName) },
  { name: "type", label: "Event type", options: choices(events, (event) => event.type) },
  { name: "bead", label: "Issue", type: "search", placeholder: "Its id" },
  { name: "proof", label: "Proof", options: proofs, views: proofs.length > 1 ? undefined : [] },
  {
    name: "kind",
    label: "Kind",
    options: choices(findings, (each) => each.kind, plainly),
    views: ["findings"],
  },
  {
    name: "status",
    label: "Status",
    options: choices(beads, (bead) => bead.status, statusName),
    views: ["issues"],
  },
  {
    name: "state",
    label: "Can it start?",
    options: [
      ["ready", "Ready"],
      ["blocked", "Blocked"],
    ],
    views: ["issues"],
  },
  { name: "judgment", label: "Judgment now", options: judgments, views: ["issues", "judgments"] },
  { name: "said", label: "When it was closed", options: judgments, views: ["issues", "judgments"] },
  {
    name: "assignee",
    label: "Assignee",
    options: choices(beads, (bead) => bead.assignee),
    views: ["issues"],
  },
  {
    name: "creator",
    label: "Creator",
    options: choices(beads, (bead) => bead.created_by),
    views: ["issues"],
  },
];

const option = ([value, name]) => el("option", { value }, name);

function control({ name, type, placeholder, options }) {
  const input = ({ target }) => amend({ [name]: target.value, page: "" }, type && name);
  const attributes = { name, autocomplete: "off", input };
  if (options) return el("select", attributes, [["", "Any"], ...options].map(option));
  return el("input", { ...attributes, type, placeholder });
}

const fields = FILTERS.map((filter) => {
  const input = control(filter);
  const row = el("label", { "data-name": filter.name }, el("span", "", filter.label), input);
  return { ...filter, input, row };
});

const unfold = () => byId("filters").classList.toggle("unfolded");
const toggle = el("button", { type: "button", class: "toggle", click: unfold });
const clear = el("a", "clear", "Clear filters");
fill(
  byId("filters"),
  fields[0].row,
  toggle,
  fields.slice(1).map(({ row }) => row),
  clear,
);

function show(input, value) {
  // A link may ask for what this history lacks. The control must not then say "Any".
  const isMissing = input.options && ![...input.options].some((each) => each.value === value);
  if (isMissing) input.append(option([value, value]));
  if (input.value !== value) input.value = value;
}

const appliesTo = (view, { views }) => !views || views.includes(view);

/** The filters that are set, in words. */
export const filtersInWords = () =>
  fields
    .filter(({ name }) => address()[name])
    .map(({ label, input }) => `${label}: ${input.selectedOptions?.[0].text ?? input.value}`);

export function showFilters(parts, view) {
  for (const field of fields) {
    const value = parts[field.name] ?? "";
    show(field.input, value);
    field.row.hidden = !appliesTo(view, field) && !value;
    field.row.classList.toggle("set", Boolean(value));
  }
  const count = filtersInWords().length;
  toggle.textContent = count ? `Filters (${count})` : "Filters";
  clear.href = linkTo({ view: parts.view });
  clear.hidden = !count;
}
