import { chartFigure } from "./chart.js";
import { empty, field, fill, h, heading, key, select, svg } from "./dom.js";
import { bytes, compact, count, date, day, dollars, dotted, duration, hits, lookups, percent, whole } from "./format.js";
import { figuresFor, spans } from "./span.js";

/** @typedef {import("./span.js").Figures} Figures */

const refreshMilliseconds = 5000;
const chosen = { span: "", from: "", to: "" };

/** @type {(part: number, n: API.Counts) => number | undefined} */
const share = (part, n) => (lookups(n) ? part / lookups(n) : undefined);

/** @param {Figures} figures */
function leftOut({ unpriced }) {
  const names = unpriced.slice(0, 3).join(", ") + (unpriced.length > 3 ? ` and ${whole(unpriced.length - 3)} more` : "");
  return names && `Leaves out ${names}: no price is known.`;
}

/** @type {(unit: keyof API.Amount, shadow: boolean) => import("./chart.js").Series[]} */
function savings(unit, shadow) {
  if (shadow) return [{ name: "would have saved", tone: "exact", value: (p) => p.shadow[unit] }];
  /** @type {(keyof API.Savings)[]} */
  const causes = ["exact", "semantic", "approved", "collapsed"];
  return causes.map((name) => ({ name, tone: name, value: (p) => p.saved[name][unit] }));
}

/** @type {(figures: Figures) => import("./chart.js").Chart[]} */
function charts(figures) {
  const shadow = figures.stats.mode === "shadow";
  /** @type {(keyof API.Counts)[]} */
  const outcomes = ["exact", "semantic", "approved", "collapsed", "stale", "miss", "failed", "pass"];
  const seen = outcomes.filter((name) => figures.whole.requests[name] > 0 || name === "exact" || name === "miss");
  /** @type {import("./chart.js").Chart[]} */
  const all = [
    {
      title: "Hit rate", kind: "lines", format: percent, top: 1,
      series: shadow
        ? [{ name: "would have hit", tone: "exact", value: (p) => share(p.requests.would_hit, p.requests) }]
        : [
            { name: "all hits", tone: "exact", value: (p) => share(hits(p.requests), p.requests) },
            { name: "semantic", tone: "semantic", value: (p) => share(p.requests.semantic, p.requests) },
          ],
    },
    { title: "Requests", kind: "bars", format: compact, top: 2, series: seen.map((name) => ({ name, tone: name, value: (p) => p.requests[name] })) },
    {
      title: "Dollars saved", kind: "bars", format: dollars, note: leftOut(figures),
      series: [...savings("dollars", shadow), { name: "provider’s cache", tone: "pass", value: (p) => p.provider_cache_net_dollars }],
    },
    { title: "Tokens saved", kind: "bars", format: compact, top: 2, series: savings("tokens", shadow) },
    {
      title: "Latency", kind: "lines", format: duration, logarithmic: true,
      series: [
        { name: "hit, median", tone: "exact", value: (p) => p.hit_latency.median_ms || undefined },
        { name: "hit, p95", tone: "semantic", value: (p) => p.hit_latency.p95_ms || undefined },
        { name: "miss, median", tone: "miss", value: (p) => p.miss_latency.median_ms || undefined },
      ],
    },
    {
      title: "Wrong semantic hits", kind: "lines", format: percent, top: 2 * figures.stats.max_wrong,
      series: [
        { name: "estimate", tone: "bad", value: (p) => p.wrong_hit_rate },
        { name: "at most", tone: "pass", value: (p) => p.wrong_hit_interval?.high },
        { name: "target", tone: "miss", value: () => figures.stats.max_wrong },
      ],
    },
  ];
  return figures.daily ? all.slice(0, 4) : all; // the ledger has no latencies and no checks
}

/** @type {(name: string, figure: string, note: string, caveat?: string) => HTMLElement} */
const tile = (name, figure, note, caveat) => h("div", "card", h("p", "small", name), h("p", "figure", figure), h("p", "small", note), caveat && h("p", "small caveat", caveat));

/** @param {API.Stats} stats */
function wrongTile({ wrong_hit_rate: rate = 0, wrong_hit_interval: interval }) {
  if (!interval) return tile("Wrong semantic hits", "–", "no check yet");
  const note = `95% interval around ${percent(rate)}, from ${count(interval.checks, "check")} since start-up`;
  return tile("Wrong semantic hits", `${percent(interval.low).slice(0, -1)}–${percent(interval.high)}`, note);
}

