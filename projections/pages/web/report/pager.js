import { address, linkTo } from "../shared/address.js";
import { el } from "../shared/dom.js";
import { isOnPaper } from "../shared/printing.js";
import { number } from "../shared/words.js";

/** One page of rows, so that thousands cost nothing, with links to the pages beside it. */
export function paged(items, row, size = 100) {
  if (isOnPaper() || items.length <= size) return el("div", "rows", items.map(row));
  const last = Math.ceil(items.length / size);
  const page = Math.min(Math.max(Number.parseInt(address().page, 10) || 1, 1), last);
  const shown = items.slice((page - 1) * size, page * size);
  const turn = (name, to) =>
    to >= 1 && to <= last && to !== page
      ? el("a", { href: linkTo({ ...address(), page: to }) }, name)
      : el("span", "off", name);
  const first = (page - 1) * size + 1;
  const span = `${number(first)} to ${number(first + shown.length - 1)} of ${number(items.length)}`;
  const before = [turn("First", 1), turn("Previous", page - 1)];
  const after = [turn("Next", page + 1), turn("Last", last)];
  return [
    el("div", "rows", shown.map(row)),
    el("nav", "pager", before, el("span", "", span), after),
  ];
}
