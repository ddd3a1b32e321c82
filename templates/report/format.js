// Numbers, times and names as people read them.
"use strict";

const numberFormats = new Map();

/** With `digits` significant digits, though never fewer than the whole part has. */
function formatNumber(number, digits = 4) {
  const size = Math.abs(number);
  if (size !== 0 && (size < 1e-4 || size >= 1e12)) return Number(number.toPrecision(digits)).toExponential();
  const kept = Math.min(21, Math.max(digits, Math.floor(Math.log10(size)) + 1));
  if (!numberFormats.has(kept))
    numberFormats.set(kept, new Intl.NumberFormat("en-US", { maximumSignificantDigits: kept }));
  return numberFormats.get(kept).format(number);
}

/** For where there is little room: 12.5k, 3M. */
function formatBriefly(number, digits = 3) {
  const [size, prefix] =
    [
      [1e9, "G"],
      [1e6, "M"],
      [1e3, "k"],
    ].find(([size]) => Math.abs(number) >= size) ?? [];
  const needsPrefix = Math.abs(number) >= 1e4 && Math.abs(number) < 1e12;
  return needsPrefix ? formatNumber(number / size, digits) + prefix : formatNumber(number, digits);
}

/** The unit in which a length of time reads best, and its seconds. */
function timeUnit(seconds) {
  return seconds >= 3 * 3600 ? ["h", 3600] : seconds >= 300 ? ["min", 60] : ["s", 1];
}

function formatSeconds(seconds) {
  const [unit, size] = timeUnit(seconds);
  return `${formatNumber(seconds / size, 3)} ${unit}`;
}

function formatTime(timestamp) {
  return `${timestamp.slice(0, 10)} ${timestamp.slice(11, 16)} UTC`;
}

function counted(number, noun) {
  return `${formatNumber(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** Without a terminal's colours, and without the control characters that XML forbids in a saved plot. */
function printable(text) {
  return text.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "").replace(/[\x00-\x08\x0b-\x1f\x7f\ufffe\uffff]/g, "\ufffd");
}

/** Cuts out the middle, since paths and names tend to differ at their ends. */
function shortened(text, most) {
  const characters = [...text];
  if (characters.length <= most) return text;
  const head = Math.floor(most / 3);
  return [...characters.slice(0, head), "…", ...characters.slice(characters.length - (most - head - 1))].join("");
}
