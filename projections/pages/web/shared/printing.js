let isPrinting = false;

/** On paper there is no "next page", so nothing may be held back. */
export const isOnPaper = () => isPrinting;

export function redrawForPaper(redraw) {
  for (const name of ["beforeprint", "afterprint"]) {
    addEventListener(name, () => {
      isPrinting = name === "beforeprint";
      redraw();
    });
  }
}
