import { fill, h, key, svg } from "./dom.js";
import { minute, time } from "./format.js";

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {string} tone
 * @property {(period: API.Period) => number | undefined} value
 *
 * @typedef {object} Chart
 * @property {string} title
 * @property {"bars" | "lines"} kind Bars are stacked.
 * @property {Series[]} series
 * @property {(n: number) => string} format
 * @property {number} [top] The least value at the top of the scale.
 * @property {boolean} [logarithmic]
 */

const height = 100;

/** @param {number} n */
function roundUp(n) {
  const power = 10 ** Math.floor(Math.log10(n));
  return ([1, 2, 4, 6, 8].find((step) => step * power >= n) ?? 10) * power;
}

/**
 * @param {Chart} chart
 * @param {API.Period[]} periods
 * @returns {{ticks: number[], y: (n: number) => number}} The ticks run from the top down.
 */
function scaleOf(chart, periods) {
  const columns = periods.map((period) => chart.series.map((series) => series.value(period) ?? 0));
  const values = (chart.kind === "bars" ? columns.map((column) => column.reduce((a, b) => a + b)) : columns.flat()).filter((n) => n > 0);
  if (chart.logarithmic && values.length) {
    const low = Math.floor(Math.log10(Math.min(...values)));
    const half = Math.max(Math.ceil((Math.log10(Math.max(...values)) - low) / 2), 1);
    return { ticks: [2, 1, 0].map((i) => 10 ** (low + i * half)), y: (n) => height * (1 - (Math.log10(n) - low) / (2 * half)) };
  }
  const top = roundUp(Math.max(...values, chart.top ?? 0) || 1);
  return { ticks: [top, top / 2, 0], y: (n) => height * (1 - n / top) };
}

/** @type {(chart: Chart, periods: API.Period[], y: (n: number) => number) => Element[]} */
function bars(chart, periods, y) {
  return periods.flatMap((period, x) => {
    let below = 0;
    return chart.series.flatMap((series) => {
      const value = series.value(period) ?? 0;
      below += value;
      return value > 0 ? [svg("rect", { class: `tone-${series.tone}`, x: x + 0.12, width: 0.76, y: y(below), height: height - y(value) })] : [];
    });
  });
}

/** @type {(chart: Chart, periods: API.Period[], y: (n: number) => number) => Element[]} */
function lines(chart, periods, y) {
  return chart.series.flatMap((series) => {
    const points = periods.map(series.value).map((value, x) => (value === undefined ? "" : `${x + 0.5} ${y(value)}`));
    const line = points.map((point, x) => point && (points[x - 1] ? "L" : "M") + point);
    const alone = points.map((point, x) => (point && !points[x - 1] && !points[x + 1] ? `M${point}h0` : ""));
    return [svg("path", { class: `tone-${series.tone}`, d: line.join("") }), svg("path", { class: `dots tone-${series.tone}`, d: alone.join("") })];
  });
}

/**
 * Draws a chart. Its legend gives the whole window's values, or those under
 * the pointer or the arrow keys.
 * @param {Chart} chart
 * @param {API.Stats} stats
 */
export function drawChart(chart, { series: periods, window: whole }) {
  const { ticks, y } = scaleOf(chart, periods);
  const cursor = svg("path", { class: "cursor" });
  const rules = svg("path", { class: "rule", d: ticks.map((tick) => `M0 ${y(tick)}H${periods.length}`).join("") });
  const plot = svg(
    "svg",
    { viewBox: `0 0 ${periods.length} ${height}`, preserveAspectRatio: "none", tabindex: 0, role: "img", "aria-label": `${chart.title}; arrow keys read the values` },
    rules,
    ...(chart.kind === "bars" ? bars : lines)(chart, periods, y),
    cursor,
  );
  const legend = h("div", { class: "row", "aria-live": "polite" });
  const moment = h("span", "small");
  let at = -1;
  /** @param {number} index Of a period, or -1 for them all. */
  const point = (index) => {
    at = Math.min(index, periods.length - 1);
    const period = periods[at] ?? whole;
    cursor.setAttribute("d", at < 0 ? "" : `M${at + 0.5} 0V${height}`);
    moment.textContent = at < 0 ? "" : time(period.start);
    const values = chart.series.map((series) => ({ series, value: series.value(period) }));
    fill(legend, ...values.map(({ series, value }) => key(series.tone, `${series.name} ${value === undefined ? "–" : chart.format(value)}`)));
  };
  plot.addEventListener("pointermove", (event) => {
    const box = plot.getBoundingClientRect();
    point(Math.floor(((event.clientX - box.left) / box.width) * periods.length));
  });
  plot.addEventListener("keydown", ({ key }) => {
    if (key === "ArrowLeft" || key === "ArrowRight") point(at < 0 ? periods.length : Math.max(at + (key === "ArrowLeft" ? -1 : 1), 0));
  });
  for (const type of ["pointerleave", "blur"]) plot.addEventListener(type, () => point(-1));
  point(-1);

  const scale = h("div", "scale", ...ticks.map((tick) => h("span", "", chart.format(tick))));
  const times = h("div", "times", h("span", "", minute(periods[0].start)), h("span", "", minute(periods[periods.length / 2].start)), h("span", "", "now"));
  return h("figure", "card", h("figcaption", "row apart", h("h2", "", chart.title), moment), h("div", "plot", scale, plot, times), legend);
}
