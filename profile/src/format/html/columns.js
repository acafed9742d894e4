// The columns of the tree. Those that do not fit are left out, so that names keep their room.

/** The pixels that names should have, and those of them that indentation may not take. */
const NAME_PIXELS = 290;
const UNINDENTED_PIXELS = 190;
const INDENT_PIXELS = 14;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {number} pixels
 * @property {number} rank The lowest are the last to be left out.
 * @property {(path: Path) => number} key
 * @property {(path: Path) => Node | string} cell
 */

/** @param {string} title @param {number} rank @param {(path: Path) => number | undefined} time @returns {Column} */
function timeColumn(title, rank, time) {
  return { title, pixels: 72, rank, key: (path) => time(path) ?? -1, cell: (path) => timeOf(path, time(path)) };
}

/** @param {string} title @param {number} rank @param {(path: Path) => [string, number] | undefined} get @returns {Column} */
function wordedColumn(title, rank, get) {
  const pixels = Math.max(76, 9 * title.length + 22);
  return { title, pixels, rank, key: (path) => get(path)?.[1] ?? -1, cell: (path) => get(path)?.[0] ?? "" };
}

/** @returns {Column[]} */
function profileColumns() {
  /** @type {(key: string, rank: number) => Column[]} */
  const metric = (key, rank) => paths.some((path) => path.metrics?.[key])
    ? [wordedColumn(data.metricTitles?.[key] ?? key, rank, (path) => path.metrics?.[key])]
    : [];
  /** @type {Column[]} */
  const ofCalls = [
    { title: "Calls", pixels: 62, rank: 4, key: (path) => path.count, cell: (path) => amount(path.count) },
    timeColumn("Mean", 6, (path) => path.mean),
    timeColumn("p95", 8, (path) => path.calls?.quantiles[2]),
  ];
  return [
    { ...timeColumn("Total", 1, (path) => path.total), pixels: 80, cell: (path) => totalOf(path) },
    timeColumn("Self", 3, selfOf),
    { title: "Share", pixels: 100, rank: 2, key: fractionOf, cell: shareCell },
    ...(data.hasCalls ? ofCalls : []),
    ...metric("cpu", 5),
    ...metric("allocations", 7),
  ];
}

/** @type {Column[]} */
const COLUMNS = [
  { title: "Name", pixels: 0, rank: 0, key: () => 0, cell: nameCell },
  ...(data.changeColumns?.map((title, at) => wordedColumn(title, at + 1, (path) => path.change?.cells[at])) ??
    profileColumns()),
];

/** @param {Path} path @returns {HTMLElement[]} */
function tagsOf(path) {
  return (path.tags ?? []).map((tag) => Object.assign(make("span", "tag", tag), { title: tag }));
}

/** @param {Path} path @returns {Node} */
function nameCell(path) {
  const twist = make("span", "twist");
  twist.style.marginLeft = `${path.depth * tree.indent}px`;
  const name = make("span", isFound(path) ? "name match" : "name", nameOf(path));
  name.title = wholeNameOf(path);
  const cell = new DocumentFragment();
  cell.append(twist, name, ...tagsOf(path));
  return cell;
}

/** @param {Path} path @returns {Node} */
function shareCell(path) {
  return make("div", "share", meter(fractionOf(path)), shareOf(path));
}

/** Chooses the columns and the indentation for the tree's width and depth. @returns {void} */
function fitColumns() {
  let room = byId("tree").clientWidth - tree.column.pixels;
  const kept = new Set([COLUMNS[0], tree.column]);
  for (const column of [...COLUMNS].sort((a, b) => a.rank - b.rank).filter((column) => !kept.has(column))) {
    if (room - column.pixels < NAME_PIXELS && kept.size > 1) break;
    room -= column.pixels;
    kept.add(column);
  }
  tree.columns = COLUMNS.filter((column) => kept.has(column));
  const deepest = tree.rows.reduce((depth, path) => Math.max(depth, path.depth), 1);
  tree.indent = Math.min(INDENT_PIXELS, Math.max(room / 5, room - UNINDENTED_PIXELS) / deepest);

  const sizes = tree.columns.slice(1).map(({ pixels }) => `${pixels}px`);
  byId("tree").style.setProperty("--columns", `minmax(0, 1fr) ${sizes.join(" ")}`);
  COLUMNS.forEach((column, at) => {
    const header = /** @type {HTMLElement} */ (byId("columns").children[at]);
    header.hidden = !kept.has(column);
    header.ariaSort = column !== tree.column ? null : tree.descending ? "descending" : "ascending";
  });
  const menu = /** @type {HTMLSelectElement} */ (byId("sort"));
  menu.hidden = kept.size === COLUMNS.length;
  menu.selectedIndex = COLUMNS.indexOf(tree.column);
}

/** @returns {void} */
function startColumns() {
  const menu = /** @type {HTMLSelectElement} */ (byId("sort"));
  menu.onchange = () => sortBy(COLUMNS[menu.selectedIndex]);
  for (const column of COLUMNS) {
    const button = make("button", "", column.title);
    button.onclick = () => sortBy(column, column === tree.column ? !tree.descending : undefined);
    byId("columns").append(Object.assign(make("div", "", button), { role: "columnheader" }));
    menu.append(new Option(`By ${column.title.replace(/^[A-Z][a-z]/, (start) => start.toLowerCase())}`));
  }
}
