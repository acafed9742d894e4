// The parts that never change: the findings or the report, the predictions, and the tables of values.

/** @param {Sentence} sentence @returns {(HTMLElement | string)[]} */
function wordsOf(sentence) {
  return sentence.flatMap((part) => {
    // Our own words quote code in backticks.
    if (typeof part === "string") return part.split("`").map((text, at) => (at % 2 ? make("code", "", text) : text));
    return part[1] === undefined ? make("code", "", part[0]) : linkTo(paths[part[1]], part[0]);
  });
}

/** @param {Block} block @returns {HTMLElement[]} */
function blockOf({ text, warning, title, items, rows }) {
  const heading = make("h3", "", title ?? "");
  if (items) return [heading, make("ul", "", ...items.map((item) => make("li", "", ...wordsOf(item))))];
  if (rows) {
    const lines = rows.map(([label, cells], at) => {
      const tag = at === 0 ? "th" : "td";
      return make("tr", "", make(tag, "", ...wordsOf(label)), ...cells.map((cell) => make(tag, "", cell)));
    });
    return [heading, make("div", "", make("table", "", ...lines))];
  }
  const words = wordsOf(text ?? []);
  return [warning ? make("p", "warning", make("strong", "", "Warning: "), ...words) : make("p", "", ...words)];
}

/** @returns {void} */
function drawSummary() {
  byId("findings-section").hidden = data.summary.length === 0;
  if (data.changeColumns) byId("findings-title").textContent = "What changed";
  byId("findings").append(...data.summary.flatMap(blockOf));
  if (!data.predictions) return;
  for (const [node, saving, fraction] of data.predictions.halvings) {
    byId("halvings").append(linkTo(paths[node]), meter(2 * fraction), make("span", "", saving));
  }
  byId("basis").append(...wordsOf(data.predictions.basis));
  byId("gains").hidden = false;
}

/** @returns {void} */
function drawTables() {
  /** @type {(tag: string, cells: string[]) => HTMLElement} */
  const row = (tag, cells) => make("tr", "", ...cells.map((cell) => make(tag, "", cell)));
  for (const { title, header, rows } of data.tables) {
    const table = make("table", title === "Metadata" ? "text" : "", row("th", header));
    for (const cells of rows) table.append(row("td", cells));
    byId("values").append(make("section", "", make("h2", "", title), make("div", "", table)));
  }
}
