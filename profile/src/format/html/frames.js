// One frame of the flamegraph: its label, its marks, its tooltip and its click.

/** @param {HTMLElement} frame @param {number} x @param {number} width @param {number} level @returns {HTMLElement} */
function position(frame, x, width, level) {
  Object.assign(frame.style, { left: `${x}px`, width: `${width}px`, top: `${level * FRAME_HEIGHT}px` });
  return frame;
}

/** @param {Path} path @returns {boolean} */
function holdsMatch(path) {
  return !!(state.found?.[path.id] || flame.aboveFound?.[path.id]);
}

/**
 * A caller of the zoomed frame has `onlyCallee`, the one that is drawn, and stands for all its others.
 * @param {Path} path @param {boolean} labelled @param {Path | null} onlyCallee @returns {HTMLElement}
 */
function frameOf(path, labelled, onlyCallee) {
  const label = nameOf(path) + (flame.layout.notes[path.id] ?? "");
  const frame = make("div", `frame ${kindOf(path)}`, labelled ? label : "");
  const hidden = onlyCallee && state.found ? framesBelow(path).filter((callee) => callee !== onlyCallee) : [];
  frame.classList.toggle("above", !!onlyCallee);
  frame.classList.toggle("match", isFound(path));
  frame.classList.toggle("holds-match", hidden.some(holdsMatch));
  if (path.change?.strength) frame.style.setProperty("--strength", percent(path.change.strength));
  frame.title = `${label}\n${figuresOf(path)}`;
  frame.onclick = (event) => clickFrame(event, path);
  return frame;
}

/**
 * One frame for neighbours that are too narrow. It is drawn however narrow if it holds a match or a failure.
 * @param {Path[]} narrow @param {number} scale @returns {{frame: HTMLElement, width: number} | null}
 */
function restOf(narrow, scale) {
  const { widths } = flame.layout;
  const width = narrow.reduce((sum, path) => sum + widths[path.id], 0) * scale;
  const match = narrow.find(holdsMatch);
  const failure = narrow.find((path) => path.change?.fails || aboveFailure?.[path.id]);
  if (width < NARROWEST_PIXELS && !match && !failure) return null;
  const label = plural(narrow.length, "narrow path");
  const kind = failure ? "slower fails" : narrow[0].change ? "same" : kindOf(narrow[0]);
  const frame = make("div", `frame rest ${kind}${match ? " match" : ""}`, width >= LABELLED_PIXELS ? label : "");
  const target = match ?? failure ?? narrow.reduce((a, b) => (widths[b.id] > widths[a.id] ? b : a));
  frame.title = `${label}, such as ${nameOf(target)}`;
  frame.onclick = (event) => clickFrame(event, target);
  return { frame, width: Math.max(width, NARROWEST_PIXELS + 1) };
}

/** @param {MouseEvent} event @param {Path} path @returns {void} */
function clickFrame(event, path) {
  // The first click of two has moved the frames, so the second would undo it or hit another.
  if (event.detail > 1) return;
  zoom(path === flame.zoomed ? null : path);
  select(tree.isFlat ? functionOf(path) : path);
  remember();
}

/** @param {Path} path @returns {string} */
function figuresOf(path) {
  if (path.change) return path.change.lines.map((line) => line.join(": ")).join("\n");
  const { metric, divided } = flame.layout;
  const [total, share] = divided?.[path.id] ?? [path.total, shareOf(path)];
  const time = totalOf(path, total) + (divided?.[path.id] ? " for a mean worker" : "");
  const lines = [`${time}, ${path.sampled ? "~" : ""}${share} of ${nameOf(paths[path.whole ?? 0])}`];
  if (metric) lines.push(`${data.metricTitles?.[metric]}: ${path.metrics?.[metric]?.[0] ?? "not measured"}`);
  if (criticalShares.has(path)) lines.push(`Its self time is ${criticalShares.get(path)} of the critical path.`);
  return lines.join("\n");
}
