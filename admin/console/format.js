/** @param {Intl.NumberFormatOptions} options */
const formatter = (options) => new Intl.NumberFormat("en", options).format;

export const whole = formatter({ maximumFractionDigits: 0 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
export const percent = formatter({ style: "percent", maximumFractionDigits: 1 });

const cents = formatter({ style: "currency", currency: "USD" });
const lessThanCents = formatter({ style: "currency", currency: "USD", maximumSignificantDigits: 2 });

/** @param {number} n */
export const dollars = (n) => (n === 0 || Math.abs(n) >= 0.1 ? cents(n) : lessThanCents(n));

/** @param {number} ms */
export const duration = (ms) => (ms >= 1000 ? `${compact(ms / 1000)} s` : `${Number(ms.toPrecision(2))} ms`);

/** @param {number} n */
export const bytes = (n) => (n >= 1e6 ? `${whole(n / 1e6)} MB` : `${whole(n / 1e3)} kB`);

/** @type {(n: number, one: string, many?: string) => string} */
export const count = (n, one, many = `${one}s`) => `${whole(n)} ${n === 1 ? one : many}`;

/** @param {string} iso */
export const time = (iso) => new Date(iso).toLocaleTimeString([], { hourCycle: "h23" });

/** @param {string} iso */
export const minute = (iso) => new Date(iso).toLocaleTimeString([], { timeStyle: "short", hourCycle: "h23" });

/** @param {string} iso */
export const date = (iso) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });

/** @param {string} iso A day in UTC, as the ledger counts them. */
export const day = (iso) => new Date(iso).toLocaleDateString([], { dateStyle: "medium", timeZone: "UTC" });

/** @param {(string | false | undefined)[]} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {API.Counts} n */
export const hits = (n) => n.exact + n.semantic + n.approved + n.collapsed + n.stale;

/** @param {API.Counts} n */
export const lookups = (n) => hits(n) + n.miss;
