export const number = (n) => n.toLocaleString("en-US");

export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export const spaced = (name) => name.replaceAll("_", " ");

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** An RFC 3339 time in UTC, to the second or to `length` characters. */
export const when = (time, length = 19) => time.slice(0, length).replace("T", " ");
