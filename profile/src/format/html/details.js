// The selected path: its numbers, each worker's part, and the histogram of its calls.

/** The most steps of the path that are spelled out. */
const PATH_STEPS = 8;

/** @returns {void} */
function drawDetails() {
  const path = state.selected;
  const details = byId("details");
  details.className = kindOf(path);
  details.replaceChildren(
    make("h2", "", wholeNameOf(path)),
    make("p", "note", whereIs(path)),
    make("p", "tags", ...tagsOf(path)),
    numbersOf(path),
    ...(path.workers ? workerBars(path.workers) : []),
    ...(path.calls ? histogram(path.calls) : []),
  );
}

/** @param {Path} path @returns {string} */
function whereIs(path) {
  if (path === root) return "The whole run. Select a path to see its workers and its calls.";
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
    ...(path.metrics ?? []).map(([title, value]) => [title[0].toUpperCase() + title.slice(1), value]),
  ];
  const known = numbers.filter(([, value]) => value);
  return make("dl", "", ...known.flatMap(([key, value]) => [make("dt", "", key), make("dd", "", value)]));
}

/** @param {Workers} workers @returns {HTMLElement[]} */
function workerBars({ count, mean, shares }) {
  const bars = make("div", "", ...shares.flatMap(([worker, total, calls]) => {
    const [name, status] = data.workers[worker];
    const label = make("span", `name ${status}`, status ? `${name} (${status})` : name);
    const bar = meter(total / (shares[0][1] || 1));
    label.title = bar.title = `${name}: ${duration(total)}${data.hasCalls ? ` in ${plural(calls, "call")}` : ""}`;
    return [label, bar, make("span", "", duration(total))];
  }));
  bars.id = "workers";
  const shown = shares.length < count ? `; the ${shares.length} slowest are kept` : "";
  const note = `${plural(count, "worker")}, with a mean of ${duration(mean)}${shown}`;
  return [make("h3", "", "Total by worker"), make("p", "note", note), bars];
}

/** @param {Calls} calls @returns {HTMLElement[]} */
function histogram({ bins, edges }) {
  if (!bins || !edges) return [];
  const tallest = Math.max(...bins);
  const chart = make("div", "", ...bins.map((calls, at) => {
    const bar = make("div", "");
    // One slow call among a million must still show.
    bar.style.height = calls > 0 ? `max(2px, ${(100 * calls) / tallest}%)` : "0";
    bar.title = `${duration(edges[at])} to ${duration(edges[at + 1])}: ${plural(calls, "call")}`;
    return bar;
  }));
  const marks = [0, bins.length / 2, bins.length].map((at) => {
    return duration(Math.sqrt(edges[Math.floor(at)] * edges[Math.ceil(at)]));
  });
  chart.id = "histogram";
  chart.role = "img";
  chart.ariaLabel = `Histogram of calls from ${marks[0]} to ${marks[2]}`;
  const axis = make("div", "axis note", ...marks.map((mark) => make("span", "", mark)));
  return [make("h3", "", "Calls by duration"), chart, axis];
}
