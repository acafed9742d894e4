// The profile that the page embeds, and the state that its views share.
// The page's scripts are joined into one module, so each sees the others' names.
// Times, shares and widths arrive worked out. The scripts add up only what depends on a selection.

/**
 * Times are nanoseconds. Absent keys are zero, false or unknown.
 * @typedef {object} RawNode
 * @property {number} parent Its index; a parent comes before its children.
 * @property {number} name An index into `names`.
 * @property {number} total In a comparison, the larger of the two sides' mean totals.
 * @property {number} [self] Absent if it equals the total.
 * @property {number} count
 * @property {number} share An index into `shares`.
 * @property {number} [whole] The index of the node that the share is of.
 * @property {number} [mean]
 * @property {number} [busy] For an async wait, the time inside its polls.
 * @property {Record<string, [text: string, value: number]>} [metrics] By the keys of `metricTitles`.
 * @property {string[]} [tags] What follows the name, such as `running`.
 * @property {Calls} [calls]
 * @property {Workers} [workers]
 * @property {boolean} [parallel]
 * @property {boolean} [wait]
 * @property {boolean} [sampled]
 * @property {boolean} [ofChildren] The timer stored no total, so the total is its children's.
 * @property {Change} [change] In a comparison, where it replaces the other figures.
 *
 * @typedef {object} Change
 * @property {[text: string, value: number][]} cells One for each of `changeColumns`.
 * @property {[title: string, text: string][]} lines
 * @property {"slower" | "faster"} [trend]
 * @property {number} [strength] From 0 to 1.
 * @property {boolean} [fails]
 *
 * @typedef {object} Calls
 * @property {number[]} quantiles The minimum, p50, p95, p99 and maximum.
 * @property {number[]} [edges] The bounds of the histogram's bins, one more than `bins`.
 * @property {number[]} [bins]
 *
 * @typedef {object} Workers
 * @property {number} count
 * @property {number} mean
 * @property {[worker: number, total: number, count: number, mean?: number][]} shares The largest first.
 *
 * @typedef {object} Layout
 * @property {string} key
 * @property {string} title
 * @property {number[]} tops The nodes that start a tower.
 * @property {number[]} widths By node.
 * @property {Record<number, string>} notes By node, what follows its name.
 * @property {Record<number, [total: number, share: string]>} [divided] By node, a mean worker's figures.
 * @property {string} [metric] The key of the metric that the widths stand for, if that is not time.
 * @property {boolean} [disabled] The profile cannot be drawn so, and the title says why.
 *
 * @typedef {(string | [name: string, node?: number])[]} Sentence Our words, and the user's names.
 *
 * @typedef {object} Block A part of the summary: a sentence, a list or a table.
 * @property {Sentence} [text]
 * @property {boolean} [warning]
 * @property {string} [title]
 * @property {Sentence[]} [items]
 * @property {[label: Sentence, cells: string[]][]} [rows] The first is the header.
 *
 * @typedef {object} Predictions
 * @property {[node: number, share: string][]} critical Each path's self time on the critical path.
 * @property {[node: number, saving: string, fraction: number][]} halvings By a function's largest path.
 * @property {Sentence} basis What they rest on, or why there are none.
 *
 * @typedef {(number | null)[]} Curve A value for each window of time.
 * @typedef {object} History
 * @property {number[]} edges The bounds of the windows, from the start of the run.
 * @property {string[]} ticks Words for evenly spaced moments, from the start to the end.
 * @property {Record<number, {mean: Curve, busy: Curve, memory?: Curve}>} paths
 * @property {[name: string, curve: Curve][]} gauges
 * @property {[name: string, curve: Curve][]} counters For each second.
 * @property {[node: number, start: number, length: number][]} hiccups
 *
 * @typedef {object} Data
 * @property {string} title
 * @property {string} subtitle
 * @property {Block[]} summary The findings, or the report of a comparison.
 * @property {[short: string, whole?: string][]} names
 * @property {[text: string, fraction: number][]} shares
 * @property {[name: string, state: string][]} workers
 * @property {{title: string, header: string[], rows: string[][]}[]} tables
 * @property {RawNode[]} nodes
 * @property {Layout[]} layouts
 * @property {string[]} legend
 * @property {Record<string, string>} [metricTitles]
 * @property {[node: number, share: number, sums?: RawNode][]} [functions] Each by one of its paths.
 * @property {Predictions} [predictions]
 * @property {History} [history]
 * @property {string[]} [changeColumns] Only a comparison has them.
 * @property {boolean} hasCalls Folded stacks have none.
 * @property {number} stepsOfWeight Above 0 if the times are weights of no known unit, times this.
 *
 * @typedef {RawNode & Links} Path
 * @typedef {object} Links
 * @property {number} id
 * @property {number} depth
 * @property {Path | null} up
 * @property {Path[]} children In order of name.
 * @property {Path[]} [summed] For a row of the ranking by function, its paths, the largest first.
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
  /** A path, or a function. */
  selected: root,
  /** By path, whether it fits the search; null without one. @type {Uint8Array | null} */
  found: null,
};

/** @param {Path} path @returns {Path} The path itself, or the largest path of a function. */
function largestOf(path) {
  return path.summed?.[0] ?? path;
}

/** @param {Path} path @returns {Path[]} From the root down to the path. */
function stepsTo(path) {
  const steps = [];
  for (let step = /** @type {Path | null} */ (path); step; step = step.up) steps.push(step);
  return steps.reverse();
}

/** @param {Path} path @param {string} text @returns {HTMLElement} A name that leads to its path. */
function linkTo(path, text = nameOf(path)) {
  const link = make("a", "", make("code", "", text));
  link.setAttribute("href", addressOf({ ...currentView(), selected: path }));
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    goTo(path);
  };
  return link;
}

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
  if (path.change) return `${path.change.trend ?? "same"}${path.change.fails ? " fails" : ""}`;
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
