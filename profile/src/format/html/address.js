// The address holds the view, so that a link, a reload and Back keep it. Paths go by their names,
// which stay the same when a running job writes the page anew.

/**
 * @typedef {object} View
 * @property {Path} selected
 * @property {Path | null} zoomed
 * @property {Layout} layout
 * @property {string} search
 */

/** Browsers limit how often the address may change, so a run of keys changes it once. */
const KEYS_MILLISECONDS = 200;

const address = { timer: 0, endsWithKeys: false };

/** @returns {View} */
function currentView() {
  return { selected: state.selected, zoomed: flame.zoomed, layout: flame.layout, search: searchBox.value };
}

/** @param {Path} path @returns {string} A group beside a scope of the same name ends with `;`. */
function stepText(path) {
  const isSecond = path.up?.children.find((sibling) => sibling.name === path.name) !== path;
  return encodeURIComponent(wholeNameOf(path)).replaceAll("%3A", ":") + (isSecond ? ";" : "");
}

/** @param {View} view @returns {string} Such as `#path=/train/step&layout=nested`. */
function addressOf({ selected, zoomed, layout, search }) {
  /** @type {(path: Path) => string} */
  const text = (path) => `/${stepsTo(path).slice(1).map(stepText).join("/")}`;
  const parts = [
    selected !== root && `${selected.summed ? "function" : "path"}=${text(largestOf(selected))}`,
    zoomed && `zoom=${text(zoomed)}`,
    layout !== data.layouts[0] && `layout=${layout.key}`,
    search && `search=${encodeURIComponent(search.toWellFormed?.() ?? search)}`,
  ];
  return `#${parts.filter(Boolean).join("&")}`;
}

/** @param {string} text @returns {string} Itself, if it was cut off inside an escape. */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** @param {string} text @returns {Path} As far down as the profile has it. */
function pathAt(text) {
  let path = root;
  for (const step of text === "/" ? [] : text.split("/").slice(1)) {
    const name = decoded(step.replace(/;$/, ""));
    const child = path.children.filter((child) => wholeNameOf(child) === name).at(step.endsWith(";") ? -1 : 0);
    if (!child) break;
    path = child;
  }
  return path;
}

/** Shows the view that the address holds. @returns {void} */
function showAddress() {
  clearTimeout(address.timer);
  address.endsWithKeys = false;
  const values = new Map(location.hash.slice(1).split("&").map((part) => [part.split("=")[0], part.split("=")[1]]));
  const [zoomed, asFunction] = [values.get("zoom"), data.functions && values.get("function")];
  useLayout(data.layouts.find(({ key, disabled }) => key === values.get("layout") && !disabled) ?? data.layouts[0]);
  showFunctions(!!asFunction);
  const wanted = decoded(values.get("search") ?? "");
  if (wanted || state.found) {
    searchBox.value = wanted;
    search();
  }
  zoom(zoomed ? pathAt(zoomed) : null);
  const path = pathAt(asFunction || values.get("path") || "/");
  select(asFunction ? functionOf(path) : path);
}

/** @param {boolean} byKeys Changes by keys that follow each other are one step for Back. @returns {void} */
function remember(byKeys = false) {
  clearTimeout(address.timer);
  const write = () => {
    const hash = addressOf(currentView());
    if (hash === (location.hash || "#")) return;
    try {
      history[byKeys && address.endsWithKeys ? "replaceState" : "pushState"](null, "", hash);
    } catch {
      // A page inside a notebook has no address of its own.
    }
    address.endsWithKeys = byKeys;
  };
  if (byKeys) address.timer = setTimeout(write, KEYS_MILLISECONDS);
  else write();
}
