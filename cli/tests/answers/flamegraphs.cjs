// Drives the pictures that flamegraphs.rs wrote into the current folder. CHROMIUM names the browser.

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { resolve } = require("node:path");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

/** The label and width of each frame in view, for the picture before and the picture after. */
const inView = (page) =>
  page.$$eval(".panel", (panels) =>
    panels.map((panel) =>
      [...panel.querySelectorAll("g:not(.hidden)")].map((frame) => [
        frame.lastChild.textContent,
        Math.round(frame.querySelector("rect").getAttribute("width")),
      ]),
    ),
  );

async function theDiffZoomsAndSearches(page) {
  await page.goto(pathToFileURL(resolve("diff.svg")).href);
  const whole = await inView(page);

  await page.locator(".panel .failed").last().click();
  const [before, after] = await inView(page);
  const label = "parse +500 ms (+50.0%)";
  assert.deepEqual([before.at(-1), after.at(-1)], [[label, 783], [label, 1175]]);
  assert.equal(after.length, 3, "only the path and its callers stay");
  await page.click("#reset");
  assert.deepEqual(await inView(page), whole, "the script labels frames as the file does");

  for (const [query, paths] of [["PARSE", 2], ["load > parse", 1], ["nothing", 0]]) {
    page.once("dialog", (dialog) => dialog.accept(query));
    await page.keyboard.press("/");
    assert.equal(await page.locator(".match").count(), 2 * paths);
    assert.match(await page.textContent("#found"), new RegExp(`^${paths} path`));
  }
  await page.keyboard.press("Escape");
  assert.equal(await page.textContent("#found"), "");
}

async function searchCanBeSeen(page, file) {
  await page.goto(pathToFileURL(resolve(file)).href);
  assert.equal(await page.textContent("#search"), "Search");
  assert.equal(await page.$eval("#search", (button) => getComputedStyle(button).opacity), "1");
}

async function main() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"]).toString().trim();
  const browser = await chromium.launch({ executablePath });
  try {
    const page = await browser.newPage();
    page.on("pageerror", assert.ifError);
    await theDiffZoomsAndSearches(page);
    for (const file of ["diff.svg", "plain.svg"]) await searchCanBeSeen(page, file);
  } finally {
    await browser.close();
  }
}

main();
