import { setToken, Unauthorized } from "./api.js";
import { approved } from "./approved.js";
import { decisions } from "./decisions.js";
import { button, dismissFailure, field, fill, form, h, heading, notify, submit } from "./dom.js";
import { entries } from "./entries.js";
import { misses } from "./misses.js";
import { overview } from "./overview.js";
import { playground } from "./playground.js";
import { review } from "./review.js";
import { watchForTrouble } from "./trouble.js";

/** @typedef {(id: string, leaving: AbortSignal) => Promise<Node[]>} Page The id is what follows the slash in the address. */

const pages = new Map(Object.entries({ overview, decisions, misses, review, entries, approved, playground }));
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
let visit = new AbortController();

const tokenInput = () => main.querySelector("[name=token]");

function signIn() {
  const token = h("input", { name: "token", type: "password", required: true });
  const enter = async () => {
    setToken(token.value.trim());
    await show(true);
    if (tokenInput()) notify(new Error(/^["'‘“]/.test(token.value.trim()) ? "That is not the admin token. Leave out the quotation marks." : "That is not the admin token."));
  };
  return [heading("Sign in", "Enter the value of REPRISE_ADMIN_TOKEN."), form("card stack narrow", enter, field("Admin token", token), h("div", "", submit("Sign in")))];
}

/** @param {unknown} error */
function failure(error) {
  if (error instanceof Unauthorized) return signIn();
  return [heading("This page cannot be shown", error instanceof Error ? error.message : "", button("Try again", () => show(true)))];
}

/** @param {boolean} moveFocus */
async function show(moveFocus) {
  visit.abort();
  dismissFailure();
  const { signal } = (visit = new AbortController());
  const [wanted, id = ""] = location.hash.slice(1).split("/");
  const name = pages.has(wanted) ? wanted : "overview";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.getAttribute("href") === `#${name}` ? "page" : null;
  const slow = setTimeout(() => signal.aborted || fill(main, h("p", "soft", "Loading…")), 1000);
  const content = await (pages.get(name) ?? overview)(id, signal).catch(failure);
  clearTimeout(slow);
  if (!signal.aborted) display(content, moveFocus);
}

/** @type {(content: Node[], moveFocus: boolean) => void} */
function display(content, moveFocus) {
  fill(main, ...content);
  const title = /** @type {HTMLElement} */ (main.querySelector("h1"));
  document.title = `${title.textContent} · Reprise`;
  const token = tokenInput();
  if (token instanceof HTMLElement) token.focus();
  else if (moveFocus) title.focus();
}

addEventListener("hashchange", () => show(true));
addEventListener("signedout", () => {
  if (tokenInput()) return;
  visit.abort();
  display(signIn(), true);
});
show(false);
watchForTrouble();
