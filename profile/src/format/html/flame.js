// The flamegraph, with callers on top. Frames too narrow to see are left out until a zoom.

const FRAME_HEIGHT = 22;
const NARROWEST_PIXELS = 2;
const LABELLED_PIXELS = 28;
const LANE_GAP_PIXELS = 6;
const MOST_FRAMES = 3000;
const CALLERS_IN_VIEW = 3;

const flame = {
  /** Groups stay under the scope that started them, and not in lanes of their own. */
  nested: false,
  /** The path that fills the width; null for all. @type {Path | null} */
  zoomed: null,
  /** By path, in nanoseconds. */
  widths: new Float64Array(paths.length),
  /** The frames of the first row. @type {Path[]} */
  tops: [root],
  /** @type {Map<Path, HTMLElement>} */
  frames: new Map(),
};

/** @param {Path} path @returns {Path | null} */
function frameAbove(path) {
  return path.group && !flame.nested ? null : path.up;
}

/** @param {Path | null} path @returns {Path[]} The frames directly below, or the first row. */
function framesBelow(path) {
  const frames = path ? path.children.filter(frameAbove) : flame.tops;
  return frames.filter((frame) => flame.widths[frame.id] > 0);
}

/** @returns {void} */
function layOutFlame() {
  const layout = /** @type {HTMLSelectElement} */ (byId("layout")).value;
  flame.nested = layout === "nested";
  flame.tops = paths.filter((path) => !frameAbove(path));
  flame.widths.fill(0);
  for (let id = paths.length - 1; id >= 0; id--) {
    const path = paths[id];
    const workers = layout === "per-worker" ? path.lane.spread?.count || 1 : 1;
    flame.widths[id] += path.self / workers;
    if (frameAbove(path)) flame.widths[path.parent] += flame.widths[id];
  }
  drawFlame();
}

/** @param {Path | null} path @returns {void} */
function zoom(path) {
  flame.zoomed = path && flame.widths[path.id] > 0 ? path : null;
  drawFlame();
  const top = flame.frames.get(flame.zoomed ?? root)?.offsetTop ?? 0;
  byId("flame").scrollTop = top - CALLERS_IN_VIEW * FRAME_HEIGHT;
}

/** @returns {void} */
function drawFlame() {
  const pixels = byId("frames").clientWidth;
  /** @type {{path: Path, x: number, width: number, level: number}[]} */
  const placed = [];
  for (let path = flame.zoomed; path && (path = frameAbove(path)); ) {
    placed.unshift({ path, x: 0, width: pixels, level: 0 });
  }
  placed.forEach((frame, level) => (frame.level = level));
  const above = placed.length;

  const all = flame.zoomed ? [flame.zoomed] : framesBelow(null);
  const whole = all.reduce((sum, top) => sum + flame.widths[top.id], 0);
  const tops = all.filter((top) => flame.widths[top.id] * pixels >= whole * NARROWEST_PIXELS);
  const gap = Math.min(LANE_GAP_PIXELS, pixels / 10 / tops.length);
  const scale = (pixels - gap * (tops.length - 1)) / whole;
  /** @type {(row: Path[], x: number, level: number, gap: number) => void} */
  const place = (row, x, level, gap) => {
    for (const path of row) {
      const width = flame.widths[path.id] * scale;
      if (width >= NARROWEST_PIXELS) placed.push({ path, x, width, level });
      x += width + gap;
    }
  };
  place(tops, 0, above, gap);
  for (let at = above; at < placed.length && placed.length < above + MOST_FRAMES; at++) {
    place(framesBelow(placed[at].path), placed[at].x, placed[at].level + 1, 0);
  }

  flame.frames = new Map(placed.map(({ path, x, width, level }, at) => {
    const frame = frameOf(path, width >= LABELLED_PIXELS, at < above);
    frame.style.cssText = `left:${x}px;width:${width}px;top:${level * FRAME_HEIGHT}px`;
    return [path, frame];
  }));
  const levels = (placed.at(-1)?.level ?? 0) + 1;
  const empty = placed.length > 0 ? [] : [make("p", "note", "No time to draw.")];
  byId("frames").style.height = `${levels * FRAME_HEIGHT}px`;
  byId("frames").replaceChildren(...flame.frames.values(), ...empty);
  byId("reset").toggleAttribute("disabled", !flame.zoomed);
  markSelectedFrame();
}

/** @param {Path} path @param {boolean} labelled @param {boolean} isAbove @returns {HTMLElement} */
function frameOf(path, labelled, isAbove) {
  const start = path.up && path.up !== root ? `, from ${nameOf(path.up)}` : "";
  const label = nameOf(path) + (path.group ? ` (${workersOf(path)}${start})` : "");
  const frame = make("div", `frame ${kindOf(path)}`, labelled ? label : "");
  frame.classList.toggle("above", isAbove);
  frame.classList.toggle("match", state.fits?.[path.name] ?? false);
  frame.title = `${label}\n${duration(path.span)}, ${percent(shareOf(path))} of ${nameOf(wholeOf(path))}`;
  frame.onclick = () => {
    zoom(path === flame.zoomed ? null : path);
    select(path);
  };
  return frame;
}

/** @returns {void} */
function markSelectedFrame() {
  byId("frames").querySelector(".selected")?.classList.remove("selected");
  flame.frames.get(state.selected)?.classList.add("selected");
}

/** @param {string} key @returns {boolean} Whether the key means something in the flamegraph. */
function flameKey(key) {
  const path = state.selected;
  const row = framesBelow(frameAbove(path));
  /** @type {(to: Path | null | undefined) => void} */
  const go = (to) => {
    if (to && !flame.frames.has(to)) zoom(to);
    select(to ?? path);
    flame.frames.get(state.selected)?.scrollIntoView({ block: "nearest" });
  };
  /** @type {Record<string, () => void>} */
  const actions = {
    ArrowLeft: () => go(row[row.indexOf(path) - 1]),
    ArrowRight: () => go(row[row.indexOf(path) + 1]),
    ArrowUp: () => go(frameAbove(path)),
    ArrowDown: () => go(framesBelow(path).sort((a, b) => b.span - a.span)[0]),
    Enter: () => zoom(path),
    Escape: () => zoom(null),
  };
  actions[key]?.();
  return key in actions;
}

/** @returns {void} */
function startFlame() {
  byId("layout").onchange = layOutFlame;
  byId("reset").onclick = () => {
    zoom(null);
    byId("flame").focus();
  };
  layOutFlame();
}
