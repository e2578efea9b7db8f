// The page's words and colours for the values that the data can hold.
import { badge } from "../shared/dom.js";
import { capitalised, spaced } from "../shared/words.js";

export const JUDGMENTS = new Map([
  ["accepted", { name: "Accepted", tone: "green" }],
  ["overridden", { name: "Accepted by override", tone: "violet" }],
  ["rejected", { name: "Rejected", tone: "red" }],
  ["pending", { name: "Pending", tone: "amber" }],
  ["never_submitted", { name: "Never submitted", tone: "grey" }],
]);

export const PROOFS = new Map([
  ["proved", { name: "Proved", tone: "green" }],
  ["signed", { name: "Signed, no roster", tone: "blue" }],
  ["unsigned", { name: "Unsigned", tone: "grey" }],
  ["wrong_key", { name: "Not their key", tone: "red" }],
  ["revoked", { name: "Revoked key", tone: "red" }],
  ["damaged", { name: "Signature damaged", tone: "red" }],
]);

const STATUSES = new Map([
  ["open", { name: "Open", tone: "blue" }],
  ["in_progress", { name: "In progress", tone: "amber" }],
  ["deleted", { name: "Deleted", tone: "red" }],
  ["untracked", { name: "Only in the bookbag", tone: "grey" }],
]);

export const plainly = (value) => capitalised(spaced(value));

export const nameIn = (table, value) => table.get(value)?.name ?? plainly(value);

export const badgeIn = (table, value) => badge(nameIn(table, value), table.get(value)?.tone);

export const statusName = (status) => nameIn(STATUSES, status);

export const statusBadge = (status) => badgeIn(STATUSES, status);
