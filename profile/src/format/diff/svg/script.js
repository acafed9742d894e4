// Zoom and search for the differential flamegraph. Both pictures zoom to the same path, to one scale.
// The lengths in capitals come from `mod.rs`.

const [found, reset, search] = ["found", "reset", "search"].map((id) => document.getElementById(id));

/** The frames of each picture, depth first. */
const panels = [...document.querySelectorAll(".panel")].map((panel) => {
  const callers = [];
  return [...panel.children].map((element) => {
    const [id, depth, x, width] = element.dataset.frame.split(" ").map(Number);
    const path = element.firstChild.textContent.split("\n")[0].toLowerCase();
    const labels = element.dataset.labels.split("\n");
    callers[depth] = { element, id, x, width, path, labels, caller: callers[depth - 1] };
    element.addEventListener("click", () => zoomTo(id));
    return callers[depth];
  });
});

let query = "";

/** Whether `frame` is `outer`, or lies on top of it. */
function isWithin(frame, outer) {
  while (frame && frame !== outer) frame = frame.caller;
  return frame !== undefined;
}

/** Fills the width with the path of that id, or with all towers if there is no id. */
function zoomTo(id) {
  const tops = panels.map((frames) => frames.find((frame) => frame.id === id));
  const scale = (WIDTH - 2 * MARGIN) / Math.max(...tops.map((top) => top?.width ?? 0));
  panels.forEach((frames, side) => {
    const top = tops[side];
    for (const frame of frames) {
      const isInside = top !== undefined && isWithin(frame, top);
      const isAbove = !isInside && isWithin(top, frame);
      frame.element.classList.toggle("hidden", id !== undefined && !isInside && !isAbove);
      frame.element.classList.toggle("above", isAbove);
      if (id === undefined) place(frame, frame.x, frame.width);
      else if (isInside) place(frame, MARGIN + (frame.x - top.x) * scale, frame.width * scale);
      else if (isAbove) place(frame, MARGIN, top.width * scale);
    }
  });
  reset.textContent = id === undefined ? "" : "Reset zoom";
}

function place({ element, labels }, x, room) {
  const least = element.querySelector(".failed") ? FAILED_WIDTH : 0;
  const width = Math.max(room > 2 ? room - 1 : room, least);
  for (const rect of element.querySelectorAll("rect")) {
    rect.setAttribute("x", x);
    rect.setAttribute("width", width);
  }
  element.lastChild.setAttribute("x", x + PADDING / 2);
  element.lastChild.textContent = fitting(labels, Math.floor((width - PADDING) / CHAR_WIDTH));
}

/** The first of `labels` that has at most `room` characters, or else the start of the last. */
function fitting(labels, room) {
  const start = room < 3 ? "" : `${[...labels.at(-1)].slice(0, room - 1).join("")}…`;
  return labels.find((label) => label.length <= room) ?? start;
}

/** Marks the frames whose name holds `text`. With `env > step`, the callers must fit too. */
function mark(text) {
  query = text.trim();
  const steps = query.toLowerCase().split(" > ").reverse();
  const ids = new Set();
  for (const { element, id, path } of panels.flat()) {
    const names = path.split(" > ").reverse();
    const isMatch = query !== "" && steps.every((step, at) => names[at]?.includes(step.trim()));
    element.classList.toggle("match", isMatch);
    if (isMatch) ids.add(id);
  }
  found.textContent = query && `${ids.size} ${ids.size === 1 ? "path" : "paths"} found`;
  search.textContent = query ? "Clear search" : "Search";
}

function ask() {
  mark(prompt("Search for a name, or for a path such as env > step", query) ?? query);
}

search.addEventListener("click", () => (query ? mark("") : ask()));
reset.addEventListener("click", () => zoomTo());
window.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    zoomTo();
    mark("");
  } else if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
    event.preventDefault();
    ask();
  }
});
mark("");
