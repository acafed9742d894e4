// What ties the views together: the selection and the keys.

/** @param {Path} path A path, or a function. @returns {void} */
function select(path) {
  state.selected = path;
  document.documentElement.classList.toggle("has-details", path !== root);
  revealSelected();
  markSelectedFrame();
  drawDetails();
  drawChart();
}

/** Follows a link, to wherever its path is hidden. @param {Path} path @returns {void} */
function goTo(path) {
  showFunctions(!!path.summed);
  if (state.found && !isFound(path)) endSearch();
  select(path);
  byId("tree").focus({ preventScroll: true });
  bringRowIntoWindow();
  remember();
}

/** @returns {void} */
function endSearch() {
  searchBox.value = "";
  search();
}

/** Ends the search or the zoom, whichever the focus is nearer to, and then the other. @returns {void} */
function stepBack() {
  const isSearching = document.activeElement === searchBox && searchBox.value;
  if (flame.zoomed && !isSearching) zoom(null);
  else if (searchBox.value) endSearch();
  else closeDetails();
}

/** @returns {void} */
function closeDetails() {
  document.documentElement.classList.remove("has-details");
}

/** @param {KeyboardEvent} event @returns {void} */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const target = /** @type {HTMLElement} */ (event.target);
  const handler = { tree: treeKey, flame: flameKey, search: searchKey }[target.id];
  if (event.key === "/" && target !== searchBox) {
    searchBox.focus();
    searchBox.select();
  } else if (event.key === "Escape") {
    stepBack();
  } else if (!handler?.(event.key)) {
    return;
  }
  event.preventDefault();
  remember(true);
}

document.title = `${data.title} – timertree`;
byId("title").textContent = data.title;
byId("subtitle").textContent = data.subtitle;
byId("marks").textContent = data.legend.join(" ");
if (data.changeColumns) byId("path-shares").hidden = true;
startFlame();
drawSummary();
drawTables();
startChart();
startTree();
showAddress();
if (state.selected !== root) bringRowIntoWindow();
byId("close").onclick = closeDetails;
searchBox.oninput = () => {
  search();
  remember(true);
};
document.onkeydown = onKey;
window.onpopstate = showAddress;

// A scroll bar that comes or goes changes the width too, and fires no resize event.
let drawnWidth = byId("frames").clientWidth;
new ResizeObserver(() => requestAnimationFrame(() => {
  fitColumns();
  drawRows();
  if (drawnWidth === byId("frames").clientWidth) return;
  drawnWidth = byId("frames").clientWidth;
  drawFlame();
})).observe(byId("frames"));
