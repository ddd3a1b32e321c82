// The frame of a plot: title, legend, axes, and the button that saves it. The SVG needs no style sheet.
"use strict";

const PLOT = { height: 310, font: "Helvetica, Arial, sans-serif", ink: "#1c2430", muted: "#5d6877", grid: "#e8ebef" };
/** They stay apart for the commonest kinds of colour blindness, and in grey the marks do. */
const COLOURS = ["#1f6fc0", "#e07b1a", "#1d9a78", "#c8405e", "#7d5bc0", "#55b4e6", "#8c6239", "#3a4350"];
const MARKS = [
  "m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0",
  "m-2.9-2.9h5.8v5.8h-5.8z",
  "m0-4l3.8 6.6h-7.6z",
  "m0-4l4 4l-4 4l-4-4z",
  "m0 4l3.8-6.6h-7.6z",
];

const colourOf = (index) => COLOURS[index % COLOURS.length];
const tenths = (number) => Math.round(number * 10) / 10;
const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, size = 11) {
  ruler.font = `${size}px ${PLOT.font}`;
  return ruler.measureText(text).width;
}

function fitted(text, room, size = 11) {
  let most = Math.min(text.length, Math.ceil(room / 2));
  while (most > 4 && textWidth(shortened(text, most), size) > room) most--;
  return shortened(text, most);
}

function caption(x, y, text, attributes = {}) {
  return svg("text", { x: tenths(x), y: tenths(y), ...attributes }, text);
}

function stroke(path, colour, attributes = {}) {
  return svg("path", { d: path, fill: "none", stroke: colour, ...attributes });
}

function marker(x, y, index, tip) {
  const d = `M${tenths(x)} ${tenths(y)}${MARKS[index % MARKS.length]}`;
  return svg("path", { d, fill: colourOf(index) }, tip && svg("title", {}, tip));
}

/** `entries` have a `name`, and a function `sign(x, y)` unless they only introduce the others. */
function drawLegend(entries, top, room) {
  let [x, y] = [2, top];
  const parts = entries.map(({ name, sign }) => {
    const [text, indent] = [fitted(name, 200), sign ? 15 : 0];
    const width = indent + textWidth(text) + 11;
    if (x > 2 && x + width > room) [x, y] = [2, y + 16];
    const part = [sign?.(x + 6, y + 6), caption(x + indent, y + 10, text, { fill: sign ? PLOT.ink : PLOT.muted })];
    x += width;
    return part;
  });
  return { parts, bottom: entries.length ? y + 16 : top };
}

/** The ticks that have room for their text, where `needs(tick)` is the share of the axis that one takes. */
function spacedTicks(scale, needs) {
  const ticks = scale.isBands && scale.ticks.length > 200 ? spread(scale.ticks, 12) : scale.ticks;
  const fits = (list) =>
    list.slice(1).every((tick, index) => Math.abs(tick.at - list[index].at) >= (needs(tick) + needs(list[index])) / 2);
  for (let every = 1; ; every++) {
    const kept = ticks.filter((_, index) => index % every === 0);
    if (fits(kept)) return kept;
  }
}

/** At most `most` of `items`, evenly spaced from the first to the last. */
function spread(items, most) {
  if (items.length <= most) return items;
  return Array.from({ length: most }, (_, index) => items[Math.round((index * (items.length - 1)) / (most - 1))]);
}

function drawAxes(x, y, xTicks, yTicks, { left, right, top, bottom, px, py }) {
  const middle = { "text-anchor": "middle" };
  const lines = y.isBands
    ? x.isBands
      ? []
      : xTicks.map(({ at }) => `M${px(at)} ${top}V${bottom}`)
    : yTicks.map(({ at }) => `M${left} ${py(at)}H${right}`);
  return [
    stroke(lines.join(""), PLOT.grid),
    stroke(`M${left} ${bottom}H${right}${xTicks.map(({ at }) => `M${px(at)} ${bottom}v4`).join("")}`, "#aab2be"),
    xTicks.map(({ at, text }) => caption(px(at), bottom + 16, text, { ...middle, fill: PLOT.muted })),
    yTicks.map(({ at, text }) => caption(left - 6, py(at) + 4, text, { "text-anchor": "end", fill: PLOT.muted })),
    caption((left + right) / 2, bottom + 33, fitted(x.label, right - left), middle),
    caption(-(top + bottom) / 2, 11, fitted(y.label, bottom - top + 30), { ...middle, transform: "rotate(-90)" }),
  ];
}

/**
 * `draw(area)` makes the content. `area.x` and `area.y` place a value of each scale, and `area` has the four edges.
 * `notes` go below the title, and `inset` is room to keep free at the right.
 */
function drawFigure({ title, notes = [], legend = [], x, y, inset = 12, draw }, width) {
  const subtitle = notes.filter(Boolean).join(" · ");
  const key = drawLegend(legend, 36, width);
  const [top, bottom] = [key.bottom + 10, PLOT.height - 38];
  const shorten = (room) => (tick) => ({ ...tick, text: fitted(tick.text, room) });
  const yTicks = spacedTicks(y, () => 13 / (bottom - top)).map(shorten(190));
  const left = Math.ceil(Math.max(...yTicks.map((tick) => textWidth(tick.text)), 10)) + (y.label ? 26 : 8);
  const right = width - inset;
  const room = Math.max(56, (right - left) / x.ticks.length - 8);
  const xTicks = spacedTicks(
    x,
    (tick) => (Math.min(room, textWidth(tick.text)) + (x.ticks.length > 20 ? 24 : 6)) / (right - left),
  ).map(shorten(room));
  const px = (at) => tenths(left + at * (right - left));
  const py = (at) => tenths(y.isBands && y.fromTop ? top + at * (bottom - top) : bottom - at * (bottom - top));
  const area = {
    width,
    left,
    right,
    top,
    bottom,
    px,
    py,
    x: (value) => px(x.at(value)),
    y: (value) => py(y.at(value)),
  };

  const { height } = PLOT;
  const picture = svg(
    "svg",
    {
      viewBox: `0 0 ${width} ${height}`,
      width,
      height,
      role: "img",
      "aria-label": title,
      "font-family": PLOT.font,
      "font-size": 11,
      fill: PLOT.ink,
    },
    svg("rect", { width, height, fill: "#ffffff" }),
    caption(2, 13, fitted(title, width - 90, 13), { "font-size": 13, "font-weight": "bold" }),
    caption(2, 29, [fitted(subtitle, width - 4), svg("title", {}, subtitle)], { fill: PLOT.muted }),
    key.parts,
    drawAxes(x, y, xTicks, yTicks, area),
    draw(area),
  );
  return html("figure", {}, picture, html("button", { click: () => savePicture(picture, title) }, "Save SVG"));
}

/** Fewer plots are wider and not larger, so that text has one size all over the page. */
function plotRow(...given) {
  const plots = given.flat().filter(Boolean);
  if (plots.length === 0) return html("p", { class: "muted" }, "No job with these settings has a result.");
  const width = plots.length > 2 ? 430 : 650;
  return html(
    "div",
    { class: "plots", style: `--plot: ${width}px` },
    plots.map((plot) => drawFigure(plot, width)),
  );
}

function savePicture(picture, title) {
  const file = new Blob([new XMLSerializer().serializeToString(picture)], { type: "image/svg+xml" });
  const name = title
    .replace(/[^\w.]+/g, "-")
    .replace(/^-|-$/g, "")
    .slice(0, 100);
  const link = html("a", { href: URL.createObjectURL(file), download: `${name || "plot"}.svg` });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
