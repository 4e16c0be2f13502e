import { api } from "./api.js";
import { answer, button, confirmed, facts, field, fill, form, h, heading, notify, submit } from "./dom.js";
import { count, date, dotted, whole } from "./format.js";

const pageLength = 50;

/** @type {[keyof API.Selection, string][]} */
const filters = [["tenant", "Tenant"], ["user", "End user"], ["model", "Model"], ["tag", "Tag"], ["older_than", "Older than (such as 12h)"]];

/** @type {API.Search} It outlasts a look at one entry. */
let lastSearch = {};

/** @param {number} n */
const entryCount = (n) => count(n, "entry", "entries");

/** @param {API.EntryView} entry */
export const entryTitle = (entry) => h("a", { class: "plain text", href: `#entries/${entry.id}` }, entry.question || `No question (${entry.api})`);

/** @param {API.EntryView} entry */
function item(entry) {
  const details = dotted(entry.pinned && "approved", entry.api === "faq_wording" && "learned by an FAQ", entry.exact_only && "exact only", entry.model, date(entry.created), ...entry.tags);
  return h("li", "stack tight", entryTitle(entry), h("p", "brief", entry.answer), h("p", "small", details));
}

/** @param {API.Selection} selection */
async function purgeSelection(selection) {
  const all = Object.keys(selection).length === 0;
  const { entries, approved, responses } = await api.purge({ ...selection, all, dry_run: true });
  if (!entries && !responses) return notify("No entry meets these filters.");
  const filter = Object.entries(selection).map(([name, value]) => `${name.replace("_", " ")} “${value}”`).join(" and ");
  const what = `${entryCount(entries)}${responses ? ` and ${count(responses, "stored response")}` : ""}${all ? ", which is the whole cache" : ` with ${filter}`}`;
  const among = approved ? `${whole(approved)} of them ${approved === 1 ? "is an approved answer" : "are approved answers"}.` : "None is approved.";
  if (!(await confirmed(`Purge ${what}? ${among} This cannot be undone.`, "Purge"))) return;
  notify(`Purged ${entryCount((await api.purge({ ...selection, all })).entries)}.`);
}

/** @param {AbortSignal} leaving */
async function searchPage(leaving) {
  const text = h("input", { type: "search", name: "text", value: lastSearch.text });
  const inputs = filters.map(([name]) => h("input", { name, value: lastSearch[name] }));
  const selection = () => Object.fromEntries([text, ...inputs].filter((input) => input.value.trim()).map((input) => [input.name, input.value.trim()]));
  const results = h("ul", "card list filled");
  const status = h("p", { class: "small", role: "status" });
  const more = button("Show more", () => searchOn(run));
  let run = { search: lastSearch, searched: 0, next: "" };

  /** @param {typeof run} mine */
  async function step(mine) {
    const page = await api.search({ ...mine.search, cursor: mine.next });
    if (mine !== run) return;
    Object.assign(mine, { searched: mine.searched + page.searched, next: page.next ?? "" });
    results.append(...page.entries.map(item));
    more.hidden = !mine.next;
    status.textContent = `${entryCount(results.children.length)} found${mine.next ? ` in the newest ${whole(mine.searched)}` : ""}.`;
  }

  /** @param {typeof run} mine */
  async function searchOn(mine, wanted = results.children.length + pageLength) {
    while (mine === run && mine.next && results.children.length < wanted && !leaving.aborted) await step(mine);
  }

  // The first results show at once, while a search of a large store goes on.
  async function start() {
    lastSearch = {};
    const mine = (run = { search: selection(), searched: 0, next: "" });
    results.replaceChildren();
    await step(mine);
    lastSearch = mine.search;
    searchOn(mine, pageLength).catch(notify);
  }

  const purge = button("Purge…", async () => {
    await purgeSelection(selection());
    await start();
  }, "danger");
  const controls = form(
    "card stack",
    start,
    h("div", "row fields", field("Words of the question or answer, or an entry id", text), submit("Search"), purge),
    h("details", { open: inputs.some((input) => input.value) }, h("summary", "", "Filters"), h("div", "row fields", ...inputs.map((input, i) => field(filters[i][1], input)))),
  );
  await start();
  return [heading("Entries", "Stored answers, newest first."), controls, status, results, h("div", "", more)];
}