/** @param {Figures} figures */
function tiles(figures) {
  const { stats, whole: span } = figures;
  const { requests, saved } = span;
  const shadow = stats.mode === "shadow";
  const rate = share(shadow ? requests.would_hit : hits(requests), requests);
  const tokens = saved.exact.tokens + saved.semantic.tokens + saved.approved.tokens + saved.collapsed.tokens;
  const provider = dotted(`${dollars(span.spent_dollars)} spent at the provider`, span.provider_cache_net_dollars !== 0 && `its own cache saved ${dollars(span.provider_cache_net_dollars)}`);
  const size = stats.health.store ? "" : `${count(stats.entries, "entry", "entries")} now, ${bytes(stats.bytes)}`;
  const failed = requests.failed ? `Leaves out ${count(requests.failed, "failed request")}.` : "";
  return [
    tile(shadow ? "Would have hit" : "Hit rate", rate === undefined ? "–" : percent(rate), `of ${count(lookups(requests), "lookup")}`, failed),
    tile(shadow ? "Would have saved" : "Saved, net", dollars(shadow ? span.shadow.dollars : span.net_saved_dollars), provider, leftOut(figures)),
    tile(shadow ? "Tokens it would save" : "Tokens saved", compact(shadow ? span.shadow.tokens : tokens), size),
    wrongTile(stats),
  ];
}

/** @param {Figures} figures */
function health({ stats, daily }) {
  const marks = stats.series.map((period, x) => {
    const tone = period.degraded ? "bad" : Date.parse(stats.series[x + 1]?.start) <= Date.parse(stats.started) ? "miss" : "ok";
    return svg("rect", { class: `tone-${tone}`, x: x + 0.04, width: 0.92, height: 1 });
  });
  const label = stats.window.degraded ? "A dependency was down in this span" : "No dependency was down in this span";
  const states = Object.entries(stats.health).map(([name, trouble]) => key(trouble ? "bad" : "ok", `${name} ${trouble ? "down" : "up"}`));
  return [
    h("div", "row apart", h("h2", "", "Health"), h("div", "row", ...states)),
    !daily && svg("svg", { class: "strip", viewBox: `0 0 ${marks.length} 1`, preserveAspectRatio: "none", role: "img", "aria-label": label }, ...marks),
  ];
}

/** @param {Figures} figures */
function scope({ stats, daily, periods }) {
  const whose = daily ? `All replicas, ${day(periods[0].start)} to ${day(periods[periods.length - 1].start)} (UTC)` : `This replica, which started ${date(stats.started)}`;
  return dotted(whose, stats.mode === "shadow" && "shadow mode", `version ${stats.version}`);
}

/** Returns the page's body and a way to draw in it. The charts stay in place, so none loses the focus. */
function board() {
  const [tileRow, chartRows, healthCard] = [h("div", "tiles"), h("div", "columns"), h("section", "card stack")];
  /** @type {ReturnType<typeof chartFigure>[]} */
  const drawn = [];
  /** @param {Figures} figures */
  function draw(figures) {
    fill(tileRow, ...tiles(figures));
    fill(healthCard, ...health(figures));
    const wanted = charts(figures);
    wanted.forEach((chart, i) => (drawn[i] ??= chartFigure()).draw(chart, figures));
    chartRows.classList.toggle("wide", figures.daily);
    if (chartRows.children.length !== wanted.length) fill(chartRows, ...wanted.map((_, i) => drawn[i].element));
  }
  return { element: h("div", "stack", tileRow, chartRows, healthCard), draw };
}

/** @type {import("./main.js").Page} */
export async function overview(_, leaving) {
  const { stats } = await figuresFor("1h", "", "");
  const young = Date.parse(stats.series[stats.series.length - 10].start) < Date.parse(stats.started);
  const picker = select("Span", spans, chosen.span || (young ? "10m" : "1h"));
  const today = new Date(stats.series[stats.series.length - 1].start).toISOString().slice(0, 10);
  const from = h("input", { type: "date", name: "from", value: chosen.from || `${today.slice(0, 8)}01` });
  const to = h("input", { type: "date", name: "to", value: chosen.to || today });
  const days = h("div", "row", field("From", from), field("To", to));
  const title = heading("Overview", "", picker);
  const [body, failure] = [board(), empty("")];
  const choice = () => [picker.value, from.value, to.value].join();

  let shown = "";
  async function refresh() {
    const asked = choice();
    days.hidden = picker.value !== "days";
    const figures = await figuresFor(picker.value, from.value, to.value).catch((/** @type {Error} */ error) => error);
    if (asked !== choice()) return;
    if (figures instanceof Error) {
      failure.textContent = figures.message;
    } else {
      fill(/** @type {Element} */ (title.querySelector("p")), scope(figures));
      body.draw(figures);
      shown = asked;
    }
    // Figures that could not be renewed are dimmed. Those of another span are not shown.
    body.element.classList.toggle("stale", figures instanceof Error);
    body.element.hidden = shown !== asked;
    failure.hidden = !(figures instanceof Error);
  }
  async function keepRefreshing() {
    if (leaving.aborted) return;
    if (!document.hidden) await refresh();
    setTimeout(keepRefreshing, refreshMilliseconds);
  }
  for (const control of [picker, from, to]) {
    control.addEventListener("change", () => {
      Object.assign(chosen, { span: picker.value, from: from.value, to: to.value });
      refresh();
    });
  }
  await refresh();
  setTimeout(keepRefreshing, refreshMilliseconds);
  return [title, days, failure, body.element];
}
