import { api } from "./api.js";
import { entryLink, grounds, questions, weighing } from "./decisions.js";
import { answer, empty, field, fill, form, h, heading, key, select, submit } from "./dom.js";
import { entryTitle } from "./entries.js";
import { dotted } from "./format.js";

const paths = { "/v1/chat/completions": "Chat Completions", "/v1/responses": "Responses", "/v1/messages": "Anthropic Messages" };
const example = { model: "gpt-5.4-mini", messages: [{ role: "user", content: "How do I reset my password?" }] };

/** @type {Record<string, string>} */
const verdicts = { exact: "Would be an exact hit", semantic: "Would be a semantic hit", approved: "Would get an approved answer", miss: "Would miss", pass: "Would be passed to the provider" };

/** @param {API.Lookup} lookup */
function result(lookup) {
  const nearby = lookup.nearby.map((entry) => h("li", "item", h("span", "small", entry.similarity.toFixed(3)), entryTitle(entry)));
  return [
    h(
      "div",
      "card stack",
      h("div", "row apart", h("h2", "", verdicts[lookup.outcome]), key(lookup.outcome, lookup.outcome)),
      questions(lookup),
      grounds(lookup),
      lookup.answer && answer(lookup.outcome === "miss" ? "The answer that is not served" : "Answer", lookup.answer),
      h("p", "small", dotted(weighing(lookup.weighing), `tenant ${lookup.tenant}`), lookup.entry && " · ", entryLink(lookup.entry)),
    ),
    nearby.length > 0 && h("h2", "", "Nearest entries, by similarity"),
    nearby.length > 0 && h("ul", "card list", ...nearby),
  ];
}

/** @param {string} text */
function parseHeaders(text) {
  const lines = text.split("\n").filter((line) => line.trim());
  if (lines.some((line) => !line.includes(":"))) throw new Error("Each header must have the form Name: value.");
  return Object.fromEntries(lines.map((line) => [line.slice(0, line.indexOf(":")), line.slice(line.indexOf(":") + 1)]));
}

/** @typedef {{fields: Node[], read: () => API.LookupRequest}} Inputs */

/** @returns {Inputs} */
function requestInputs() {
  const apiKey = h("input", { name: "api_key", type: "password", autocomplete: "off" });
  const tenant = h("input", { name: "tenant" });
  const path = select("API", paths, "");
  const body = h("textarea", { name: "body", class: "code", rows: 10, spellcheck: "false", required: true }, JSON.stringify(example, null, 2));
  const headers = h("textarea", { name: "headers", class: "code", rows: 2, spellcheck: "false", placeholder: "Reprise-Namespace: shop" });
  return {
    fields: [h("div", "row fields", field("API key (never stored)", apiKey), field("or tenant id", tenant)), field("API", path), field("Request body", body), field("Other headers, one a line", headers)],
    read: () => ({ api_key: apiKey.value.trim(), tenant: tenant.value.trim(), path: path.value, body: body.value, headers: parseHeaders(headers.value) }),
  };
}

/** @type {(entry: API.EntryView) => Inputs} */
function rewordingInputs(entry) {
  const question = h("input", { name: "question", value: entry.question, required: true });
  return {
    fields: [h("div", "", h("p", "small", "In the same context as"), entryTitle(entry)), field("Question", question)],
    read: () => ({ entry: entry.id, question: question.value }),
  };
}

/** @type {import("./main.js").Page} */
export async function playground(id) {
  const inputs = id ? rewordingInputs(await api.entry(id)) : requestInputs();
  const output = h("div", { class: "stack", "aria-live": "polite" }, empty("The decision and its grounds appear here."));
  const explain = async () => fill(output, ...result(await api.lookup(inputs.read())));
  return [
    heading("Playground", "See what a request would get. Nothing is stored, and the provider is not called."),
    h("div", "columns", form("card stack", explain, ...inputs.fields, h("div", "", submit("Explain"))), output),
  ];
}
