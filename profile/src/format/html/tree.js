// The call tree. Only the rows in view are elements, so its size does not slow the page.

const ROW_HEIGHT = 26;
/** At first, large paths are open until the tree has about this many rows. */
const FIRST_ROWS = 200;

/** @type {{title: string, key: (path: Path) => number, cell: (path: Path) => Node | string}[]} */
const COLUMNS = [
  { title: "Name", key: () => 0, cell: nameCell },
  { title: "Total", key: (path) => path.total, cell: (path) => totalOf(path) },
  { title: "Self", key: selfOf, cell: (path) => timeOf(path, selfOf(path)) },
  { title: "Share", key: fractionOf, cell: shareCell },
  { title: "Calls", key: (path) => path.count, cell: (path) => amount(path.count) },
  { title: "Mean", key: (path) => path.mean ?? -1, cell: (path) => timeOf(path, path.mean) },
  {
    title: "p95",
    key: (path) => path.calls?.quantiles[2] ?? -1,
    cell: (path) => timeOf(path, path.calls?.quantiles[2]),
  },
];
// Folded stacks have nothing for the columns about calls.
if (!data.hasCalls) COLUMNS.length = COLUMNS.findIndex(({ title }) => title === "Calls");

const tree = {
  column: 1,
  descending: true,
  /** By path. @type {Uint8Array} */
  open: new Uint8Array(paths.length),
  /** By path, whether it is at, above or below a match. @type {Uint8Array | null} */
  kept: null,
  /** What was open before the search. @type {Uint8Array | null} */
  openBefore: null,
  /** The rows, in view or not. @type {Path[]} */
  rows: [],
};

/** @param {Path} path @returns {HTMLElement[]} */
function tagsOf(path) {
  return (path.tags ?? []).map((tag) => make("span", "tag", tag));
}

/** @param {Path} path @returns {Node} */
function nameCell(path) {
  const twist = make("span", "twist");
  twist.style.marginLeft = `min(${path.depth * 14}px, 60%)`;
  const name = make("span", state.fits?.[path.name] ? "name match" : "name", nameOf(path));
  name.title = wholeNameOf(path);
  const cell = new DocumentFragment();
  cell.append(twist, name, ...tagsOf(path));
  return cell;
}

/** @param {Path} path @returns {Node} */
function shareCell(path) {
  return make("div", "share", meter(fractionOf(path)), shareOf(path));
}

/** Lists the rows anew, after a change of order, search or folding. @returns {void} */
function listRows() {
  const { key } = COLUMNS[tree.column];
  const sign = tree.descending ? -1 : 1;
  /** @type {(a: Path, b: Path) => number} */
  const order = tree.column === 0
    ? (a, b) => sign * (nameOf(a) < nameOf(b) ? -1 : Number(nameOf(a) > nameOf(b)))
    : (a, b) => sign * (key(a) - key(b) || a.total - b.total);
  /** @type {(path: Path) => boolean} */
  const isKept = (path) => !tree.kept || tree.kept[path.id] === 1;
  const stack = [root].filter(isKept);
  tree.rows = [];
  for (let path; (path = stack.pop()); ) {
    tree.rows.push(path);
    if (!tree.open[path.id]) continue;
    for (const child of path.children.filter(isKept).sort(order).reverse()) stack.push(child);
  }
  byId("rows").style.height = `${tree.rows.length * ROW_HEIGHT}px`;
  byId("tree").ariaRowCount = String(tree.rows.length + 1);
  const direction = tree.descending ? "descending" : "ascending";
  [...byId("columns").children].forEach((header, column) => {
    header.ariaSort = column === tree.column ? direction : null;
  });
  drawRows();
}

/** @returns {void} */
function drawRows() {
  const { scrollTop, clientHeight } = byId("tree");
  const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - 10);
  const inView = tree.rows.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 20);
  byId("rows").replaceChildren(...inView.map((path, at) => rowOf(path, first + at)));
  const active = inView.includes(state.selected) ? `row-${state.selected.id}` : "";
  byId("tree").setAttribute("aria-activedescendant", active);
}

