import { setToken, Unauthorized } from "./api.js";
import { approved } from "./approved.js";
import { decisions } from "./decisions.js";
import { button, dismissFailure, field, fill, form, h, heading, notify, submit } from "./dom.js";
import { entries } from "./entries.js";
import { misses } from "./misses.js";
import { overview } from "./overview.js";
import { playground } from "./playground.js";
import { review } from "./review.js";

/** @typedef {(id: string, leaving: AbortSignal) => Promise<Node[]>} Page The id is what follows the slash in the address. */

const pages = new Map(Object.entries({ overview, decisions, misses, review, entries, approved, playground }));
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
let visit = new AbortController();

function signIn() {
  const token = h("input", { name: "token", type: "password", required: true });
  const enter = async () => {
    setToken(token.value.trim());
    await show(true);
    if (main.querySelector("[name=token]")) notify(new Error("That is not the admin token."));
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
  const content = await (pages.get(name) ?? overview)(id, signal).catch(failure);
  if (signal.aborted) return;
  fill(main, ...content);
  const title = /** @type {HTMLElement} */ (main.querySelector("h1"));
  document.title = `${title.textContent} · Reprise`;
  const token = main.querySelector("[name=token]");
  if (token instanceof HTMLElement) token.focus();
  else if (moveFocus) title.focus();
}

addEventListener("hashchange", () => show(true));
show(false);
