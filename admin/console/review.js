import { api, send } from "./api.js";
import { entryLink, questions, turnedOff, weighing } from "./decisions.js";
import { answer, button, empty, fill, h, heading } from "./dom.js";
import { date, dotted, percent, whole } from "./format.js";

/** @type {Record<string, string>} */
const effects = {
  kept: "Marked right.",
  removed: "Marked wrong. The entry is removed.",
  pinned: "Marked wrong. The entry is pinned, so it stays until you correct or purge it.",
  gone: "Marked wrong. The entry had already been removed or replaced.",
};

/** @param {API.Review} review */
function card(review) {
  const effect = h("span", { class: "soft", role: "status" });
  /** @param {boolean | undefined} same */
  const press = (same) => {
    right.ariaPressed = String(same === true);
    wrong.ariaPressed = String(same === false);
  };
  /** @param {boolean} same */
  const label = async (same) => {
    effect.textContent = effects[(await api.label(review.id, same)).entry];
    press(same);
  };
  const right = button("Right", () => label(true));
  const wrong = button("Wrong", () => label(false), "danger");
  press(review.same);
  const details = dotted(review.reason, date(review.time), weighing(review.weighing), `answers ${percent(review.agreement)} alike`);
  return h(
    "article",
    "card stack",
    h("div", "stack tight", questions(review), h("p", "small", details, " · ", entryLink(review.entry))),
    h("div", "columns", answer("Stored answer", review.stored_answer), answer("Fresh answer", review.fresh_answer)),
    review.verdict === "disagreed" && h("p", "bad", "The answers clearly disagreed, so the entry was removed unless it is pinned."),
    h("div", "row", h("span", "", "Does the stored answer fit what was asked?"), right, wrong, effect),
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
  const body = h("div", "stack");
  const refresh = async () => {
    const { enabled, pending, labelled, reviews } = await api.reviews();
    const none = enabled ? "Nothing to review yet. Pairs come from audits (REPRISE_AUDIT_EVERY) and from shadow mode." : turnedOff;
    const tally = `${whole(pending)} to review, ${whole(labelled)} labelled. Labels last until a restart; export them for reprise calibrate.`;
    fill(body, reviews.length ? h("p", "small", tally) : empty(none), ...reviews.map(card));
  };
  await refresh();
  return [heading("Review", "Semantic hits that were held back, beside what the provider answered.", button("Export labels", exportLabels), button("Refresh", refresh)), body];
}
