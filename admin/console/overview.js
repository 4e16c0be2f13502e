import { api } from "./api.js";
import { drawChart } from "./chart.js";
import { facts, fill, h, heading, key, notify, select, svg } from "./dom.js";
import { bytes, compact, count, date, dollars, dotted, duration, hits, lookups, percent } from "./format.js";

const windows = { "10m": "Last 10 minutes", "1h": "Last hour", "6h": "Last 6 hours", "24h": "Last 24 hours" };
const refreshMilliseconds = 5000;
let chosenWindow = "";

/** @type {(part: number, n: API.Counts) => number | undefined} */
const share = (part, n) => (lookups(n) ? part / lookups(n) : undefined);

/**
 * @param {keyof API.Amount} unit
 * @returns {import("./chart.js").Series[]}
 */
const savings = (unit) => [
  { name: "exact", tone: "exact", value: (p) => p.saved.exact[unit] },
  { name: "semantic", tone: "semantic", value: (p) => p.saved.semantic[unit] },
  { name: "collapsed", tone: "collapsed", value: (p) => p.saved.collapsed[unit] },
  { name: "provider’s cache", tone: "pass", value: (p) => p.saved.provider_cache[unit] },
];

/** @type {(stats: API.Stats) => import("./chart.js").Chart[]} */
const charts = (stats) => [
  {
    title: "Hit rate", kind: "lines", format: percent, top: 1,
    series: stats.mode === "shadow"
      ? [{ name: "would have hit", tone: "exact", value: (p) => share(p.requests.would_hit, p.requests) }]
      : [
          { name: "all hits", tone: "exact", value: (p) => share(hits(p.requests), p.requests) },
          { name: "semantic", tone: "semantic", value: (p) => share(p.requests.semantic, p.requests) },
        ],
  },
  {
    title: "Requests", kind: "bars", format: compact, top: 2,
    series: [
      { name: "exact", tone: "exact", value: (p) => p.requests.exact },
      { name: "semantic", tone: "semantic", value: (p) => p.requests.semantic },
      { name: "collapsed or stale", tone: "collapsed", value: (p) => p.requests.collapsed + p.requests.stale },
      { name: "miss", tone: "miss", value: (p) => p.requests.miss },
      { name: "pass", tone: "pass", value: (p) => p.requests.pass },
    ],
  },
  { title: "Dollars saved", kind: "bars", format: dollars, series: savings("dollars") },
  { title: "Tokens saved", kind: "bars", format: compact, top: 2, series: savings("tokens") },
  {
    title: "Latency", kind: "lines", format: duration, logarithmic: true,
    series: [
      { name: "hit, median", tone: "exact", value: (p) => p.hit_latency.median_ms || undefined },
      { name: "hit, p95", tone: "semantic", value: (p) => p.hit_latency.p95_ms || undefined },
      { name: "miss, median", tone: "miss", value: (p) => p.miss_latency.median_ms || undefined },
    ],
  },
  {
    title: "Estimated wrong hits", kind: "lines", format: percent, top: 2 * stats.max_wrong,
    series: [
      { name: "of semantic hits", tone: "bad", value: (p) => p.wrong_hit_rate },
      { name: "target", tone: "miss", value: () => stats.max_wrong },
    ],
  },
];

/** @type {(name: string, figure: string, note: string) => HTMLElement} */
const tile = (name, figure, note) => h("div", "card", h("p", "small", name), h("p", "figure", figure), h("p", "small", note));

/** @param {API.Stats} stats */
function tiles({ requests, ledger, evidence, ...stats }) {
  const shadow = stats.mode === "shadow";
  const rate = share(shadow ? requests.would_hit : hits(requests), requests);
  const tokens = ledger.saved.exact.tokens + ledger.saved.semantic.tokens + ledger.saved.collapsed.tokens;
  const checks = evidence.judged ? `${count(evidence.judged, "label")}; at most ${percent(evidence.upper_bound)}` : `estimated from ${count(evidence.audits, "audit")}`;
  const provider = dotted(`${dollars(ledger.spent_dollars)} spent at the provider`, ledger.provider_cache_net_dollars !== 0 && `its own cache saved ${dollars(ledger.provider_cache_net_dollars)}`);
  const wrong = stats.wrong_hit_rate;
  return h(
    "div",
    "tiles",
    tile(shadow ? "Would have hit" : "Hit rate", rate === undefined ? "–" : percent(rate), `of ${count(lookups(requests), "lookup")}`),
    tile(shadow ? "Would have saved" : "Saved, net", dollars(shadow ? ledger.shadow.dollars : ledger.net_saved_dollars), provider),
    tile(shadow ? "Tokens it would save" : "Tokens saved", compact(shadow ? ledger.shadow.tokens : tokens), dotted(count(stats.entries, "entry", "entries"), bytes(stats.bytes))),
    tile("Wrong semantic hits", wrong === undefined ? "–" : percent(wrong), wrong === undefined ? "no audit yet" : checks),
  );
}

/** @param {API.Stats} stats */
function health(stats) {
  const dependencies = Object.entries(stats.health);
  const marks = stats.series.map((period, x) => {
    const tone = period.degraded ? "bad" : Date.parse(stats.series[x + 1]?.start) <= Date.parse(stats.started) ? "miss" : "ok";
    return svg("rect", { class: `tone-${tone}`, x: x + 0.04, width: 0.92, height: 1 });
  });
  const label = stats.window.degraded ? "A dependency was down in this window" : "No dependency was down in this window";
  const unpriced = stats.ledger.models.filter((model) => !model.priced && model.provider.input > 0).map((model) => model.model);
  const troubles = dependencies.filter(([, trouble]) => trouble);
  return h(
    "section",
    "card stack",
    h("div", "row apart", h("h2", "", "Health"), h("div", "row", ...dependencies.map(([name, trouble]) => key(trouble ? "bad" : "ok", `${name} ${trouble ? "down" : "up"}`)))),
    svg("svg", { class: "strip", viewBox: `0 0 ${marks.length} 1`, preserveAspectRatio: "none", role: "img", "aria-label": label }, ...marks),
    troubles.length > 0 && facts(troubles.map(([name, trouble]) => [name, h("span", "bad", trouble)])),
    unpriced.length > 0 && h("p", "small", `Dollars leave out ${unpriced.join(", ")}, for want of a price. REPRISE_PRICES_FILE adds one.`),
  );
}

/** @type {(stats: API.Stats) => Node[]} */
const draw = (stats) => [tiles(stats), h("div", "columns", ...charts(stats).map((chart) => drawChart(chart, stats))), health(stats)];

/** @type {import("./main.js").Page} */
export async function overview(_, leaving) {
  let stats = await api.stats(chosenWindow || "1h");
  const young = Date.parse(stats.series[stats.series.length - 10].start) < Date.parse(stats.started);
  if (!chosenWindow && young) stats = await api.stats("10m");
  const picker = select("Span of the charts", windows, chosenWindow || (young ? "10m" : "1h"));
  const body = h("div", "stack", ...draw(stats));
  const refresh = () => api.stats(picker.value).then((next) => fill(body, ...draw(next)), notify);
  picker.addEventListener("change", () => {
    chosenWindow = picker.value;
    refresh();
  });
  const timer = setInterval(() => {
    if (leaving.aborted) clearInterval(timer);
    // Redrawing would take the chart from under someone who is reading it.
    else if (!document.hidden && !body.querySelector("svg:hover, :focus")) refresh();
  }, refreshMilliseconds);
  return [heading("Overview", dotted(`Totals since ${date(stats.started)}`, stats.mode === "shadow" && "shadow mode", `version ${stats.version}`), picker), body];
}
