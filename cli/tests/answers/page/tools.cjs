// What the checks of the page share.

const assert = require("node:assert/strict");
const { resolve } = require("node:path");
const { pathToFileURL } = require("node:url");

/** Debian's Firefox cannot be told what its user prefers. */
const canPreferDark = (browser) => browser.browserType().name() === "chromium";
const NO_PREFERENCES = { colorScheme: null, reducedMotion: null, forcedColors: null, contrast: null };

/**
 * Runs `check` on a page, which must log no error, open no dialog and ask for no other file. A failure
 * sets the exit status, and the other checks still run.
 */
async function visit(browser, file, check, { colorScheme = "light", size: [width, height] = [1280, 900] } = {}) {
  const page = await browser.newPage({ ...(canPreferDark(browser) ? { colorScheme } : NO_PREFERENCES), viewport: { width, height } });
  const url = pathToFileURL(resolve(file)).href;
  const problems = [];
  page.on("console", (message) => problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("dialog", (dialog) => problems.push("a dialog") && dialog.dismiss());
  page.on("request", (request) => [url, "data:,"].includes(request.url().split("#")[0]) || problems.push(request.url()));
  const name = `${browser.browserType().name()}-${file}-${check.name}-${width}-${colorScheme}`;
  try {
    await page.goto(url);
    await check(page);
    assert.deepEqual(problems, []);
  } catch (error) {
    console.error(`${name}: ${error.stack}`, problems);
    process.exitCode = 1;
  }
  if (check.name) await page.screenshot({ path: `${name}.png` });
  await page.close();
}

/**
 * Finds elements and calls `read` on them in one step. A locator takes two, and between them a scroll
 * or a resize can make the page replace its rows and frames with new ones.
 */
const measure = (page, selector, read) => page.evaluate(`(${read})([...document.querySelectorAll(${JSON.stringify(selector)})])`);

const names = (page) => page.locator("#rows .name").allTextContents();
const selected = (page) => page.locator("#rows [aria-selected=true] .name").textContent();
const row = (page, name) => page.locator("#rows .name").getByText(name, { exact: true });
const frame = (page, text) => page.locator(".frame", { hasText: text });
const fillsWidth = async (page, text) =>
  Math.abs((await frameWidth(page, text)) - (await page.locator("#frames").boundingBox()).width) < 1;

async function frameWidth(page, text) {
  const frames = await measure(page, ".frame", (all) => all.map((each) => [each.textContent, each.getBoundingClientRect().width]));
  const found = frames.filter(([label]) => label.includes(text));
  assert.equal(found.length, 1, text);
  return found[0][1];
}

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

module.exports = { visit, canPreferDark, names, selected, row, frame, fillsWidth, frameWidth, measure, press };
