// The figures for a span: up to a day from this replica's memory, and longer from the ledger.
import { api } from "./api.js";

/**
 * @typedef {object} Figures
 * @property {API.Stats} stats
 * @property {API.Period} whole
 * @property {API.Period[]} periods
 * @property {boolean} daily The periods are days of the ledger.
 * @property {string[]} unpriced
 */

const dayMilliseconds = 24 * 3600 * 1000;
const windows = { "10m": "Last 10 minutes", "1h": "Last hour", "6h": "Last 6 hours", "24h": "Last 24 hours" };
export const spans = { ...windows, "1d": "Today", "7d": "Last 7 days", "30d": "Last 30 days", month: "This month", "90d": "Last 90 days", "365d": "Last 365 days", days: "Other days…" };

/** @type {(day: string, days: number) => string} */
const later = (day, days) => new Date(Date.parse(day) + days * dayMilliseconds).toISOString().slice(0, 10);

/** @type {(day: string, row?: API.ReportRow) => API.Period} */
function periodOf(day, row) {
  /** @param {string} cause */
  const n = (cause) => row?.causes?.[cause]?.requests ?? 0;
  /** @param {string} cause */
  const saved = (cause) => ({ tokens: row?.causes?.[cause]?.tokens_saved ?? 0, dollars: row?.causes?.[cause]?.dollars_saved ?? 0 });
  const unknown = { median_ms: 0, p95_ms: 0 };
  const providerCache = row?.dollars_provider_cache ?? 0;
  return {
    start: day, degraded: false, hit_latency: unknown, miss_latency: unknown,
    requests: {
      exact: n("exact"), semantic: n("semantic"), approved: n("approved"), collapsed: n("collapsed"), stale: n("stale"),
      miss: n("miss"), failed: n("failed"), pass: n("pass"), rejected: n("rejected"), would_hit: row?.shadow_hits ?? 0,
    },
    saved: { exact: saved("exact"), semantic: saved("semantic"), approved: saved("approved"), collapsed: saved("collapsed"), provider_cache: { tokens: 0, dollars: providerCache } },
    shadow: { tokens: row?.tokens_shadow ?? 0, dollars: row?.dollars_shadow ?? 0 },
    spent_dollars: row?.dollars_spent ?? 0, net_saved_dollars: row ? row.dollars_saved - row.dollars_overhead : 0, provider_cache_net_dollars: providerCache,
  };
}

/**
 * @param {string} span One of spans.
 * @param {string} from The first and the last day of the span "days".
 * @param {string} to
 * @returns {Promise<Figures>}
 */
export async function figuresFor(span, from, to) {
  const stats = await api.stats(span in windows ? span : "10m");
  if (span in windows) return { stats, whole: stats.window, periods: stats.series, daily: false, unpriced: stats.ledger.unpriced_models };
  if (span !== "days") {
    to = later(stats.series[stats.series.length - 1].start, 0);
    from = span === "month" ? `${to.slice(0, 8)}01` : later(to, 1 - parseInt(span));
  }
  const report = await api.report(from, to);
  const rows = new Map(report.rows.map((row) => [row.name, row]));
  const periods = [];
  for (let day = report.from; day <= report.to; day = later(day, 1)) periods.push(periodOf(day, rows.get(day)));
  return { stats, whole: periodOf(report.from, report.total), periods, daily: true, unpriced: report.unpriced_models };
}
