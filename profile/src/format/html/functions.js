// The ranking by function, and a function's callers and callees. Parallel time is kept apart.

const MOST_NEIGHBOURS = 12;

/** By `functionKey`. It is filled when first needed. @type {Map<number, Path>} */
const functions = new Map();

/** @param {Path} path @returns {number} */
function functionKey(path) {
  return 2 * path.name + Number(!!path.parallel);
}

/** @returns {Path[]} */
function allFunctions() {
  if (functions.size === 0) {
    for (const [node, share, sums] of data.functions ?? []) {
      const { name, parallel, wait } = paths[node];
      const links = { id: paths.length + functions.size, depth: 0, up: null, children: [], summed: [] };
      const row = { ...(sums ?? paths[node]), name, parallel, wait, share, ...links };
      if (parallel && !sums && !row.tags?.some((tag) => /parallel|worker/.test(tag))) {
        row.tags = ["parallel", ...(row.tags ?? [])];
      }
      functions.set(functionKey(paths[node]), row);
    }
    for (const path of paths) functions.get(functionKey(path))?.summed?.push(path);
    for (const row of functions.values()) row.summed?.sort((a, b) => b.total - a.total);
  }
  return [...functions.values()];
}

/** @param {Path} path @returns {Path} */
function functionOf(path) {
  if (functions.size === 0) allFunctions();
  return functions.get(functionKey(path)) ?? path;
}

/** @param {Path} row @returns {HTMLElement[]} */
function neighboursOf(row) {
  const own = row.summed ?? [];
  return [
    ...neighbours("Called from", own.filter((path) => path.up), (path) => path.up ?? path),
    ...neighbours("Calls", own.flatMap((path) => path.children), (path) => path),
  ];
}

/**
 * The time and the calls of some paths, summed by the function that `neighbourOf` gives for each.
 * @param {string} title @param {Path[]} calls @param {(path: Path) => Path} neighbourOf @returns {HTMLElement[]}
 */
function neighbours(title, calls, neighbourOf) {
  /** @type {Map<Path, {total: number, count: number, sampled: boolean}>} */
  const sums = new Map();
  for (const path of calls) {
    const neighbour = functionOf(neighbourOf(path));
    const sum = sums.get(neighbour) ?? { total: 0, count: 0, sampled: false };
    // The time of a repeat lies within that of its outer call.
    const isRepeat = stepsTo(path).some((step) => step !== path && functionKey(step) === functionKey(path));
    const total = sum.total + (isRepeat ? 0 : path.total);
    sums.set(neighbour, { total, count: sum.count + path.count, sampled: sum.sampled || !!path.sampled });
  }
  if (sums.size === 0) return [];
  const largest = [...sums].sort((a, b) => b[1].total - a[1].total).slice(0, MOST_NEIGHBOURS);
  const cells = largest.flatMap(([neighbour, { total, count, sampled }]) => [
    linkTo(neighbour),
    make("span", "", data.hasCalls ? plural(count, "call") : ""),
    make("span", "", (sampled ? "~" : "") + duration(total)),
  ]);
  const more = sums.size > largest.length ? [make("p", "note", `and ${amount(sums.size - largest.length)} more`)] : [];
  return [make("h3", "", title), make("div", "neighbours", ...cells), ...more];
}
