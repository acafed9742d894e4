// The search. It takes a part of a name, or the last steps of a path, such as `env > step`.

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

/** @param {Path} path @returns {boolean} A function is found if one of its paths is. */
function isFound(path) {
  const { found } = state;
  return !!found && (path.summed ?? [path]).some((each) => found[each.id] === 1);
}

/** @param {Uint8Array} marks By path. @returns {Uint8Array} By path, whether one below it is marked. */
function marksAbove(marks) {
  const above = new Uint8Array(paths.length);
  for (let id = paths.length - 1; id > 0; id--) above[paths[id].parent] |= marks[id] | above[id];
  return above;
}

/** @param {string} text @returns {Uint8Array} By path, whether it fits. */
function findPaths(text) {
  /** @type {(wanted: string) => boolean[]} */
  const namesWith = (wanted) => data.names.map((forms) => forms.some((name) => name?.toLowerCase().includes(wanted)));
  // A finding quotes a path and cuts it short. A name may hold a `>` of its own, as `Vec<u8>` does.
  const steps = text.replace(/^`|`$/g, "").split(">").map((step) => step.replaceAll("…", "").trim());
  const whole = namesWith(text);
  const upwards = steps.length > 1 || steps[0] !== text ? steps.filter(Boolean).map(namesWith).reverse() : [];
  const found = new Uint8Array(paths.length);
  for (const path of paths) {
    let [step, matched] = [/** @type {Path | null} */ (path), 0];
    for (; step && upwards[matched]?.[step.name]; step = step.up) matched++;
    found[path.id] = Number(whole[path.name] || (matched > 0 && matched === upwards.length));
  }
  return found;
}

/** @returns {void} */
function search() {
  const wanted = searchBox.value.trim().toLowerCase();
  state.found = wanted ? findPaths(wanted) : null;
  flame.aboveFound = state.found && marksAbove(state.found);
  filterTree();
  if (!wanted) revealSelected();
  drawFlame();
}

/** Says how many paths were found, and how many of them the flamegraph cannot mark. @returns {void} */
function drawMatchCount() {
  const inZoom = new Uint8Array(state.found ? paths.length : 0);
  const callers = new Set(flame.zoomed ? framesTo(flame.zoomed) : []);
  let [count, outside] = [0, 0];
  for (const path of state.found ? paths : []) {
    inZoom[path.id] = Number(!flame.zoomed || path === flame.zoomed || (!flame.tops.has(path) && inZoom[path.parent]));
    if (!state.found?.[path.id]) continue;
    count++;
    outside += Number(!inZoom[path.id] && !callers.has(path));
  }
  byId("matches").textContent = state.found ? `${plural(count, "path")} found` : "";
  byId("outside").textContent = outside > 0 ? `${plural(outside, "path")} found outside the zoom` : "";
}

/** @param {string} key @returns {boolean} Whether the key means something in the search box. */
function searchKey(key) {
  if (key !== "Enter" && key !== "ArrowDown") return false;
  if (tree.rows.length === 0) return true;
  select(tree.rows.find(isFound) ?? state.selected);
  byId("tree").focus({ preventScroll: true });
  bringRowIntoWindow();
  return true;
}
