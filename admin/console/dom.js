// Everything on a page is built here, and a string only ever becomes a text node.

/** @typedef {Node | string | false | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * @param {Element} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.filter((child) => child !== false && child !== undefined).filter((child) => child !== ""));
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes | string} attributes A string stands for the class.
 * @param {...Child} children
 */
export function h(tag, attributes, ...children) {
  return build(document.createElement(tag), typeof attributes === "string" ? { class: attributes || undefined } : attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));
let noticeTimer = 0;

export function dismissFailure() {
  if (notice.classList.contains("failed")) notice.replaceChildren();
}

/** @param {unknown} message An Error is shown as a failure, and for longer. */
export function notify(message) {
  const failed = message instanceof Error;
  notice.textContent = failed ? message.message : String(message);
  notice.classList.toggle("failed", failed);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => notice.replaceChildren(), failed ? 15000 : 6000);
}

/**
 * Runs one action of an element at a time. Disabling it would lose the focus.
 * @param {HTMLElement} element
 * @param {() => unknown} action
 */
async function run(element, action) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  dismissFailure();
  try {
    await action();
  } catch (error) {
    notify(error);
  } finally {
    element.ariaBusy = null;
  }
}

/**
 * @param {string} label
 * @param {() => unknown} action
 */
export function button(label, action, kind = "") {
  const element = h("button", { type: "button", class: kind }, label);
  element.addEventListener("click", () => run(element, action));
  return element;
}

/** @param {string} label */
export const submit = (label) => h("button", "primary", label);

/**
 * @param {string} classes
 * @param {() => unknown} action
 * @param {...Child} children
 */
export function form(classes, action, ...children) {
  const element = h("form", { class: classes, autocomplete: "off" }, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    run(element, action);
  });
  return element;
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export const field = (label, control) => h("label", "", label, control);

/**
 * @param {string} name
 * @param {Record<string, string>} options Labels by value.
 * @param {string} chosen
 */
export function select(name, options, chosen) {
  const choices = Object.entries(options).map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", { "aria-label": name }, ...choices);
}

/**
 * @param {string} title
 * @param {string} lead
 * @param {...Child} controls
 */
export function heading(title, lead, ...controls) {
  return h("div", "row apart", h("div", "", h("h1", { tabindex: -1 }, title), h("p", "soft", lead)), h("div", "row", ...controls));
}

/** @param {string} message */
export const empty = (message) => h("p", "card empty", message);

/**
 * @param {Node[]} items
 * @param {string} otherwise
 */
export const list = (items, otherwise) => (items.length ? h("ul", "card list", ...items) : empty(otherwise));

/** @param {[string, Child][]} rows Those without a value are left out. */
export const facts = (rows) => h("dl", "facts", ...rows.filter(([, value]) => value).flatMap(([name, value]) => [h("dt", "", name), h("dd", "", value)]));

/**
 * @param {string} tone
 * @param {string} text
 */
export const key = (tone, text) => h("span", `key tone-${tone}`, text);

/**
 * @param {string} title
 * @param {string} text
 */
export const answer = (title, text) => h("div", "stack tight", h("p", "small", title), h("div", { class: "text answer", tabindex: 0 }, text));

/**
 * Asks before something that cannot be undone.
 * @param {string} question
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
export function confirmed(question, verb) {
  const dialog = h("dialog", { class: "card", "aria-label": question });
  const choices = h("div", "row", button("Cancel", () => dialog.close()), button(verb, () => dialog.close("yes"), "danger"));
  dialog.append(h("div", "stack", h("p", "", question), choices));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}
