// Tables as CSV text. A row is an object, whose keys are the titles of the columns.

const BYTE_ORDER_MARK = "\ufeff"; // It tells a spreadsheet that the text is UTF-8.
const FORMULA = /^[' ]*[=+@-]/;

/** Return the text of a CSV file that has these columns. */
function csvText(titles, rows) {
  const lines = [titles.join(",")];
  for (const row of rows) {
    lines.push(titles.map((title) => csvCell(row[title] ?? "")).join(","));
  }
  return `${BYTE_ORDER_MARK}${lines.join("\n")}\n`;
}

function csvCell(value) {
  if (typeof value === "number" || value === "") {
    return value;
  }
  let text = value;
  if (FORMULA.test(text)) {
    text = `'${text}`; // The apostrophe keeps a spreadsheet from running a name as a formula.
  }
  return `"${text.replaceAll('"', '""')}"`;
}

/** Return the rows of a CSV file that a page wrote, and that a spreadsheet may have saved since. */
function csvRows(text) {
  const [header, ...lines] = text.trim().split(/[\r\n]+/);
  const separator = header.match(/[,;\t]/)?.[0] ?? ",";
  const titles = csvCells(header, separator).map((title) => title.toLowerCase());
  const rows = [];
  for (const line of lines) {
    const cells = csvCells(line, separator);
    if (cells.some(Boolean)) {
      rows.push(Object.fromEntries(titles.map((title, column) => [title, cells[column] ?? ""])));
    }
  }
  return rows;
}

function csvCells(line, separator) {
  const quotedOrBare = new RegExp(`(?:"((?:[^"]|"")*)"|([^${separator}]*))${separator}`, "g");
  const cells = [];
  for (const [, quoted, bare] of `${line}${separator}`.matchAll(quotedOrBare)) {
    let text = tidied(bare ?? quoted.replaceAll('""', '"'));
    if (FORMULA.test(text)) {
      text = text.replace(/^'/, "");
    }
    cells.push(text);
  }
  return cells;
}
