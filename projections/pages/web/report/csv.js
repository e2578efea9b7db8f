// By the rules of the commands' --csv.
const FORMULA = /^(\s*[=+\-@]|[\t\r])/;
// Excel's limit, past which it breaks the row.
const CELL_CHARACTERS = 32_767;

function cell(value = "") {
  let text = typeof value === "string" ? value : JSON.stringify(value);
  if (FORMULA.test(text)) text = `'${text}`;
  if (text.length > CELL_CHARACTERS) text = `${text.slice(0, CELL_CHARACTERS - 1)}…`;
  return `"${text.replaceAll('"', '""')}"`;
}

export function saveCsv(name, columns, records) {
  const rows = [columns, ...records.map((record) => columns.map((column) => record[column]))];
  const lines = rows.map((row) => `${row.map((value) => cell(value)).join(",")}\r\n`);
  // The mark at the start tells a spreadsheet that this is UTF-8.
  const file = new Blob(["\ufeff", ...lines], { type: "text/csv" });
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
