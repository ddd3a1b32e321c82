// A metric over two axes, as colours.
"use strict";

/** From light to dark, so that the order survives in grey. */
const HEAT = [[240, 247, 225], [170, 219, 190], [72, 175, 196], [36, 108, 180], [20, 44, 104]];

function heatColour(share) {
  const place = share * (HEAT.length - 1);
  const index = Math.min(HEAT.length - 2, Math.floor(place));
  const mixed = HEAT[index].map((from, channel) => Math.round(from + (HEAT[index + 1][channel] - from) * (place - index)));
  return `rgb(${mixed})`;
}

function drawHeatKey({ right, top, bottom }, low, high) {
  const steps = 32;
  const height = (bottom - top) / steps;
  const band = (_, index) =>
    svg("rect", { x: right + 8, y: tenths(bottom - (index + 1) * height), width: 8, height: tenths(height + 0.1), fill: heatColour(index / (steps - 1)) });
  const style = { fill: PLOT.muted, "font-size": 10 };
  return [
    svg("g", { "shape-rendering": "crispEdges" }, Array.from({ length: steps }, band)),
    caption(right + 20, top + 8, formatBriefly(high), style),
    caption(right + 20, bottom, formatBriefly(low), style),
  ];
}

/** `series` are the rows. A point at which no job has given a value is grey. */
function heatMap({ title, notes, label, series, x, by, isLog }) {
  const [low, high] = extent(measured(series).map((point) => point.mean));
  if (low > high) return null;
  const place = isLog && low > 0 ? Math.log : (number) => number;
  const shareOf = (mean) => (high > low ? (place(mean) - place(low)) / (place(high) - place(low)) : 0.5);
  const codes = codesOf(series, x);
  const places = new Map(codes.map((code, index) => [code, index]));

  const cells = (area) => {
    const [width, height] = [(area.right - area.left) / codes.length, (area.bottom - area.top) / series.length];
    const gap = Math.min(width, height) > 10 ? 1.5 : 0;
    const cell = (point, name, row) => {
      const [left, top] = [area.left + places.get(point.code) * width, area.bottom - (row + 1) * height];
      const [hasValue, share] = [point.n > 0, shareOf(point.mean)];
      const tip = `${x.name}=${x.nameOf(point.code)}, ${by.name}=${name}: ${hasValue ? describeStatistics(point) : "no result"}`;
      const box = { x: (left + gap / 2).toFixed(2), y: (top + gap / 2).toFixed(2), width: (width - gap).toFixed(3), height: (height - gap).toFixed(3) };
      const text = hasValue ? formatBriefly(point.mean) : "×";
      const style = { "text-anchor": "middle", "font-size": 10, "pointer-events": "none", fill: share > 0.6 ? "#ffffff" : PLOT.ink };
      return [
        svg("rect", { class: "cell", ...box, fill: hasValue ? heatColour(share) : "#dcdfe4" }, svg("title", {}, tip)),
        height >= 14 && width >= 32 && textWidth(text, 10) < width - 2 && caption(left + width / 2, top + height / 2 + 3.5, text, style),
      ];
    };
    return svg("g", { "shape-rendering": "crispEdges" }, series.map(({ name, points }, row) => points.map((point) => cell(point, name, row))));
  };
  return {
    title,
    notes: [...notes, `colour: ${label}`],
    x: bandScale(x.label, codes.map((code) => x.nameOf(code))),
    y: bandScale(by.label, series.map((one) => one.name)),
    inset: 60,
    draw: (area) => [cells(area), drawHeatKey(area, low, high)],
  };
}
