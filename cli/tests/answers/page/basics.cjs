// The tree, the flamegraph and the details, by mouse and by keyboard.

const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { visit, canPreferDark, names, selected, frame, fillsWidth, press } = require("./tools.cjs");

const [hostile, randomPages] = process.argv.slice(3);

async function namesStayText(page) {
  assert.equal(await page.locator("img").count(), 0);
  for (const part of ["#findings", "#rows", "#frames", "#values"]) {
    assert.ok((await page.locator(part).textContent()).includes(hostile), part);
  }
  await frame(page, hostile).click();
  assert.equal(await page.locator("#details h2").textContent(), hostile);
  assert.equal(await page.locator("img").count(), 0);
}

async function mouse(page) {
  await page.getByRole("button", { name: "Name" }).click();
  const all = ["root", "train", hostile, "act", "job", "env", "Env::step", "learn", "device"];
  assert.deepEqual(await names(page), all);
  await page.getByRole("button", { name: "Name" }).click();
  assert.deepEqual((await names(page)).slice(2, 4), ["learn", "device"]);
  await page.locator("#rows .row", { hasText: "train" }).locator(".twist").click();
  assert.deepEqual(await names(page), ["root", "train"]);

  assert.ok(!(await fillsWidth(page, "learn")));
  await frame(page, "learn").click();
  assert.ok((await fillsWidth(page, "learn")) && (await frame(page, "act").count()) === 0);
  assert.equal(await selected(page), "learn");
  await page.getByRole("button", { name: "Reset zoom" }).click();
  assert.equal(await frame(page, "act").count(), 1);

  await page.locator("#rows .name", { hasText: "Env::step" }).click();
  assert.equal(await page.locator("#details h2").textContent(), "sim::Env::step");
  const workers = await page.locator("#workers .name").allTextContents();
  assert.deepEqual(workers.map((name) => name.slice(-5)).sort(), ["env#0", "env#1", "env#2"]);
  const bins = await page.locator("#histogram div").evaluateAll((bars) => bars.map((bar) => bar.title));
  assert.equal(bins.reduce((sum, bin) => sum + Number(bin.match(/(\d+) calls?$/)[1]), 0), 600);
  assert.match(await page.locator("#values").textContent(), /bytes1234/);

  // In lanes a group is a top of its own; nested, its starters are above it.
  await page.keyboard.press("Enter");
  assert.equal(await page.locator(".frame.above").count(), 1);
  await page.locator("#layout").selectOption("nested");
  assert.equal(await page.locator(".frame.above").count(), 4);
  await page.locator("#layout").selectOption("per-worker");
  assert.match(await frame(page, "Env::step").getAttribute("title"), /s for a mean worker, .*% of env$/);
}

async function keyboard(page) {
  await press(page, "/");
  await page.keyboard.type("DEV");
  assert.deepEqual(await names(page), ["root", "train", "learn", "device"]);
  assert.equal(await page.locator("#matches").textContent(), "1 path found");
  assert.deepEqual(await page.locator(".frame.match").allTextContents(), ["device"]);
  await press(page, "Enter");
  assert.equal(await selected(page), "device");
  await press(page, "ArrowLeft", "ArrowLeft");
  assert.deepEqual(await names(page), ["root", "train", "learn"]);
  await press(page, "ArrowRight", "ArrowDown", "Enter");
  assert.ok(await fillsWidth(page, "device"));
  await press(page, "Escape", "/", "Escape");
  assert.equal((await names(page)).length, 9);

  await press(page, "Shift+Tab", "Shift+Tab", "Shift+Tab");
  assert.equal(await page.evaluate(() => document.activeElement.id), "flame");
  await press(page, "ArrowUp", "ArrowLeft", "Enter");
  assert.equal(await selected(page), "act");
  assert.ok(await fillsWidth(page, "act"));
}

/** Every row reads as a line of the table does, digit for digit. */
async function agreesWithTable(page, table) {
  const lines = table.split("\n").map((line) => `${line} `.replace(/ \[.*\]/, "").replace(/ +/g, " "));
  await page.locator("#expand").click();
  const rows = await page.locator("#rows .row").evaluateAll((rows) => rows.map((row) => {
    const cells = [row.querySelector(".name"), ...[...row.children].slice(1, 7)];
    return cells.map((cell) => cell.textContent).filter(Boolean).join(" ");
  }));
  assert.ok(rows.length > 0);
  for (const row of rows) assert.ok(lines.some((line) => line.includes(`${row} `)), `${row}\n${table}`);
}

/** It stays quick because few elements exist, whatever is open. The times are only reported. */
async function large(page) {
  const timed = async (what, action) => {
    const millis = await page.evaluate(`new Promise((done) => {
      const start = performance.now(), at = (id) => document.querySelector(id);
      ${action};
      requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
    })`);
    console.log(`${what}: ${Math.round(millis)} ms`);
    assert.ok((await page.locator("*").count()) < 5000);
  };
  const loaded = await page.evaluate(() => performance.getEntriesByType("navigation")[0].duration);
  console.log(`load 100,000 paths: ${Math.round(loaded)} ms`);
  await timed("expand all", `at("#expand").click()`);
  assert.equal(await page.locator("#tree").getAttribute("aria-rowcount"), "100002");
  await timed("sort by calls", `at("#columns :nth-child(5) button").click()`);
  assert.equal((await names(page))[1], "flat49999");
  await page.locator("#tree").press("End");
  assert.equal(await selected(page), "flat0");
  await timed("functions", `at("#by-function").click()`);
  await page.locator("#by-path").click();
  await timed("search", `at("#search").value = "leaf998"; at("#search").oninput()`);
  assert.equal(await page.locator("#matches").textContent(), "50 paths found");
  await timed("zoom", `document.querySelectorAll(".frame")[1].click()`);
  assert.equal(await selected(page), "branch0");
}

module.exports = async (browser) => {
  const backgrounds = new Set();
  for (const colorScheme of ["light", "dark"]) {
    const colours = async (page) => {
      await namesStayText(page);
      backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    };
    await visit(browser, "job.html", colours, { colorScheme });
  }
  assert.equal(backgrounds.size, canPreferDark(browser) ? 2 : 1);
  await visit(browser, "job.html", mouse);
  await visit(browser, "job.html", keyboard, { colorScheme: "dark" });
  for (let seed = 0; seed < Number(randomPages); seed++) {
    const table = readFileSync(`random-${seed}.txt`, "utf8");
    await visit(browser, `random-${seed}.html`, (page) => agreesWithTable(page, table), { size: [1500, 900] });
  }
  await visit(browser, "large.html", large);
  await visit(browser, "empty.html", async (page) => {
    assert.match(await page.locator("#subtitle").textContent(), /^No scopes were recorded/);
  });
};
