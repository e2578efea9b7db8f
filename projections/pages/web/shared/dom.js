// Elements are made only here, and text is only ever added as a text node.

// Controls, and the marks that turn the direction of the text after them.
const UNSEEN = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

function pictured(character) {
  const code = character.charCodeAt(0);
  if (code < 0x20) return String.fromCharCode(0x2400 + code);
  return `\\u${code.toString(16).padStart(4, "0")}`;
}

export const visible = (text) => text.replaceAll("\r\n", "\n").replace(UNSEEN, pictured);

export const byId = (id) => document.getElementById(id);

/** Replaces the children. Nested arrays are flattened, and what is false or empty is left out. */
export function fill(parent, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Number.POSITIVE_INFINITY)) {
    if (child) fragment.append(typeof child === "string" ? visible(child) : child);
  }
  parent.replaceChildren(fragment);
  return parent;
}

function described(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  return node;
}

/** `attributes` may be just a class. One whose value is a function names an event to listen for. */
export function el(tag, attributes, ...children) {
  const named = typeof attributes === "string" ? { class: attributes || undefined } : attributes;
  return fill(described(document.createElement(tag), named), children);
}

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(described(node, attributes), children);
}

export const badge = (text, tone = "grey") => el("span", `badge ${tone}`, text);

/** The items that are not empty, with a separator between them. */
export const joined = (items, separator = " · ") =>
  items.filter(Boolean).flatMap((item, index) => (index ? [separator, item] : [item]));
