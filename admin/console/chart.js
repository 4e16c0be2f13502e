import { fill, h, key, svg } from "./dom.js";
import { day, minute, time } from "./format.js";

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
 * @property {string} [note]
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
  const columns = periods.map((period) => chart.series.map((series) => Math.max(series.value(period) ?? 0, 0)));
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
      const value = Math.max(series.value(period) ?? 0, 0);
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
 * Returns a figure and a way to draw in it. Its legend gives the whole span's
 * values, or those under the pointer or the arrow keys. Drawing again keeps
 * both the focus and the place.
 */
export function chartFigure() {
  const plot = svg("svg", { preserveAspectRatio: "none", tabindex: 0, role: "img" });
  const cursor = svg("path", { class: "cursor" });
  const [title, moment, scale, times, legend, note] = [h("h2", ""), h("span", "small"), h("div", "scale"), h("div", "times"), h("div", "row"), h("p", "small caveat filled")];
  const element = h("figure", "card", h("figcaption", "row apart", title, moment), h("div", "plot", scale, plot, times), legend, note);
  /** @type {Chart} */
  let chart;
  /** @type {import("./span.js").Figures} */
  let figures;
  let at = -1;

  /** @param {number} index Of a period, or -1 for them all. */
  function point(index) {
    at = Math.min(index, figures.periods.length - 1);
    const period = figures.periods[at] ?? figures.whole;
    cursor.setAttribute("d", at < 0 ? "" : `M${at + 0.5} 0V${height}`);
    moment.textContent = at < 0 ? "" : (figures.daily ? day : time)(period.start);
    const values = chart.series.map((series) => ({ series, value: series.value(period) }));
    fill(legend, ...values.map(({ series, value }) => key(series.tone, `${series.name} ${value === undefined ? "–" : chart.format(value)}`)));
  }
  plot.addEventListener("pointermove", (event) => {
    const box = plot.getBoundingClientRect();
    point(Math.floor(((event.clientX - box.left) / box.width) * figures.periods.length));
  });
  plot.addEventListener("keydown", ({ key }) => {
    if (key !== "ArrowLeft" && key !== "ArrowRight") return;
    legend.ariaLive = "polite";
    point(at < 0 ? figures.periods.length : Math.max(at + (key === "ArrowLeft" ? -1 : 1), 0));
  });
  plot.addEventListener("blur", () => (legend.ariaLive = null));
  for (const type of ["pointerleave", "blur"]) plot.addEventListener(type, () => point(-1));

  /** @type {(chart: Chart, figures: import("./span.js").Figures) => void} */
  function draw(nextChart, nextFigures) {
    [chart, figures] = [nextChart, nextFigures];
    const { periods, daily } = figures;
    const { ticks, y } = scaleOf(chart, periods);
    const rules = svg("path", { class: "rule", d: ticks.map((tick) => `M0 ${y(tick)}H${periods.length}`).join("") });
    plot.setAttribute("viewBox", `0 0 ${periods.length} ${height}`);
    plot.ariaLabel = `${chart.title}; arrow keys read the values`;
    fill(plot, rules, ...(chart.kind === "bars" ? bars : lines)(chart, periods, y), cursor);
    fill(title, chart.title);
    fill(note, chart.note);
    fill(scale, ...ticks.map((tick) => h("span", "", chart.format(tick))));
    const [first, middle, last] = [0, periods.length >> 1, periods.length - 1].map((i) => periods[i].start);
    fill(times, ...(daily ? [day(first), day(last)] : [minute(first), minute(middle), "now"]).map((text) => h("span", "", text)));
    point(at);
  }
  return { element, draw };
}
