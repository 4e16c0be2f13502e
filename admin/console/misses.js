import { api } from "./api.js";
import { h, heading, list, svg } from "./dom.js";
import { count, hits, lookups, percent, whole } from "./format.js";

/** @type {(finding: API.Finding, total: number) => HTMLElement} */
function item(finding, total) {
  const share = Math.min(finding.requests / total, 1);
  const bar = svg("svg", { class: "share", "aria-hidden": "true" }, svg("rect", { width: `${100 * share}%`, height: "100%" }));
  return h(
    "li",
    "item",
    h("div", "", h("h2", "", percent(share)), bar, h("p", "small", count(finding.requests, "request"))),
    h(
      "div",
      "stack tight",
      h("p", "", finding.explanation),
      finding.example && h("p", "text answer code", finding.example.trim()),
      finding.advice && h("p", "soft", finding.advice),
      finding.setting && h("p", "", h("code", "", finding.setting)),
    ),
  );
}

/** @type {import("./main.js").Page} */
export async function misses() {
  const { requests, changing, reasons } = await api.diagnosis();
  const unserved = requests.miss + requests.pass + requests.rejected;
  const lead = `Since start-up, ${whole(hits(requests))} of ${count(lookups(requests), "lookup")} hit. Shares are of the ${count(unserved, "request")} that the cache did not serve.`;
  return [
    heading("Why is my hit rate low?", lead),
    h("h2", "", "What keeps changing between requests"),
    list(changing.map((finding) => item(finding, unserved)), "No field, end-user id or part of the prompt keeps changing."),
    h("h2", "", "Reasons for misses and passes"),
    list(reasons.map((finding) => item(finding, unserved)), "No request has missed."),
  ];
}
