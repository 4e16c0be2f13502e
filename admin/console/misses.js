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
      finding.gain !== undefined && h("p", "", `That would have served about ${count(finding.gain, "request")} that repeated a question, and some rewordings besides.`),
    ),
  );
}

/** @type {import("./main.js").Page} */
export async function misses() {
  const { requests, changing, reasons } = await api.diagnosis();
  const total = lookups(requests) + requests.failed + requests.pass + requests.rejected;
  const failures = reasons.filter((finding) => finding.kind === "failed").map((finding) => item(finding, total));
  const others = reasons.filter((finding) => finding.kind !== "failed").map((finding) => item(finding, total));
  const lead = `Since start-up, ${whole(hits(requests))} of ${count(lookups(requests), "lookup")} hit. Shares are of all ${count(total, "request")}.`;
  return [
    heading("Why is my hit rate low?", lead),
    ...(failures.length ? [h("h2", "", "Failed requests, which are not misses"), list(failures, "")] : []),
    h("h2", "", "What keeps changing between requests"),
    list(changing.map((finding) => item(finding, total)), "No field, end-user id or part of the prompt keeps changing."),
    h("h2", "", "Reasons for misses and passes"),
    list(others, "No request has missed."),
  ];
}