/** @param {Path} path @param {number} position @returns {HTMLElement} */
function rowOf(path, position) {
  const cells = COLUMNS.map(({ cell }) => make("div", "", cell(path)));
  for (const cell of cells) cell.role = "gridcell";
  const row = make("div", `row ${kindOf(path)}`, ...cells);
  row.id = `row-${path.id}`;
  row.role = "row";
  row.ariaRowIndex = String(position + 2);
  row.ariaLevel = String(path.depth + 1);
  row.ariaSelected = String(path === state.selected);
  if (path.children.length > 0) row.ariaExpanded = String(tree.open[path.id] === 1);
  row.style.top = `${position * ROW_HEIGHT}px`;
  row.onclick = (event) => {
    const onTwist = /** @type {Element} */ (event.target).matches(".twist");
    if (onTwist || event.detail === 2) setOpen(path, !tree.open[path.id]);
    select(path);
  };
  return row;
}

/** @param {Path} path @param {boolean} open @returns {void} */
function setOpen(path, open) {
  tree.open[path.id] = Number(open);
  listRows();
}

/** Opens the way to the selected path, and scrolls to it. @returns {void} */
function revealSelected() {
  if (!tree.rows.includes(state.selected)) {
    for (let path = /** @type {Path | null} */ (state.selected); path; path = path.up) {
      if (tree.kept) tree.kept[path.id] = 1;
      if (path.up) tree.open[path.up.id] = 1;
    }
    listRows();
  }
  const view = byId("tree");
  const top = tree.rows.indexOf(state.selected) * ROW_HEIGHT;
  view.scrollTop = Math.min(top, Math.max(view.scrollTop, top + 2 * ROW_HEIGHT - view.clientHeight));
  drawRows();
}

/** Keeps the paths that fit the search, with those above and below. @returns {number} Matches. */
function filterTree() {
  const { fits } = state;
  let matches = 0;
  if (fits) {
    tree.openBefore ??= tree.open;
    const kept = (tree.kept = new Uint8Array(paths.length));
    tree.open = new Uint8Array(paths.length);
    for (const path of paths) kept[path.id] = Number(fits[path.name] || kept[path.parent]);
    for (const path of paths.filter((path) => fits[path.name])) {
      matches++;
      for (let up = path.up; up && !tree.open[up.id]; up = up.up) tree.open[up.id] = kept[up.id] = 1;
    }
  } else {
    tree.open = tree.openBefore ?? tree.open;
    tree.kept = tree.openBefore = null;
  }
  byId("tree").scrollTop = 0;
  listRows();
  return matches;
}

/** @param {string} key @returns {boolean} Whether the key means something in the tree. */
function treeKey(key) {
  const path = state.selected;
  const at = tree.rows.indexOf(path);
  const page = Math.floor(byId("tree").clientHeight / ROW_HEIGHT) - 1;
  const isOpen = path.children.length > 0 && tree.open[path.id] === 1;
  /** @type {(to: number) => void} */
  const go = (to) => select(tree.rows[Math.max(0, Math.min(tree.rows.length - 1, to))] ?? path);
  /** @type {Record<string, () => void>} */
  const actions = {
    ArrowDown: () => go(at + 1),
    ArrowUp: () => go(at - 1),
    PageDown: () => go(at + page),
    PageUp: () => go(at - page),
    Home: () => go(0),
    End: () => go(Infinity),
    ArrowRight: () => (isOpen ? go(at + 1) : setOpen(path, true)),
    ArrowLeft: () => (isOpen ? setOpen(path, false) : select(path.up ?? path)),
    " ": () => setOpen(path, !isOpen),
    Enter: () => zoom(path),
    Escape: () => zoom(null),
  };
  actions[key]?.();
  return key in actions;
}

/** @returns {void} */
function startTree() {
  byId("tree").style.setProperty("--row", `${ROW_HEIGHT}px`);
  byId("columns").append(...COLUMNS.map(({ title }, column) => {
    const button = make("button", "", title);
    button.onclick = () => {
      tree.descending = column === tree.column ? !tree.descending : column !== 0;
      tree.column = column;
      listRows();
    };
    const header = make("div", "", button);
    header.role = "columnheader";
    return header;
  }));

  const queue = [root];
  for (const path of queue) {
    const fits = queue.length + path.children.length <= FIRST_ROWS;
    if (path !== root && !(fits && (paths.length <= FIRST_ROWS || fractionOf(path) >= 0.01))) continue;
    tree.open[path.id] = 1;
    for (const child of path.children) queue.push(child);
  }

  byId("tree").onscroll = drawRows;
  byId("expand").onclick = () => {
    tree.open.fill(1);
    listRows();
  };
  byId("collapse").onclick = () => {
    tree.open.fill(0, 1);
    listRows();
  };
  listRows();
}
