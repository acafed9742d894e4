// The flamegraph, with callers on top. Frames too narrow to see are drawn as one.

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
  /** By path, whether one below it fits the search. @type {Uint8Array | null} */
  aboveFound: null,
};

/** By path, its share of the critical path. */
const criticalShares = new Map((data.predictions?.critical ?? []).map(([id, share]) => [paths[id], share]));
/** By path, whether one below it fails the gate. */
const aboveFailure = data.changeColumns && marksAbove(Uint8Array.from(paths, (path) => Number(!!path.change?.fails)));

/** @param {Path} path @returns {Path | null} */
function frameAbove(path) {
  return flame.tops.has(path) ? null : path.up;
}

/** @param {Path | null} path @returns {Path[]} The frames directly below, or the first row. */
function framesBelow(path) {
  const frames = path ? path.children.filter(frameAbove) : [...flame.tops];
  return frames.filter((frame) => flame.layout.widths[frame.id] > 0);
}

/** @param {Path} path @returns {Path[]} The frame, and those above it in its tower. */
function framesTo(path) {
  const frames = [];
  for (let at = /** @type {Path | null} */ (path); at; at = frameAbove(at)) frames.push(at);
  return frames;
}

/** @param {Layout} layout @returns {void} */
function useLayout(layout) {
  flame.layout = layout;
  flame.tops = new Set(layout.tops.map((id) => paths[id]));
  /** @type {HTMLSelectElement} */ (byId("layout")).value = layout.key;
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
  const towers = all.filter((top) => flame.layout.widths[top.id] * pixels >= whole * NARROWEST_PIXELS).length;
  const gap = Math.min(LANE_GAP_PIXELS, pixels / 10 / towers);
  const scale = (pixels - gap * Math.max(0, towers - Number(towers === all.length))) / whole;
  /** @type {HTMLElement[]} */
  const rests = [];
  let levels = Math.max(1, above);
  /** @type {(row: Path[], x: number, level: number, gap: number) => void} */
  const placeRow = (row, x, level, gap) => {
    const narrow = [];
    for (const path of row) {
      const width = flame.layout.widths[path.id] * scale;
      if (width < NARROWEST_PIXELS || placed.length >= above + MOST_FRAMES) {
        narrow.push(path);
      } else {
        placed.push({ path, x, width, level });
        x += width + gap;
      }
    }
    const rest = narrow.length > 0 && restOf(narrow, scale);
    if (rest) rests.push(position(rest.frame, Math.min(x, pixels - rest.width), rest.width, level));
    if (rest || row.length > narrow.length) levels = Math.max(levels, level + 1);
  };
  placeRow(all, 0, above, gap);
  for (let at = above; at < placed.length; at++) {
    placeRow(framesBelow(placed[at].path), placed[at].x, placed[at].level + 1, 0);
  }

  const critical = new Set([...criticalShares.keys()].flatMap(framesTo));
  flame.frames = new Map(placed.map(({ path, x, width, level }, at) => {
    const frame = frameOf(path, width >= LABELLED_PIXELS, at < above ? placed[at + 1].path : null);
    frame.classList.toggle("critical", critical.has(path) && at >= above);
    return [path, position(frame, x, width, level)];
  }));
  const empty = placed.length + rests.length > 0 ? [] : [make("p", "note", "No time to draw.")];
  byId("frames").style.height = `${levels * FRAME_HEIGHT}px`;
  byId("frames").replaceChildren(...flame.frames.values(), ...rests, ...empty);
  byId("reset").toggleAttribute("disabled", !flame.zoomed);
  markSelectedFrame();
  drawMatchCount();
}

/** @returns {void} */
function markSelectedFrame() {
  for (const frame of byId("frames").querySelectorAll(".selected")) frame.classList.remove("selected");
  for (const path of state.selected.summed ?? [state.selected]) flame.frames.get(path)?.classList.add("selected");
}

/** @param {string} key @returns {boolean} Whether the key means something in the flamegraph. */
function flameKey(key) {
  const path = largestOf(state.selected);
  const row = framesBelow(frameAbove(path));
  /** @type {(to: Path | null | undefined) => void} */
  const go = (to) => {
    if (to && !flame.frames.has(to)) zoom(to);
    showFunctions(false);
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
  };
  actions[key]?.();
  return key in actions;
}

/** @returns {void} */
function startFlame() {
  const menu = /** @type {HTMLSelectElement} */ (byId("layout"));
  for (const { title, key, disabled } of data.layouts) {
    menu.append(Object.assign(new Option(title, key), { disabled: !!disabled }));
  }
  menu.disabled = data.layouts.length === 1;
  menu.onchange = () => {
    useLayout(data.layouts[menu.selectedIndex]);
    zoom(flame.zoomed);
    remember();
  };
  byId("reset").onclick = () => {
    zoom(null);
    byId("flame").focus();
    remember();
  };
  byId("critical-key").hidden = criticalShares.size === 0;
  byId(data.changeColumns ? "kind-keys" : "trend-keys").hidden = true;
}
