import { address, linkTo } from "../shared/address.js";
import { el } from "../shared/dom.js";
import { beadWith } from "./model.js";
import { SHARED_FILTERS } from "./selection.js";

/** To another view, with the filters that hold in all of them. */
export function viewLink(view, parts = {}) {
  const kept = Object.entries(address()).filter(([name]) => SHARED_FILTERS.includes(name));
  return linkTo({ view, ...Object.fromEntries(kept), ...parts });
}

/** A deleted bead may share its id with a later one, and then needs its uid. */
export const issueLink = (bead) =>
  linkTo({ issue: bead.id, uid: beadWith(bead.id) === bead ? "" : bead.uid });

/** An id, which is a link if the report has that bead. */
export function idLink(id, bead = beadWith(id)) {
  const code = el("code", "", id);
  return bead ? el("a", { class: "id", href: issueLink(bead), title: bead.title }, code) : code;
}

export const actorLink = (actor) =>
  el("a", { class: "actor", href: linkTo({ view: "events", actor }) }, actor);
