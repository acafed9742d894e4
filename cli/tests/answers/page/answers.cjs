// What the page says of a recorded run, and of a comparison.

const assert = require("node:assert/strict");
const { visit, names, selected, row, frame, frameWidth } = require("./tools.cjs");

const details = (page) => page.locator("#details").textContent();
const readings = (page) => page.locator(".curve > div:first-child:not(.axis)").allTextContents();

async function predictions(page) {
  assert.equal(await page.locator("#halvings").locator("a").first().textContent(), "physics");
  const critical = await page.locator(".frame.critical").allTextContents();
  assert.ok(critical.includes("physics") && critical.includes("policy") && !critical.includes("answer"), critical);
  await page.locator("#halvings a").first().click();
  assert.match(await details(page), /is 74\.9% of the critical path.*would save about 37\.5% of the job/);
}

async function history(page) {
  await row(page, "physics").click();
  assert.equal(await page.locator("#history-title").textContent(), "physics over the run");
  const all = await readings(page);
  assert.match(all[0], /^Time for each call1\d\.\d ms to \d{3} ms$/);
  assert.match(all.at(-1), /^reward\d+ to 299$/);
  const mark = page.locator("#path-curves .hiccup").first();
  assert.match(await mark.getAttribute("title"), /^physics took 900 ms, 3\.40 s into the run$/);
  await mark.hover();
  assert.match((await readings(page))[0], /^Time for each call\d{3} ms at 3\.\d+ s$/);
}

async function functions(page) {
  await page.locator("#by-function").click();
  assert.deepEqual((await names(page)).slice(0, 4).sort(), ["action", "answer", "encode", "physics"]);
  await row(page, "encode").first().click();
  const callers = await page.locator("#details .neighbours > *").allTextContents();
  assert.deepEqual(callers, ["policy", "300 calls", "900 ms", "log", "300 calls", "300 ms"]);
  assert.equal(await page.locator(".frame.selected").count(), 2);
  await page.locator("#details a", { hasText: "policy" }).click();
  assert.equal(await selected(page), "policy");
  assert.match(await details(page), /Callsencode300 calls900 ms/);
}

/** Both threads have an `encode`, and each name must lead to its own. */
async function findingsLeadToNodes(page) {
  for (const [words, place] of [["main thread", "in root > policy"], ["Self time of the worker", "in root > env"]]) {
    const finding = page.locator("#findings p", { hasText: words }).filter({ hasText: "encode" }).first();
    await finding.locator("a", { hasText: "encode" }).click();
    assert.equal(await page.locator("#details .note").first().textContent(), place);
  }
}

async function shapes(page) {
  await row(page, "job").click();
  const cells = await page.locator("#workers > span:not(.note)").allTextContents();
  assert.deepEqual(cells.slice(1, 4), ["9.00 ms", "10", "90.0 ms"]);
  assert.equal(await page.locator("#workers .meter div").first().evaluate((bar) => bar.style.width), "100%");
  assert.match(await details(page), /logarithmic/);
  assert.equal(await page.locator(".frame.rest").textContent(), "1500 narrow paths");
  assert.match(await frame(page, "sampled").getAttribute("title"), /\n~\d.* ms, ~\d/);
}

async function cpuTime(page) {
  await row(page, "device").click();
  assert.match(await details(page), /CPU against wall time.*% blocked/);
  await page.locator("#layout").selectOption("cpu");
  assert.match(await frame(page, "train").first().getAttribute("title"), /\nCPU: /);
}

async function unknownWorkers(page) {
  const option = page.locator("#layout option[value=per-worker]");
  assert.ok(await option.evaluate((option) => option.disabled));
  assert.match(await option.textContent(), /does not count its workers/);
}

async function comparison(page) {
  assert.match(await page.locator("#findings").textContent(), /went from 100 ms to 85\.0 ms/);
  assert.deepEqual(await page.locator(".frame.fails").allTextContents(), ["parse +5.00 ms"]);
  assert.deepEqual(await page.locator(".frame.faster").allTextContents(), ["save -20.0 ms"]);
  await page.locator("#findings td a", { hasText: "convert > parse" }).click();
  assert.match(await details(page), /fails the gate.*from 10\.0 ms to 15\.0 ms \(\+50\.0%\)/);
  const width = () => frameWidth(page, "parse");
  const after = await width();
  await page.locator("#layout").selectOption("before");
  assert.ok((await width()) < 0.6 * after);
}

module.exports = async (browser) => {
  for (const check of [predictions, history, functions, findingsLeadToNodes]) await visit(browser, "turns.html", check);
  await visit(browser, "shapes.html", shapes);
  await visit(browser, "job.html", cpuTime);
  await visit(browser, "ml-agents.html", unknownWorkers);
  await visit(browser, "diff.html", comparison);
};
