import { api } from "./api.js";
import { button, facts, fill, h, heading, key, list, notify, select } from "./dom.js";
import { dotted, duration, time } from "./format.js";

export const turnedOff = "REPRISE_RECENT_DECISIONS is 0, so no request’s text is kept.";

const outcomes = { "": "All outcomes", semantic: "Semantic hits", exact: "Exact hits", collapsed: "Collapsed", miss: "Misses", pass: "Passes", rejected: "Rejected" };

/** @param {API.Span[]} spans */
const marked = (spans) => spans.length > 0 && h("span", "text", ...spans.map((span) => (span.differs ? h("mark", "", span.text) : span.text)));

/** @param {API.Ruling} ruling */
export function questions(ruling) {
  if (!ruling.matched.length) return marked(ruling.question);
  const heldBack = ruling.reason === "audit" || ruling.reason === "shadow";
  const role = ruling.outcome !== "miss" || heldBack ? "Matched" : ruling.reason === "too_far" ? "Nearest" : "Refused";
  return facts([["Asked", marked(ruling.question)], [role, marked(ruling.matched)]]);
}

/** @param {API.Weighing} w */
export function weighing(w) {
  return dotted(w.similarity > 0 && `similarity ${w.similarity.toFixed(3)}`, w.support > 0 && `support ${w.support.toFixed(2)}`, w.agreeing > 0 && `${w.agreeing} of ${w.neighbours} neighbours agree`);
}

/** @param {API.Ruling} ruling */
export const grounds = (ruling) => h("p", "soft", ruling.explanation, " ", ruling.reason !== "none" && h("code", "", ruling.reason));

/** @param {string | undefined} id */
export const entryLink = (id) => id && h("a", { href: `#entries/${id}` }, "Open entry");

/** @param {API.Decision} d */
function item(d) {
  const details = dotted(
    weighing(d.weighing), d.model, d.tenant && `tenant ${d.tenant}`, duration(d.duration_ms),
    d.status !== 200 && `status ${d.status}`, d.unstored && `not stored: ${d.unstored}`,
  );
  return h(
    "li",
    "item",
    h("div", "", key(d.outcome, d.outcome), h("p", { class: "small", title: `Request ${d.request_id}` }, time(d.time))),
    h("div", "stack tight", questions(d), d.outcome !== "exact" && grounds(d), h("p", "small", details, d.entry && " · ", entryLink(d.entry))),
  );
}

/** @type {import("./main.js").Page} */
export async function decisions() {
  const picker = select("Outcome", outcomes, "");
  const body = h("div", "");
  const refresh = async () => {
    const recent = await api.decisions(picker.value);
    fill(body, list(recent.decisions.map(item), recent.enabled ? "No such request yet." : turnedOff));
  };
  picker.addEventListener("change", () => refresh().catch(notify));
  await refresh();
  return [heading("Recent decisions", "Newest first. Words that differ between two questions are marked.", picker, button("Refresh", refresh)), body];
}
