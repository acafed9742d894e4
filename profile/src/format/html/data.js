// The profile that the page embeds, and the state that its views share.
// The page's scripts are joined into one module, so each sees the others' names.
// Every time, share and width arrives worked out. The scripts only put them into words and pixels.

/**
 * Times are nanoseconds. Absent keys are zero, false or unknown.
 * @typedef {object} RawNode
 * @property {number} parent Its index; a parent comes before its children.
 * @property {number} name An index into `names`.
 * @property {number} total
 * @property {number} [self] Absent if it equals the total.
 * @property {number} count
 * @property {number} share An index into `shares`.
 * @property {number} [whole] The index of the node that the share is of.
 * @property {number} [mean]
 * @property {[title: string, value: string][]} [metrics]
 * @property {string[]} [tags] What follows the name, such as `running`.
 * @property {Calls} [calls]
 * @property {Workers} [workers]
 * @property {boolean} [parallel]
 * @property {boolean} [wait]
 * @property {boolean} [sampled]
 * @property {boolean} [ofChildren] The timer stored no total, so the total is its children's.
 *
 * @typedef {object} Calls
 * @property {number[]} quantiles The minimum, p50, p95, p99 and maximum.
 * @property {number[]} [edges] The bounds of the histogram's bins, one more than `bins`.
 * @property {number[]} [bins]
 *
 * @typedef {object} Workers
 * @property {number} count
 * @property {number} mean
 * @property {[worker: number, total: number, count: number][]} shares The largest first.
 *
 * @typedef {object} Layout
 * @property {string} key
 * @property {string} title
 * @property {number[]} tops The nodes that start a tower.
 * @property {number[]} widths By node.
 * @property {Record<number, string>} notes By node, what follows its name.
 * @property {Record<number, [total: number, share: string]>} divided By node, a mean worker's figures.
 *
 * @typedef {object} Data
 * @property {string} title
 * @property {string} subtitle
 * @property {{parts: string[], warning: boolean}[]} findings Every second part is a name.
 * @property {[short: string, whole?: string][]} names
 * @property {[text: string, fraction: number][]} shares
 * @property {[name: string, state: string][]} workers
 * @property {{title: string, header: string[], rows: string[][]}[]} tables
 * @property {RawNode[]} nodes
 * @property {Layout[]} layouts
 * @property {string[]} legend
 * @property {boolean} hasCalls Folded stacks have none.
 * @property {number} stepsOfWeight Above 0 if the times are weights of no known unit, times this.
 *
 * @typedef {RawNode & Links} Path
 * @typedef {object} Links
 * @property {number} id
 * @property {number} depth
 * @property {Path | null} up
 * @property {Path[]} children In order of name.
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
  path.children = [];
  up?.children.push(path);
});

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

/** @param {Path} path @returns {number} */
function selfOf(path) {
  return path.self ?? path.total;
}

/** @param {Path} path @returns {string} Such as `12.5%`. */
function shareOf(path) {
  return data.shares[path.share][0];
}

/** @param {Path} path @returns {number} Its share, as rounded as the text. */
function fractionOf(path) {
  return data.shares[path.share][1];
}

/** @param {Path} path @returns {string} The class that gives it its colour. */
function kindOf(path) {
  if (path.wait) return "wait";
  return path.parallel ? "parallel" : "main";
}

/** @param {Path} path @param {number | undefined} nanos @returns {string} Marked if an estimate. */
function timeOf(path, nanos) {
  return (path.sampled && nanos !== undefined ? "~" : "") + duration(nanos);
}

/** @param {Path} path @param {number} nanos @returns {string} In brackets if it is the children's. */
function totalOf(path, nanos = path.total) {
  return path.ofChildren ? `(${timeOf(path, nanos)})` : timeOf(path, nanos);
}

/** @param {number} fraction @returns {HTMLElement} A bar that is filled that far. */
function meter(fraction) {
  const fill = make("div", "");
  fill.style.width = `${Math.min(100, fraction * 100)}%`;
  return make("div", "meter", fill);
}

/** @param {number} value @param {number} unit @returns {string} Three significant digits. */
function inUnit(value, unit) {
  /** @type {(decimals: number) => number} */
  const rounded = (decimals) => Math.round((value * 10 ** decimals) / unit);
  const decimals = [2, 1].find((decimals) => rounded(decimals) < 1000) ?? 0;
  return (rounded(decimals) / 10 ** decimals).toFixed(decimals);
}

/** @param {number | undefined} nanos @returns {string} As in the table. */
function duration(nanos) {
  if (nanos === undefined) return "";
  if (data.stepsOfWeight > 0) return weight(nanos / data.stepsOfWeight);
  if (nanos < 999.5) return nanos === 0 ? "0" : `${Math.round(nanos)} ns`;
  /** @type {[size: number, limit: number, name: string][]} */
  const units = [[1e3, 999.5, "µs"], [1e6, 999.5, "ms"], [1e9, 9999.5, "s"]];
  const [size, , name] = units.find(([size, limit]) => nanos / size < limit) ?? [3.6e12, 0, "h"];
  return `${inUnit(nanos, size)} ${name}`;
}

/** @param {number} value @returns {string} A weight of folded stacks, as in the table. */
function weight(value) {
  return value < 1000 ? String(Number(value.toPrecision(4))) : amount(Math.round(value));
}

/** @param {number} count @returns {string} */
function amount(count) {
  if (count < 1e5) return String(count);
  const power = Math.floor(Math.log10(count / 0.9995) / 3);
  return inUnit(count, 1000 ** power) + " kMGTPE"[power];
}

/** @param {number} count @param {string} noun @returns {string} */
function plural(count, noun) {
  return `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;
}
