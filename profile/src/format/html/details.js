// The selected path or function: its numbers, each worker's part, and the histogram of its calls.

/** The most steps of the path that are spelled out. */
const PATH_STEPS = 8;

/** @returns {void} */
function drawDetails() {
  const path = state.selected;
  byId("details").className = kindOf(path);
  byId("selected").replaceChildren(
    make("h2", "", wholeNameOf(path)),
    make("p", "note", whereIs(path)),
    make("p", "tags", ...tagsOf(path)),
    path.change ? definitions(path.change.lines, "lines") : numbersOf(path),
    ...gainsOf(path),
    ...cpuBar(path),
    ...(path.summed ? neighboursOf(path) : []),
    ...(path.workers ? workerBars(path, path.workers) : []),
    ...(path.calls ? histogram(path, path.calls) : []),
  );
}

/** @param {Path} path @returns {string} */
function whereIs(path) {
  if (path.summed) return `summed over ${plural(path.summed.length, "path")}`;
  if (path === root) return "The whole run. Select a path to see its figures.";
  const steps = [];
  for (let up = path.up; up && steps.length <= PATH_STEPS; up = up.up) {
    steps.unshift(steps.length < PATH_STEPS ? nameOf(up) : "…");
  }
  return `in ${steps.join(" > ")}${path.sampled ? "; sampled, so its times are estimates" : ""}`;
}

/** @param {Path} path @returns {HTMLElement} */
function numbersOf(path) {
  const [min, p50, p95, p99, max] = path.calls?.quantiles ?? [];
  const numbers = [
    ["Total", totalOf(path)],
    ["Self", timeOf(path, selfOf(path))],
    ["Share", shareOf(path)],
    ["Calls", data.hasCalls ? amount(path.count) : ""],
    ["Mean", data.hasCalls ? timeOf(path, path.mean) : ""],
    ["Min", timeOf(path, min)],
    ["Median", timeOf(path, p50)],
    ["p95", timeOf(path, p95)],
    ["p99", timeOf(path, p99)],
    ["Max", timeOf(path, max)],
    ...Object.entries(path.metrics ?? {}).map(([key, [text]]) => [data.metricTitles?.[key] ?? key, text]),
  ];
  return definitions(numbers.filter(([, value]) => value), "");
}

/** @param {string[][]} pairs @param {string} className @returns {HTMLElement} */
function definitions(pairs, className) {
  return make("dl", className, ...pairs.flatMap(([key, value]) => [make("dt", "", key), make("dd", "", value)]));
}

/** @param {Path} path @returns {HTMLElement[]} */
function gainsOf(path) {
  const halving = data.predictions?.halvings.find(([id]) => paths[id].name === path.name);
  const sentences = [
    criticalShares.has(path) && `Its self time is ${criticalShares.get(path)} of the critical path.`,
    halving && `Halving this function would save ${halving[1]} of the job.`,
  ].filter(Boolean);
  return sentences.length > 0 ? [make("p", "gain", sentences.join(" "))] : [];
}

/** @param {Path} path @returns {HTMLElement[]} Its wall time, split by what the thread was doing. */
function cpuBar(path) {
  if (!path.metrics?.cpu) return [];
  const [[text, cpu], ready] = [path.metrics.cpu, path.metrics.ready?.[1] ?? 0];
  const wall = Math.max(path.busy ?? path.total, cpu + ready, 1);
  const parts = Object.entries({ "on the CPU": cpu, "waiting for a core": ready, blocked: wall - cpu - ready });
  const [bar, legend] = [make("div", "stack"), make("p", "legend")];
  parts.forEach(([title, time], at) => {
    const kind = ["computing", "ready", "wait"][at];
    bar.appendChild(make("div", kind)).style.width = percent(time / wall);
    const share = `${text.startsWith("~") ? "~" : ""}${percent(time / wall)}`;
    if (time >= wall / 1000) legend.append(make("span", "", make("i", kind), `${share} ${title}`));
  });
  return [make("h3", "", "CPU against wall time"), bar, legend];
}

/** @param {Path} path @param {Workers} workers @returns {HTMLElement[]} */
function workerBars(path, { count, mean, shares }) {
  // A slow worker of a pool makes fewer calls, so its total can be the smallest.
  const byCall = shares.some((share) => share[3] !== undefined);
  /** @type {(share: Workers["shares"][0]) => number} */
  const size = (share) => (byCall ? share[3] ?? 0 : share[1]);
  const sorted = [...shares].sort((a, b) => size(b) - size(a));
  const header = byCall ? ["", "", "a call", "calls", "total"] : [];
  const bars = make("div", byCall ? "by-call" : "", ...header.map((title) => make("span", "note", title)));
  for (const share of sorted) {
    const [[name, status], [, total, calls, each]] = [data.workers[share[0]], share];
    const label = make("span", `name ${status}`, status ? `${name} (${status})` : name);
    const bar = meter(size(share) / (size(sorted[0]) || 1));
    label.title = bar.title = `${name}: ${timeOf(path, total)}${data.hasCalls ? ` in ${plural(calls, "call")}` : ""}`;
    const cells = [...(byCall ? [timeOf(path, each), amount(calls)] : []), timeOf(path, total)];
    bars.append(label, bar, ...cells.map((cell) => make("span", "", cell)));
  }
  bars.id = "workers";
  const shown = shares.length < count ? `; the ${shares.length} with the most time are kept` : "";
  const note = `${plural(count, "worker")}, with a mean total of ${timeOf(path, mean)}${shown}`;
  return [make("h3", "", byCall ? "Time for each call, by worker" : "Total by worker"), make("p", "note", note), bars];
}

/** @param {Path} path @param {Calls} calls @returns {HTMLElement[]} */
function histogram(path, { bins, edges }) {
  if (!bins || !edges) return [];
  const tallest = Math.max(...bins);
  const chart = make("div", "", ...bins.map((calls, at) => {
    const bar = make("div", "");
    // One slow call among a million must still show.
    bar.style.height = calls > 0 ? `max(2px, ${(100 * calls) / tallest}%)` : "0";
    const count = plural(calls, path.sampled ? "timed call" : "call");
    bar.title = `${duration(edges[at])} to ${duration(edges[at + 1])}: ${count}`;
    return bar;
  }));
  const marks = [0, bins.length / 2, bins.length].map((at) => {
    return duration(Math.sqrt(edges[Math.floor(at)] * edges[Math.ceil(at)]));
  });
  chart.id = "histogram";
  chart.role = "img";
  chart.ariaLabel = `Histogram of calls from ${marks[0]} to ${marks[2]}`;
  const axis = make("div", "axis note", ...marks.map((mark) => make("span", "", mark)));
  return [make("h3", "", "Calls by duration, on a logarithmic axis"), chart, axis];
}
