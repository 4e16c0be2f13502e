import { api } from "./api.js";
import { facts, field, form, h, heading, key, notify, select, submit } from "./dom.js";
import { count, dotted, duration, time, whole } from "./format.js";
import { paged } from "./paged.js";

export const turnedOff = "REPRISE_RECENT_DECISIONS is 0, so no request’s text is kept.";

const outcomes = {
  "": "All outcomes", semantic: "Semantic hits", exact: "Exact hits", approved: "Approved answers", collapsed: "Collapsed", stale: "Stale",
  miss: "Misses", failed: "Failed", pass: "Passes", rejected: "Rejected",
};

/** @type {Record<string, string>} */
const faults = { missing: "absent or edited", new: "new", replaced: "in place of a near copy", renumbered: "renumbered" };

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
  return dotted(
    w.similarity > 0 && `similarity ${w.similarity.toFixed(3)}`, w.support > 0 && `support ${w.support.toFixed(2)}`,
    w.agreeing > 0 && `${w.agreeing} of ${w.neighbours} neighbours agree`, w.unmatched && `unmatched: ${w.unmatched.join(", ")}`,
  );
}

/** @type {(passage: API.Reference, fault?: string) => HTMLElement} */
const passage = ({ number, digest, excerpt }, fault = excerpt ? "" : "not in this request") =>
  h("p", { title: `Digest ${digest}` }, `Passage ${number}${fault && ` (${fault})`}${excerpt ? ": " : ""}`, h("span", "text soft", excerpt));

/** @param {API.Ruling & {differs?: string[]}} ruling */
export function grounds({ explanation, reason, differs, prompt: { sources, stopped_by: stop, task } = {} }) {
  const details = facts([
    ["Asked before", differs && `Yes, but it differed in ${new Intl.ListFormat("en").format(differs)}.`],
    ["Rests on", sources && h("div", "", ...sources.map((source) => passage(source)))],
    ["Stopped by", stop && passage(stop.passage, faults[stop.fault])],
    ["Task set by", task && h("span", "text", task)],
  ]);
  details.classList.add("filled");
  return h("div", "stack tight", h("p", "soft", explanation, " ", reason !== "none" && h("code", "", reason)), details);
}

/** @param {string | undefined} id */
export const entryLink = (id) => id && h("a", { href: `#entries/${id}` }, "Open entry");

/** @param {API.Decision} d */
function item(d) {
  const details = dotted(
    weighing(d.weighing), d.model, d.tenant && `tenant ${d.tenant}`, duration(d.duration_ms),
    d.status !== 200 && `status ${d.status}`, d.unstored && `not stored: ${d.unstored}`, `request ${d.request_id}`,
  );
  return h(
    "li",
    "item",
    h("div", "", key(d.outcome, d.outcome), h("p", "small", time(d.time))),
    h("div", "stack tight", questions(d), d.path && h("p", "code", d.path), d.outcome !== "exact" && grounds(d), h("p", "small", details, d.entry && " · ", entryLink(d.entry))),
  );
}

/** @param {API.Decisions} page */
function tally({ enabled, found, kept, total }) {
  if (!enabled) return turnedOff;
  const dropped = total > kept ? ` Another ${whole(total - kept)} were purged or are no longer kept; REPRISE_RECENT_DECISIONS keeps more.` : "";
  return `${whole(found)} found among this replica’s last ${count(kept, "request")}.${dropped}`;
}

/** @type {import("./main.js").Page} */
export async function decisions() {
  const picker = select("Outcome", outcomes, "");
  const text = h("input", { type: "search", name: "text" });
  const [status, results] = [h("p", { class: "small", role: "status" }), h("ul", "card list filled")];
  let words = "";
  const { more, reload } = paged(results, (cursor) => api.decisions(picker.value, words, cursor), (page) => {
    status.textContent = tally(page);
    return page.decisions.map(item);
  });
  const search = () => {
    words = text.value;
    return reload();
  };
  picker.addEventListener("change", () => search().catch(notify));
  await search();
  return [
    heading("Recent decisions", "Newest first. Words that differ between two questions are marked."),
    form("card row fields", search, field("Words of the question, or a request id", text), field("Outcome", picker), submit("Search")),
    status, results, more,
  ];
}
