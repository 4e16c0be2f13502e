import { api, send } from "./api.js";
import { button, field, fill, form, h, heading, list, notify, submit } from "./dom.js";
import { entryTitle } from "./entries.js";
import { count, dotted, whole } from "./format.js";

/** @param {API.ApprovedAnswer} a */
function answerItem(a) {
  const wordings = a.wordings.map((w) => h("p", "", h("a", { class: "plain text", href: `#entries/${w.entry}` }, w.question || "No question"), w.learned && h("span", "small", " learned")));
  const scope = a.faq ? (a.namespace ? `FAQ of the namespace ${a.namespace}` : "FAQ") : "in its own context";
  const provider = a.compared ? `the provider disagreed ${whole(a.disagreed)} of ${count(a.compared, "time")}` : "not yet compared with the provider";
  return h(
    "li",
    "stack tight",
    ...wordings,
    a.more_wordings > 0 && h("p", "small", `and ${count(a.more_wordings, "more wording")}`),
    h("p", "text answer", a.answer),
    h("p", "small", dotted(count(a.hits, "hit"), provider, scope, `tenant ${a.tenant}`)),
  );
}

/** @type {(topic: API.Topic, refresh: () => Promise<void>) => HTMLElement} */
function topicItem({ entry, asked, others }, refresh) {
  const approve = async () => {
    await api.approve({ entry: entry.id, revision: entry.revision });
    await refresh();
    notify("Approved. Every end user now gets this answer.");
  };
  return h(
    "li",
    "stack tight",
    entryTitle(entry),
    ...others.map((question) => h("p", "soft text", question)),
    h("p", "text answer", entry.answer),
    h("div", "row apart", h("span", "small", dotted(`asked ${count(asked, "time")}`, `tenant ${entry.tenant}`)), button("Approve", approve)),
  );
}

/** @type {(file: File) => Promise<string>} */
const base64 = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",").pop() ?? "");
    reader.onerror = () => reject(new Error("The file cannot be read."));
    reader.readAsDataURL(file);
  });

/**
 * Reads the lines of a long reply, and returns its result.
 * @type {(response: Response, report: (progress: API.Progress) => void) => Promise<API.Stored>}
 */
async function follow(response, report) {
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { value, done } = await reader.read();
    if (done) throw new Error("The rows are stored, but the server’s report on indexing them broke off.");
    const lines = (rest + value).split("\n");
    rest = lines.pop() ?? "";
    for (const progress of lines.map((line) => /** @type {API.Progress} */ (JSON.parse(line)))) {
      if (progress.error) throw new Error(progress.error);
      if (progress.result) return progress.result;
      report(progress);
    }
  }
}

/** @param {() => Promise<void>} refresh */
function upload(refresh) {
  const file = h("input", { name: "file", type: "file", accept: ".xlsx,.csv,.tsv,.txt,.jsonl", required: true });
  const tenant = h("input", { name: "tenant" });
  const apiKey = h("input", { name: "api_key", type: "password", autocomplete: "off" });
  const namespace = h("input", { name: "namespace" });
  const prune = h("input", { name: "prune", type: "checkbox" });
  const status = h("p", { class: "small", role: "status" });
  const load = async () => {
    status.textContent = "";
    const request = { tenant: tenant.value.trim(), api_key: apiKey.value.trim(), namespace: namespace.value.trim(), prune: prune.checked };
    const response = await send("POST", "faq", { ...request, file: await base64(/** @type {FileList} */ (file.files)[0]) });
    const stored = await follow(response, ({ done, total }) => (status.textContent = `Indexing ${whole(done)} of ${whole(total)}…`));
    await refresh();
    status.textContent = dotted(
      `Loaded ${count(stored.entries, "row")}`, !!stored.removed && `removed ${count(stored.removed, "row")}`,
      !!stored.sections?.length && `skipped as section titles: ${stored.sections.slice(0, 10).join(", ")}`,
    );
  };
  return form(
    "card stack",
    load,
    h("h2", "", "Upload an FAQ"),
    h("div", "row fields", field("Workbook or CSV, with questions and answers", file), field("Tenant", tenant), field("or API key (never stored)", apiKey), field("Namespace, if only one", namespace)),
    h("div", "row", submit("Upload"), h("label", "row", prune, "Remove the rows of earlier files that this one lacks"), status),
  );
}

/** @type {import("./main.js").Page} */
export async function approved() {
  const text = h("input", { type: "search", name: "text", "aria-label": "Words of a wording or an answer" });
  const [answers, topics] = [h("section", "stack"), h("section", "stack")];
  const refresh = async () => {
    const [found, asked] = await Promise.all([api.approved(text.value), api.topics()]);
    const shown = found.total > found.answers.length ? `, the ${found.answers.length} with the most hits` : "";
    fill(answers, h("h2", "", count(found.total, "approved answer") + shown), list(found.answers.map(answerItem), "None. Upload an FAQ, approve a topic, or correct an entry."));
    fill(topics, h("h2", "", "Most asked, with no approved answer"), list(asked.topics.map((topic) => topicItem(topic, refresh)), "No such question yet."));
  };
  await refresh();
  return [
    heading("Approved answers", "They outrank the provider’s, and last until you remove them. Counts are this replica’s, since it started.", form("row", refresh, text, submit("Search"))),
    upload(refresh),
    h("div", "columns", answers, topics),
  ];
}
