// The flamegraph, with callers on top. Frames too narrow to see are left out until a zoom.

const FRAME_HEIGHT = 22;
const NARROWEST_PIXELS = 2;
const LABELLED_PIXELS = 28;
const LANE_GAP_PIXELS = 6;
const MOST_FRAMES = 3000;
const CALLERS_IN_VIEW = 3;

const flame = {
  layout: data.layouts[0],
  /** The path that fills the width; null for all. @type {Path | null} */
  zoomed: null,
  /** The frames of the first row, in order. @type {Set<Path>} */
  tops: new Set(),
  /** @type {Map<Path, HTMLElement>} */
  frames: new Map(),
};

/** @param {Path} path @returns {Path | null} */
function frameAbove(path) {
  return flame.tops.has(path) ? null : path.up;
}

/** @param {Path | null} path @returns {Path[]} The frames directly below, or the first row. */
function framesBelow(path) {
  const frames = path ? path.children.filter(frameAbove) : [...flame.tops];
  return frames.filter((frame) => flame.layout.widths[frame.id] > 0);
}

/** @returns {void} */
function chooseLayout() {
  flame.layout = data.layouts[/** @type {HTMLSelectElement} */ (byId("layout")).selectedIndex];
  flame.tops = new Set(flame.layout.tops.map((id) => paths[id]));
  drawFlame();
}

/** @param {Path | null} path @returns {void} */
function zoom(path) {
  flame.zoomed = path && flame.layout.widths[path.id] > 0 ? path : null;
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
  const whole = all.reduce((sum, top) => sum + flame.layout.widths[top.id], 0);
  const tops = all.filter((top) => flame.layout.widths[top.id] * pixels >= whole * NARROWEST_PIXELS);
  const gap = Math.min(LANE_GAP_PIXELS, pixels / 10 / tops.length);
  const scale = (pixels - gap * (tops.length - 1)) / whole;
  /** @type {(row: Path[], x: number, level: number, gap: number) => void} */
  const placeRow = (row, x, level, gap) => {
    for (const path of row) {
      const width = flame.layout.widths[path.id] * scale;
      if (width >= NARROWEST_PIXELS) placed.push({ path, x, width, level });
      x += width + gap;
    }
  };
  placeRow(tops, 0, above, gap);
  for (let at = above; at < placed.length && placed.length < above + MOST_FRAMES; at++) {
    placeRow(framesBelow(placed[at].path), placed[at].x, placed[at].level + 1, 0);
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
  const label = nameOf(path) + (flame.layout.notes[path.id] ?? "");
  const divided = flame.layout.divided[path.id];
  const [total, share] = divided ?? [path.total, shareOf(path)];
  const time = totalOf(path, total) + (divided ? " for a mean worker" : "");
  const frame = make("div", `frame ${kindOf(path)}`, labelled ? label : "");
  frame.classList.toggle("above", isAbove);
  frame.classList.toggle("match", state.fits?.[path.name] ?? false);
  frame.title = `${label}\n${time}, ${share} of ${nameOf(paths[path.whole ?? 0])}`;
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
    ArrowDown: () => go(framesBelow(path).sort((a, b) => b.total - a.total)[0]),
    Enter: () => zoom(path),
    Escape: () => zoom(null),
  };
  actions[key]?.();
  return key in actions;
}

/** @returns {void} */
function startFlame() {
  byId("layout").append(...data.layouts.map(({ title, key }) => new Option(title, key)));
  byId("layout").toggleAttribute("disabled", data.layouts.length === 1);
  byId("layout").onchange = chooseLayout;
  byId("reset").onclick = () => {
    zoom(null);
    byId("flame").focus();
  };
  chooseLayout();
}
