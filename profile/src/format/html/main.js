// What ties the views together: selection, search, keys, and the parts that never change.

/** @param {Path} path @returns {void} */
function select(path) {
  state.selected = path;
  revealSelected();
  markSelectedFrame();
  drawDetails();
}

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

/** @returns {void} */
function search() {
  const wanted = searchBox.value.trim().toLowerCase();
  /** @type {(name: string | undefined) => boolean} */
  const fits = (name) => name?.toLowerCase().includes(wanted) ?? false;
  state.fits = wanted ? data.names.map((forms) => forms.some(fits)) : null;
  const matches = filterTree();
  byId("matches").textContent = wanted ? `${plural(matches, "path")} found` : "";
  if (!wanted) revealSelected();
  drawFlame();
}

/** @param {string} key @returns {boolean} Whether the key means something in the search box. */
function searchKey(key) {
  if (key !== "Enter" && key !== "ArrowDown") return false;
  select(tree.rows.find((path) => state.fits?.[path.name]) ?? state.selected);
  byId("tree").focus();
  return true;
}

/** @param {KeyboardEvent} event @returns {void} */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const target = /** @type {HTMLElement} */ (event.target);
  const handler = { tree: treeKey, flame: flameKey, search: searchKey }[target.id];
  if (event.key === "/" && target !== searchBox) {
    searchBox.focus();
    searchBox.select();
    event.preventDefault();
  } else if (handler?.(event.key)) {
    event.preventDefault();
  }
}

/** @returns {void} */
function drawFindings() {
  byId("findings-section").hidden = data.findings.length === 0;
  byId("findings").append(...data.findings.map(({ parts, warning }) => {
    const words = parts.map((part, at) => (at % 2 ? make("code", "", part) : part));
    return warning ? make("li", "warning", make("strong", "", "Warning: "), ...words) : make("li", "", ...words);
  }));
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

document.title = `${data.title} – timertree`;
byId("title").textContent = data.title;
byId("subtitle").textContent = data.subtitle;
byId("marks").textContent = data.legend.join(" ");
drawFindings();
drawTables();
startTree();
drawDetails();
startFlame();
searchBox.oninput = search;
document.onkeydown = onKey;

// A scroll bar that comes or goes changes the width too, and fires no resize event.
let drawnWidth = byId("frames").clientWidth;
new ResizeObserver(() => requestAnimationFrame(() => {
  drawRows();
  if (drawnWidth === byId("frames").clientWidth) return;
  drawnWidth = byId("frames").clientWidth;
  drawFlame();
})).observe(byId("frames"));
