// All that a page shows follows from what stands after the # of its address, so that every view
// has a link and the browser's Back undoes a step.

let redraw;
let typedField = null;

export const address = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const linkTo = (parts) =>
  `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;

function visit(link, field = null) {
  // A word is one step back, and not one for each letter.
  if ((field && field === typedField) || link === (location.hash || "#")) {
    history.replaceState(null, "", link);
  } else {
    history.pushState(null, "", link);
  }
  typedField = field;
  redraw();
}

/** Changes some parts of the address. `field` is the input in which they are being typed. */
export const amend = (parts, field) => visit(linkTo({ ...address(), ...parts }), field);

/** Calls `draw` now and after each change, and `arrive` after a link was followed. */
export function followAddress(draw, arrive) {
  redraw = () => draw(address());
  addEventListener("popstate", () => {
    typedField = null;
    redraw();
  });
  document.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="#"]');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    visit(link.getAttribute("href"));
    arrive?.(link);
  });
  redraw();
}
