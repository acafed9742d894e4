// Drives the pages in the current folder. The first argument is `chromium` or `firefox`, which is
// looked for on PATH unless the variable CHROMIUM or FIREFOX names it.

const { existsSync } = require("node:fs");
const { delimiter, join } = require("node:path");
const playwright = require("playwright-core");

async function main(name) {
  const places = process.env.PATH.split(delimiter).flatMap((dir) => [join(dir, name), join(dir, `${name}-esr`)]);
  const executablePath = process.env[name.toUpperCase()] ?? places.find(existsSync);
  const browser = await playwright[name].launch({ executablePath, ...(name === "firefox" && { channel: "moz-firefox" }) });
  console.log(name);
  try {
    for (const checks of ["basics", "answers", "navigation"]) await require(`./${checks}.cjs`)(browser);
  } finally {
    await browser.close();
  }
}

main(process.argv[2]);
