// The profile that the page embeds, and the state that its views share.
// The page's scripts are joined into one module, so each sees the others' names.

/**
 * Times are nanoseconds. Absent keys are zero or false.
 * @typedef {object} RawNode
 * @property {number} parent Its index; a parent comes before its children.
 * @property {number} name An index into `names`.
 * @property {number} total
 * @property {number} self
 * @property {number} count
 * @property {number} [mean]
 * @property {number} [elapsed]
 * @property {Calls} [calls]
 * @property {Spread} [spread]
 * @property {boolean} [group]
 * @property {boolean} [wait]
 * @property {boolean} [running]
 * @property {boolean} [sampled]
 *
 * @typedef {object} Calls
 * @property {number[]} quantiles The minimum, p50, p95, p99 and maximum.
 * @property {number[]} [edges] The bounds of the histogram's bins, one more than `bins`.
 * @property {number[]} [bins]
 *
 * @typedef {object} Spread
 * @property {number} count
 * @property {number} mean
 * @property {[worker: number, total: number, count: number][]} shares The largest first.
 *
 * @typedef {object} Data
 * @property {string} title
 * @property {string} subtitle
 * @property {{parts: string[], warning: boolean}[]} findings Every second part is a name.
 * @property {[short: string, whole?: string][]} names
 * @property {[name: string, state: string][]} workers
 * @property {{title: string, header: string[], rows: string[][]}[]} tables
 * @property {RawNode[]} nodes
 *
 * @typedef {RawNode & Links} Path
 * @typedef {object} Links
 * @property {number} id
 * @property {number} depth
 * @property {Path | null} up
 * @property {Path[]} children In order of name.
 * @property {Path} lane The nearest group at or above it, or else the root.
 * @property {number} span Its total, or that of its children in the same lane if that is more.
 */

/** @param {string} id @returns {HTMLElement} */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Makes an element. Strings become text, never markup.
 * @param {string} tag @param {string} className @param {...(Node | string)} content
 * @returns {HTMLElement}
 */
function make(tag, className, ...content) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...content);
  return element;
}

/** @type {Data} */
const data = JSON.parse(byId("data").textContent ?? "");
const paths = /** @type {Path[]} */ (data.nodes);
const root = paths[0];

paths.forEach((path, id) => {
  const up = id > 0 ? paths[path.parent] : null;
  path.id = id;
  path.up = up;
  path.depth = up ? up.depth + 1 : 0;
  path.lane = up && !path.group ? up.lane : path;
  path.children = [];
  path.span = path.self;
  up?.children.push(path);
});
for (let id = paths.length - 1; id > 0; id--) {
  if (!paths[id].group) paths[paths[id].parent].span += paths[id].span;
}

const state = {
  selected: root,
  /** By name, whether it fits the search; null without one. @type {boolean[] | null} */
  fits: null,
};

/** @param {Path} path @returns {string} */
function nameOf(path) {
  return data.names[path.name][0];
}

/** @param {Path} path @returns {string} */
function wholeNameOf(path) {
  return data.names[path.name][1] ?? nameOf(path);
}

/** @param {Path} path @returns {string} The class that gives it its colour. */
function kindOf(path) {
  if (path.wait) return "wait";
  return path.lane === root ? "main" : "parallel";
}

/**
 * The total; the elapsed time of an async wait; the children's time if the timer stored none.
 * @param {Path} path @returns {number}
 */
function shownTime(path) {
  return (path.wait ? Math.max(path.total, path.elapsed ?? 0) : path.total) || path.span;
}

/** @param {Path} path @returns {Path} Its group; the root for a group itself, and outside one. */
function wholeOf(path) {
  return path.lane === path ? root : path.lane;
}

/** @param {Path} path @returns {number} */
function shareOf(path) {
  return wholeOf(path).span > 0 ? path.span / wholeOf(path).span : 0;
}

/** @param {Path} group @returns {string} */
function workersOf(group) {
  return group.spread ? plural(group.spread.count, "worker") : "parallel";
}

/** @param {number} fraction @returns {HTMLElement} A bar that is filled that far. */
function meter(fraction) {
  const fill = make("div", "");
  fill.style.width = `${Math.min(100, fraction * 100)}%`;
  return make("div", "meter", fill);
}

/** @param {number} value @returns {string} Three significant digits. */
function digits(value) {
  return value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

/** @param {number | undefined} nanos @returns {string} As in the table. */
function duration(nanos) {
  if (nanos === undefined) return "";
  if (nanos < 999.5) return nanos === 0 ? "0" : `${Math.round(nanos)} ns`;
  /** @type {[size: number, limit: number, name: string][]} */
  const units = [[1e3, 999.5, "µs"], [1e6, 999.5, "ms"], [1e9, 9999.5, "s"]];
  const [size, , name] = units.find(([size, limit]) => nanos / size < limit) ?? [3.6e12, 0, "h"];
  return `${digits(nanos / size)} ${name}`;
}

/** @param {number} count @returns {string} */
function amount(count) {
  if (count < 1e5) return String(count);
  const power = Math.floor(Math.log10(count / 0.9995) / 3);
  return digits(count / 1000 ** power) + " kMGTPE"[power];
}

/** @param {number} count @param {string} noun @returns {string} */
function plural(count, noun) {
  return `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} fraction @returns {string} */
function percent(fraction) {
  if (fraction < 0.0005) return fraction > 0 ? "<0.1%" : "0%";
  return `${(fraction * 100).toFixed(fraction < 0.9995 ? 1 : 0)}%`;
}
