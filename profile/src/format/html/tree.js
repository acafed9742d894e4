// The call tree, or the ranking by function. Only the rows in view are elements, so that the size of
// the profile does not slow the page.

const ROW_HEIGHT = 28;
/** At first, large paths are open until the tree has about this many rows. */
const FIRST_ROWS = 200;

const tree = {
  /** The rows are functions, and not paths. */
  isFlat: false,
  column: COLUMNS[1],
  descending: true,
  /** Those that fit. */
  columns: COLUMNS,
  /** The pixels by which each level is indented. */
  indent: 0,
  /** By path. @type {Uint8Array} */
  open: new Uint8Array(paths.length),
  /** By path, whether it is at, above or below a match. @type {Uint8Array | null} */
  kept: null,
  /** What was open before the search. @type {Uint8Array | null} */
  openBefore: null,
  /** The rows, in view or not. @type {Path[]} */
  rows: [],
};

/** Lists the rows anew, after a change of order, search or folding. @returns {void} */
function listRows() {
  const { key } = tree.column;
  const sign = tree.descending ? -1 : 1;
  /** @type {(a: Path, b: Path) => number} */
  const order = tree.column === COLUMNS[0]
    ? (a, b) => sign * (nameOf(a) < nameOf(b) ? -1 : Number(nameOf(a) > nameOf(b)))
    : (a, b) => sign * (key(a) - key(b) || a.total - b.total);
  /** @type {(path: Path) => boolean} */
  const isKept = (path) => !tree.kept || tree.kept[path.id] === 1;
  const stack = tree.isFlat ? [] : [root].filter(isKept);
  tree.rows = tree.isFlat ? allFunctions().filter((row) => !state.found || isFound(row)).sort(order) : [];
  for (let path; (path = stack.pop()); ) {
    tree.rows.push(path);
    if (!tree.open[path.id]) continue;
    for (const child of path.children.filter(isKept).sort(order).reverse()) stack.push(child);
  }
  byId("rows").style.height = `${tree.rows.length * ROW_HEIGHT}px`;
  byId("tree").ariaRowCount = String(tree.rows.length + 1);
  fitColumns();
  drawRows();
}

/** @param {Column} column @param {boolean} descending @returns {void} */
function sortBy(column, descending = column !== COLUMNS[0]) {
  Object.assign(tree, { column, descending });
  listRows();
}

/** @param {boolean} isFlat @returns {void} */
function showFunctions(isFlat) {
  if (isFlat === tree.isFlat) return;
  tree.isFlat = isFlat;
  byId("by-path").ariaPressed = String(!isFlat);
  byId("by-function").ariaPressed = String(isFlat);
  byId("expand").hidden = byId("collapse").hidden = byId("path-shares").hidden = isFlat;
  byId("function-shares").hidden = !isFlat;
  byId("tree").scrollTop = 0;
  sortBy(COLUMNS[isFlat ? 2 : 1]);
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
  const cells = tree.columns.map(({ cell }) => make("div", "", cell(path)));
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
    // A double click on the twist must not undo its own first click.
    const toggles = onTwist ? event.detail < 2 : event.detail === 2;
    if (toggles && path.children.length > 0) setOpen(path, !tree.open[path.id]);
    select(path);
    bringRowIntoWindow();
    remember();
  };
  return row;
}

/** @param {Path} path @param {boolean} open @returns {void} */
function setOpen(path, open) {
  tree.open[path.id] = Number(open);
  listRows();
}

/** Opens the way to the selected path unless a search hides it, and scrolls to it. @returns {void} */
function revealSelected() {
  const path = state.selected;
  if (!tree.isFlat && !tree.rows.includes(path) && (!tree.kept || tree.kept[path.id])) {
    for (const step of stepsTo(path).slice(0, -1)) tree.open[step.id] = 1;
    listRows();
  }
  const view = byId("tree");
  const top = tree.rows.indexOf(path) * ROW_HEIGHT;
  if (top >= 0) view.scrollTop = Math.min(top, Math.max(view.scrollTop, top + 2 * ROW_HEIGHT - view.clientHeight));
  drawRows();
}

/** Scrolls the page too. @returns {void} */
function bringRowIntoWindow() {
  byId(`row-${state.selected.id}`)?.scrollIntoView({ block: "nearest" });
}

/** Keeps the paths that fit the search, with those above and below. @returns {void} */
function filterTree() {
  const { found } = state;
  if (found) {
    tree.openBefore ??= tree.open;
    tree.open = marksAbove(found);
    const kept = (tree.kept = new Uint8Array(paths.length));
    for (const path of paths) kept[path.id] = found[path.id] | kept[path.parent];
    tree.open.forEach((isAbove, id) => (kept[id] |= isAbove));
  } else {
    tree.open = tree.openBefore ?? tree.open;
    tree.kept = tree.openBefore = null;
  }
  byId("tree").scrollTop = 0;
  listRows();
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
    Enter: () => zoom(largestOf(path)),
  };
  actions[key]?.();
  if (key in actions) bringRowIntoWindow();
  return key in actions;
}

/** @returns {void} */
function startTree() {
  byId("tree").style.setProperty("--row", `${ROW_HEIGHT}px`);
  startColumns();

  const queue = [root];
  for (const path of queue) {
    const fits = queue.length + path.children.length <= FIRST_ROWS;
    const isLarge = path.total >= paths[path.whole ?? 0].total / 100;
    if (path !== root && !(fits && (paths.length <= FIRST_ROWS || isLarge))) continue;
    tree.open[path.id] = 1;
    for (const child of path.children) queue.push(child);
  }

  byId("tree").onscroll = drawRows;
  byId("by-function").hidden = !data.functions;
  for (const [id, isFlat] of Object.entries({ "by-path": false, "by-function": true })) {
    byId(id).onclick = () => {
      showFunctions(isFlat);
      const path = largestOf(state.selected);
      select(!isFlat ? path : path === root ? tree.rows[0] ?? path : functionOf(path));
      remember();
    };
  }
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
