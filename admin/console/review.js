import { api, send } from "./api.js";
import { entryLink, questions, turnedOff, weighing } from "./decisions.js";
import { answer, button, empty, h, heading, notify, select } from "./dom.js";
import { count, date, dotted, percent, whole } from "./format.js";
import { paged } from "./paged.js";

/** @type {Record<string, string>} What became of the entry. */
const effects = {
  kept: "",
  removed: "The entry is removed.",
  restored: "The entry is back.",
  pinned: "The entry is approved, so it stays until you correct or purge it.",
  gone: "The entry has been removed or replaced in some other way.",
};

/** @type {(review: API.Review, recount: (tally: API.Labelled) => void) => HTMLElement} */
function card(review, recount) {
  const effect = h("span", { class: "soft", role: "status" });
  /** @param {boolean | undefined} same */
  const press = (same) => {
    right.ariaPressed = String(same === true);
    wrong.ariaPressed = String(same === false);
    if (document.activeElement === undo) right.focus();
    undo.hidden = same === undefined;
  };
  /** @param {boolean | undefined} same */
  const label = async (same) => {
    const result = await (same === undefined ? api.unlabel(review.id) : api.label(review.id, same));
    effect.textContent = `${same === undefined ? "Undone." : same ? "Marked right." : "Marked wrong."} ${effects[result.entry]}`;
    press(same);
    recount(result);
  };
  const right = button("Right", () => label(true));
  const wrong = button("Wrong", () => label(false), "danger");
  const undo = button("Undo", () => label(undefined));
  press(review.same);
  const details = dotted(review.reason, date(review.time), weighing(review.weighing), `answers ${percent(review.agreement)} alike`);
  return h(
    "article",
    "card stack",
    h("div", "stack tight", questions(review), h("p", "small", details, " · ", entryLink(review.entry))),
    h("div", "columns", answer("Stored answer", review.stored_answer), answer("Fresh answer", review.fresh_answer)),
    review.verdict === "disagreed" && h("p", "bad", "The answers clearly disagreed, so the entry was removed unless it is approved."),
    h("div", "row", h("span", "", "Does the stored answer fit what was asked?"), right, wrong, undo, effect),
  );
}

// A plain link would not carry the token.
async function exportLabels() {
  const href = URL.createObjectURL(await (await send("GET", "labels.csv")).blob());
  h("a", { href, download: "labels.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** @type {import("./main.js").Page} */
export async function review() {
  const picker = select("Pairs to show", { pending: "To review", labelled: "Labelled" }, "pending");
  const [status, cards] = [h("p", { class: "small", role: "status" }), h("div", "stack")];
  /** @param {API.Reviews | API.Labelled} tally */
  const recount = ({ pending, labelled }) => (status.textContent = `${whole(pending)} to review, ${whole(labelled)} labelled.`);
  const { more, reload } = paged(cards, (cursor) => api.reviews(picker.value, cursor), (page) => {
    recount(page);
    const shown = page.reviews.map((review) => card(review, recount));
    if (page.unreadable) shown.push(empty(`${count(page.unreadable, "pair")} cannot be read with this REPRISE_ENCRYPTION_KEY.`));
    const none = page.enabled ? "No such pair. Pairs come from audits (REPRISE_AUDIT_EVERY) and from shadow mode." : turnedOff;
    return shown.length || cards.children.length ? shown : [empty(none)];
  });
  picker.addEventListener("change", () => reload().catch(notify));
  await reload();
  return [heading("Review", "Hits that were held back, beside what the provider answered.", picker, button("Export labels", exportLabels), button("Refresh", reload)), status, cards, more];
}
