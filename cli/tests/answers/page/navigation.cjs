// Finding one's way: the address, the search, the keys, and small windows.

const assert = require("node:assert/strict");
const { visit, names, selected, row, frame, fillsWidth, measure, press } = require("./tools.cjs");

const view = async (page) => ({
  selected: await page.locator("#details h2").textContent(),
  callers: await page.locator(".frame.above").count(),
  layout: await page.locator("#layout").inputValue(),
  search: await page.locator("#search").inputValue(),
});

/** Whether the element lies in the window, with nothing over it. */
const isInSight = (page, selector) => measure(page, selector, ([element]) => {
  const { left, top, bottom } = element.getBoundingClientRect();
  return [top + 2, bottom - 2].every((y) => element.contains(document.elementFromPoint(left + 4, y)));
});

async function goBack(page) {
  await page.evaluate(() => new Promise((done) => {
    addEventListener("popstate", () => done(), { once: true });
    history.back();
  }));
}

async function address(page) {
  const first = await view(page);
  await page.locator("#layout").selectOption("nested");
  await frame(page, "physics").click();
  const zoomed = await view(page);
  await page.locator("#search").pressSequentially("env > ph");
  await page.waitForFunction(() => location.hash.endsWith("search=env%20%3E%20ph"));
  const searched = { selected: "physics", callers: 2, layout: "nested", search: "env > ph" };
  assert.deepEqual(await view(page), searched);
  await page.reload();
  assert.deepEqual(await view(page), searched);
  assert.deepEqual(await names(page), ["root", "env", "physics"]);
  for (const earlier of [zoomed, { ...first, layout: "nested" }, first]) {
    await goBack(page);
    assert.deepEqual(await view(page), earlier);
  }
  await page.evaluate(() => (location.hash = "#path=/policy/gone&zoom=%E0&layout=none"));
  await page.waitForFunction(() => document.querySelector("#details h2").textContent === "policy");
}

async function search(page) {
  await page.locator("#search").fill("files > file1499");
  assert.equal(await page.locator("#matches").textContent(), "1 path found");
  assert.equal(await page.locator(".frame.rest.match").count(), 1);
  await frame(page, "sampled").click();
  assert.equal(await page.locator("#outside").textContent(), "1 path found outside the zoom");
  assert.deepEqual(await page.locator(".frame.holds-match").allTextContents(), ["root"]);
  await page.locator("#search").fill("nothing");
  await press(page, "Enter");
  await frame(page, "root").click();
  assert.deepEqual([await page.locator("#matches").textContent(), await names(page)], ["0 paths found", []]);
}

async function escapeAndDoubleClick(page) {
  for (const focus of ["#search", "#layout"]) {
    // On a busy machine, two real clicks can be too far apart to count as one double click.
    await frame(page, "sampled").click();
    await frame(page, "sampled").evaluate((second) => second.dispatchEvent(new MouseEvent("click", { detail: 2 })));
    assert.ok(await fillsWidth(page, "sampled"));
    await page.locator(focus).focus();
    await press(page, "Escape");
    assert.ok(!(await fillsWidth(page, "sampled")), focus);
  }
}

/** No name or value is cut, and the keyboard's row and its details stay in sight. */
async function readable(page) {
  await page.locator("#rows .row").first().click();
  for (let step = 0; step < 28; step += 4) {
    await press(page, ...Array(4).fill("ArrowDown"));
    const what = await selected(page);
    assert.ok(await isInSight(page, "#rows [aria-selected=true]"), what);
    assert.ok(await isInSight(page, "#details h2"), what);
    const cut = await measure(page, "#rows .name, #rows .row > :not(:first-child), #details dd", (all) => {
      const isCut = (each) => each.scrollWidth > each.clientWidth + 1 || each.scrollHeight > each.clientHeight + 4;
      return all.filter(isCut).map((each) => each.textContent);
    });
    assert.deepEqual(cut, []);
  }
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
}

async function deepNames(page) {
  await page.locator("#search").fill("level_24");
  await readable(page);
  assert.ok(await row(page, "Interpreter::evaluate_level_24").isVisible());
}

module.exports = async (browser) => {
  await visit(browser, "turns.html", address);
  for (const check of [search, escapeAndDoubleClick, deepNames]) await visit(browser, "shapes.html", check);
  for (const size of [[390, 844], [1024, 768]]) await visit(browser, "ml-agents.html", readable, { size });
};
