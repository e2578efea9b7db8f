// By the rules of the commands' --csv.
const FORMULA = /^[=+\-@\t\r]/;

function cell(value = "") {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const inert = FORMULA.test(text) ? `'${text}` : text;
  return /[",\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

export function saveCsv(name, columns, records) {
  const rows = [columns, ...records.map((record) => columns.map((column) => record[column]))];
  const lines = rows.map((row) => `${row.map(cell).join(",")}\r\n`);
  // The mark at the start tells a spreadsheet that this is UTF-8.
  const file = new Blob(["\ufeff", ...lines], { type: "text/csv" });
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
