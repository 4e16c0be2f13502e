import { api } from "./api.js";
import { button, confirmed, facts, field, fill, form, h, heading, notify, submit } from "./dom.js";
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
  const details = dotted(entry.pinned && "pinned", entry.exact_only && "exact only", entry.model, date(entry.created), ...entry.tags);
  return h("li", "stack tight", entryTitle(entry), h("p", "brief", entry.answer), h("p", "small", details));
}

/** @param {API.Selection} selection */
async function purgeSelection(selection) {
  const all = Object.keys(selection).length === 0;
  const { entries } = await api.purge({ ...selection, all, dry_run: true });
  if (entries === 0) return notify("No entry meets these filters.");
  if (!(await confirmed(`Purge ${entryCount(entries)}${all ? ", which is the whole cache" : ""}? This cannot be undone.`, "Purge"))) return;
  notify(`Purged ${entryCount((await api.purge({ ...selection, all })).entries)}.`);
}

/** @param {AbortSignal} leaving */
async function searchPage(leaving) {
  const text = h("input", { type: "search", name: "text", value: lastSearch.text });
  const inputs = filters.map(([name]) => h("input", { name, value: lastSearch[name] }));
  const selection = () => Object.fromEntries(inputs.filter((input) => input.value.trim()).map((input) => [input.name, input.value.trim()]));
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
    const mine = (run = { search: { ...selection(), text: text.value }, searched: 0, next: "" });
    results.replaceChildren();
    await step(mine);
    lastSearch = mine.search;
    searchOn(mine, pageLength).catch(notify);
  }

  const purge = button("Purge…", async () => {
    if (text.value.trim()) throw new Error("A purge goes by the filters, and not by words. Clear the search text, or open an entry to purge it alone.");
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

/** @param {string} id */
async function entryPage(id) {
  let entry = await api.entry(id);
  const text = h("textarea", { name: "answer", rows: 9, required: true }, entry.answer);
  const details = h("div", "card");
  const show = () => {
    pin.textContent = entry.pinned ? "Unpin" : "Pin";
    fill(details, facts([
      ["Expires", entry.pinned ? "Never: it is pinned" : date(entry.expires)],
      ["Created", date(entry.created)],
      ["Serves", entry.exact_only ? "Equal requests only" : "Equal requests and rewordings"],
      ["Model", `${entry.model} (${entry.api})`],
      ["Tokens", `${whole(entry.usage.input)} in, ${whole(entry.usage.output)} out`],
      ["Tags", entry.tags.join(", ")],
      ["Tenant", h("code", "", entry.tenant)],
      ["Id", h("code", "", entry.id)],
    ]));
  };
  /** @type {(change: API.Amendment, done: string) => Promise<void>} */
  const amend = async (change, done) => {
    entry = await api.amend(id, change);
    show();
    notify(done);
  };
  const pin = button("", () => amend({ pinned: !entry.pinned }, entry.pinned ? "Unpinned." : "Pinned."));
  const purge = button("Purge…", async () => {
    if (!(await confirmed("Purge this entry? This cannot be undone.", "Purge"))) return;
    notify(`Purged ${entryCount((await api.purge({ entry: id })).entries)}.`);
    location.hash = "entries";
  }, "danger");
  const save = () => amend({ answer: text.value }, entry.pinned ? "Saved." : "Saved. Pin the entry to keep the correction past its expiry.");
  show();
  return [
    heading("Entry", "", !entry.exact_only && h("a", { href: `#playground/${entry.id}` }, "Try a rewording"), h("a", { href: "#entries" }, "All entries")),
    form("card stack", save, h("div", "", h("p", "small", "Question"), h("p", "text", entry.question || "None")), field("Answer", text), h("div", "row", submit("Save correction"), pin, purge)),
    details,
  ];
}

/** @type {import("./main.js").Page} */
export const entries = (id, leaving) => (id ? entryPage(id) : searchPage(leaving));