/** @param {API.EntryView} entry */
function entryFacts({ context, ...entry }) {
  const inFAQ = entry.api === "faq";
  return facts([
    ["Expires", entry.pinned ? "Never: it is approved" : `${date(entry.expires)}${Date.parse(entry.expires) < Date.now() ? " (expired)" : ""}`],
    ["Created", date(entry.created)],
    ["Serves", inFAQ ? "Any end user’s first question" : entry.exact_only ? "Equal requests only" : "Equal requests and rewordings"],
    ["End user", context.user],
    ["Namespace", context.namespace],
    ["System prompt", context.system && h("span", "text", context.system)],
    ["Tool calls", !!entry.tool_calls?.length && h("div", "text code", entry.tool_calls.map((call) => `${call.name}(${call.arguments})`).join("\n"))],
    ["Model", !inFAQ && `${entry.model} (${entry.api})`],
    ["Tokens", `${whole(entry.usage.input)} in, ${whole(entry.usage.output)} out`],
    ["Tags", entry.tags.join(", ")],
    ["Tenant", h("code", "", entry.tenant)],
    ["Id", h("code", "", entry.id)],
  ]);
}

/** @type {Map<string, {text: string, revision: string}>} Unsaved edits outlast a look at another page. */
const drafts = new Map();
addEventListener("beforeunload", (event) => drafts.size > 0 && event.preventDefault());

/** @type {(id: string, leaving: AbortSignal) => Promise<Node[]>} */
async function entryPage(id, leaving) {
  let entry = await api.entry(id);
  let revision = drafts.get(id)?.revision ?? entry.revision;
  const text = h("textarea", { name: "answer", rows: 9, required: true });
  // A text area has line ends of its own, which are no edit.
  const edited = () => text.value !== entry.answer.replace(/\r\n?/g, "\n");
  text.value = drafts.get(id)?.text ?? entry.answer;
  const [details, newer, unsaved] = [h("div", "card"), h("div", "stack tight"), h("span", { class: "bad", role: "status" })];
  const show = () => {
    if (edited()) drafts.set(id, { text: text.value, revision });
    else drafts.delete(id);
    unsaved.textContent = edited() ? "Unsaved edit" : "";
    pin.textContent = entry.pinned ? "Unpin" : "Pin";
    pin.hidden = entry.api === "faq";
    fill(details, entryFacts(entry));
  };
  /** @param {boolean} pinned */
  const amend = async (pinned, correction = edited()) => {
    const amended = await api.amend(id, { revision, pinned, answer: correction ? text.value : undefined }).catch(async (error) => {
      entry = await api.entry(id);
      if (entry.revision !== revision) fill(newer, answer("A colleague has saved this newer answer. Save again to replace it.", entry.answer));
      revision = entry.revision;
      show();
      throw error;
    });
    [entry, revision] = [amended, amended.revision];
    fill(newer);
    show();
    const others = `It took over ${count(amended.took_over, "other entry", "other entries")}.`;
    notify(correction ? `Saved${pinned ? " and approved" : ""}. ${others}` : pinned ? "Pinned." : "Unpinned.");
  };
  const pin = button("", () => amend(!entry.pinned));
  const purge = button("Purge…", async () => {
    if (!(await confirmed(`Purge this ${entry.pinned ? "approved " : ""}entry? This cannot be undone.`, "Purge"))) return;
    notify(`Purged ${entryCount((await api.purge({ entry: id })).entries)}.`);
    drafts.delete(id);
    location.hash = "entries";
  }, "danger");
  text.addEventListener("input", show);
  leaving.addEventListener("abort", () => drafts.has(id) && setTimeout(notify, 0, new Error("Your edit of that entry is not saved. It is kept until you close this tab.")));
  show();
  const question = h("div", "", h("p", "small", "Question"), h("p", "text", entry.question || "None"));
  return [
    heading("Entry", "", !entry.exact_only && h("a", { href: `#playground/${entry.id}` }, "Try a rewording"), h("a", { href: "#entries" }, "All entries")),
    form("card stack", () => amend(true, true), question, field("Answer", text), newer, h("div", "row", submit("Save correction"), pin, purge, unsaved)),
    details,
  ];
}

/** @type {import("./main.js").Page} */
export const entries = (id, leaving) => (id ? entryPage(id, leaving) : searchPage(leaving));
