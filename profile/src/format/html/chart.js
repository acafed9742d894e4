// The run over time: the selected scope, its process's memory, gauges and counters, on one axis.

const MOST_VALUE_CURVES = 64;

/** @typedef {{element: HTMLElement, read: (window: number | null) => void}} Plot */

/** @type {{ofPath: Plot[], ofValues: Plot[]}} */
const plots = { ofPath: [], ofValues: [] };

/** @param {string} tag @param {Record<string, string>} attributes @returns {Element} */
function svgElement(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/**
 * A curve's scale starts at 0, unless it has values below that. Pointing at a window reads it out.
 * @param {History} history @param {string} title @param {Curve} curve @param {(value: number) => string} words
 * @param {string} ifEmpty @returns {Plot}
 */
function plot(history, title, curve, words, ifEmpty = "no values") {
  const { edges } = history;
  const known = curve.filter((value) => value !== null);
  const [least, most] = [Math.min(...known), Math.max(...known)];
  const [bottom, top] = [Math.min(0, least), Math.max(0, most)];
  /** @type {(time: number) => number} */
  const x = (time) => (100 * time) / edges[edges.length - 1];
  /** @type {(value: number) => number} */
  const y = (value) => (100 * (top - value)) / (top - bottom || 1);
  let [line, area] = ["", ""];
  curve.forEach((value, at) => {
    if (value === null) return;
    const [left, right] = [x(edges[at]), x(edges[at + 1])];
    line += `${typeof curve[at - 1] === "number" ? "L" : "M"}${left} ${y(value)}H${right}`;
    area += `M${left} ${y(0)}V${y(value)}H${right}V${y(0)}Z`;
  });
  const picture = svgElement("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img" });
  picture.append(svgElement("path", { class: "area", d: area }), svgElement("path", { d: line }));

  const marks = history.hiccups.map(([node, start, length]) => {
    const mark = make("div", "hiccup");
    Object.assign(mark.style, { left: `${x(start)}%`, width: `${x(length)}%` });
    mark.title = `${nameOf(paths[node])} took ${duration(length)}, ${duration(start)} into the run`;
    mark.onclick = () => goTo(paths[node]);
    return mark;
  });
  const range = known.length === 0 ? ifEmpty : [...new Set([least, most].map(words))].join(" to ");
  picture.ariaLabel = `${title}: ${range}`;
  const [reading, field] = [make("p", "note", range), make("div", "plot", picture, ...marks)];
  field.onpointerleave = () => readOut(null);
  field.onpointermove = (event) => {
    const { left, width } = field.getBoundingClientRect();
    readOut(Math.max(0, edges.findIndex((edge) => x(edge) >= (100 * (event.clientX - left)) / width) - 1));
  };
  const label = make("div", "", Object.assign(make("p", "", title), { title }), reading);
  /** @type {Plot["read"]} */
  const read = (at) => {
    const value = at === null ? null : curve[at] ?? null;
    reading.textContent = at === null ? range : `${value === null ? "none" : words(value)} at ${duration(edges[at])}`;
  };
  return { element: make("div", "curve", label, field), read };
}

/** @param {number | null} window @returns {void} */
function readOut(window) {
  for (const { read } of [...plots.ofPath, ...plots.ofValues]) read(window);
}

/** The rows are the same for any path, so that a selection does not move the page. @returns {void} */
function drawChart() {
  const { history } = data;
  if (!history) return;
  const isWholeRun = state.selected === root;
  const path = isWholeRun ? paths[data.predictions?.halvings[0]?.[0] ?? 0] : largestOf(state.selected);
  const own = history.paths[path.id];
  const missing = "only larger paths keep a history";
  byId("history-title").replaceChildren(make("code", "", nameOf(path)), " over the run");
  byId("path-curves").className = kindOf(path);
  plots.ofPath = [
    plot(history, "Time for each call", own?.mean ?? [], (time) => timeOf(path, time), own ? "no call ended" : missing),
    plot(history, path.parallel ? "Share of the time, summed" : "Share of the time", own?.busy ?? [], percent, missing),
  ];
  const process = stepsTo(path).findLast((step) => history.paths[step.id]?.memory);
  if (process) {
    const title = process === root ? "Memory" : `Memory of each ${nameOf(process)}`;
    plots.ofPath.push(plot(history, title, history.paths[process.id].memory ?? [], bytes));
  }
  byId("path-curves").replaceChildren(...plots.ofPath.map(({ element }) => element));
}

/** @returns {void} */
function startChart() {
  const { history } = data;
  if (!history) return;
  const values = [...history.gauges, ...history.counters.map(([name, curve]) => [`${name}, a second`, curve])];
  const shown = /** @type {[string, Curve][]} */ (values.slice(0, MOST_VALUE_CURVES));
  plots.ofValues = shown.map(([name, curve]) => plot(history, name, curve, decimal));
  byId("value-curves").append(...plots.ofValues.map(({ element }) => element));
  if (values.length > shown.length) {
    byId("value-curves").append(make("p", "note", `Not drawn: ${plural(values.length - shown.length, "more value")}.`));
  }
  byId("time-axis").append(make("div", "axis", ...history.ticks.map((tick) => make("span", "", tick))));
  byId("hiccup-key").hidden = history.hiccups.length === 0;
  byId("history").hidden = false;
}
