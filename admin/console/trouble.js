import { api, Unauthorized } from "./api.js";
import { fill, h } from "./dom.js";
import { time } from "./format.js";

const pauseMilliseconds = 2000;
const banner = /** @type {HTMLElement} */ (document.getElementById("trouble"));
let lastReply = new Date();

/** @type {Record<string, string>} */
const names = { provider: "The provider", store: "The entry store", index: "The vector index", cache_file: "The cache file" };

/** @returns {Promise<[string, string][]>} What is in trouble, and how. */
async function troubles() {
  try {
    const { health } = await api.health();
    lastReply = new Date();
    return Object.entries(health).filter(([, trouble]) => trouble).map(([name, trouble]) => [`${names[name] ?? `The ${name.replaceAll("_", " ")}`}:`, trouble]);
  } catch (error) {
    if (error instanceof Unauthorized) return [];
    return [[error instanceof Error ? error.message : "", `This page may be out of date: the last reply came at ${time(lastReply.toISOString())}.`]];
  }
}

/** Keeps the top of the page up to date with what is failing. */
export async function watchForTrouble() {
  if (!document.hidden) {
    const lines = (await troubles()).map(([what, how]) => h("p", "", h("strong", "", what), " ", how));
    // A screen reader announces every change.
    if (lines.map((line) => line.textContent).join("") !== banner.textContent) fill(banner, ...lines);
  }
  setTimeout(watchForTrouble, pauseMilliseconds);
}
