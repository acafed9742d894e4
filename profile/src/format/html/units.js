// Numbers in words, as the table has them.

/** @param {number} value @param {number} unit @returns {string} Three significant digits. */
function inUnit(value, unit) {
  /** @type {(decimals: number) => number} */
  const rounded = (decimals) => Math.round((value * 10 ** decimals) / unit);
  const decimals = [2, 1].find((decimals) => rounded(decimals) < 1000) ?? 0;
  return (rounded(decimals) / 10 ** decimals).toFixed(decimals);
}

/** @param {number | undefined} nanos @returns {string} As in the table. */
function duration(nanos) {
  if (nanos === undefined) return "";
  if (data.stepsOfWeight > 0) return decimal(nanos / data.stepsOfWeight);
  if (nanos < 999.5) return nanos === 0 ? "0" : `${Math.round(nanos)} ns`;
  /** @type {[size: number, limit: number, name: string][]} */
  const units = [[1e3, 999.5, "µs"], [1e6, 999.5, "ms"], [1e9, 9999.5, "s"]];
  const [size, , name] = units.find(([size, limit]) => nanos / size < limit) ?? [3.6e12, 0, "h"];
  return `${inUnit(nanos, size)} ${name}`;
}

/** @param {number} count @returns {string} */
function amount(count) {
  if (count < 1e5) return String(count);
  const power = Math.floor(Math.log10(count / 0.9995) / 3);
  return inUnit(count, 1000 ** power) + " kMGTPE"[power];
}

/** @param {number} count @param {string} noun @returns {string} */
function plural(count, noun) {
  return `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} value @returns {string} Any number, such as a gauge's or a weight of folded stacks. */
function decimal(value) {
  return value >= 1000 && value < 1e18 ? amount(Math.round(value)) : String(Number(value.toPrecision(4)));
}

/** @param {number} count @returns {string} Such as `1.50 MB`. */
function bytes(count) {
  return `${amount(Math.round(count)).replace(/[a-z]?$/i, " $&")}B`;
}

/** @param {number} fraction @returns {string} */
function percent(fraction) {
  return `${(100 * fraction).toFixed(fraction < 0.9995 ? 1 : 0)}%`;
}
