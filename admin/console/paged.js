import { button, fill, h } from "./dom.js";

/**
 * Fills a list a page at a time. Of two loads that overlap, the later counts.
 * @template {{next?: string}} P
 * @param {Element} list
 * @param {(cursor: string) => Promise<P>} read
 * @param {(page: P) => Node[]} items
 */
export function paged(list, read, items) {
  let [next, loads] = ["", 0];
  const more = h("div", { hidden: true }, button("Show more", () => load(next)));
  /** @param {string} cursor */
  async function load(cursor) {
    const mine = ++loads;
    const page = await read(cursor);
    if (mine !== loads) return;
    if (!cursor) fill(list);
    list.append(...items(page));
    next = page.next ?? "";
    more.hidden = !next;
  }
  return { more, reload: () => load("") };
}
