const tokenKey = "reprise-admin-token";
const readSeconds = 15;

export class Unauthorized extends Error {}

/** @param {string} token It is kept for this tab only. */
export const setToken = (token) => sessionStorage.setItem(tokenKey, token);

// A header holds bytes, so any other character would stop every request.
/** @param {string} text */
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text.replace(/\p{Cc}/gu, "")));

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @param {number} [seconds] How long to wait. A change is waited for, since it goes on regardless.
 */
export async function send(method, path, body, seconds = method === "GET" ? readSeconds : 0) {
  const token = sessionStorage.getItem(tokenKey);
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${asBytes(token)}` }) };
  const signal = seconds ? AbortSignal.timeout(seconds * 1000) : undefined;
  const response = await fetch(`api/v1/${path}`, { method, headers, body: JSON.stringify(body), signal }).catch(() => {
    throw new Error(signal?.aborted ? "Reprise is not answering." : "Reprise cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    if (token === sessionStorage.getItem(tokenKey)) {
      sessionStorage.removeItem(tokenKey);
      dispatchEvent(new Event("signedout"));
    }
    throw new Unauthorized("The admin token is missing or wrong.");
  }
  const { error } = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  throw new Error(error.charAt(0).toUpperCase() + error.slice(1));
}

/** @type {(method: string, path: string, body?: object, seconds?: number) => Promise<any>} */
const call = async (method, path, body, seconds) => (await send(method, path, body, seconds)).json();

export const api = {
  /** @type {(window: string) => Promise<API.Stats>} */
  stats: (window) => call("GET", `stats?${new URLSearchParams({ window })}`),
  /** @type {() => Promise<API.Health>} */
  health: () => call("GET", "health", undefined, 3),
  /** @type {(from: string, to: string) => Promise<API.Report>} */
  report: (from, to) => call("GET", `report?${new URLSearchParams({ by: "day", from, to })}`),
  /** @type {(outcome: string, text: string, cursor: string) => Promise<API.Decisions>} */
  decisions: (outcome, text, cursor) => call("GET", `decisions?${new URLSearchParams({ outcome, text, cursor })}`),
  /** @type {() => Promise<API.Diagnosis>} */
  diagnosis: () => call("GET", "diagnosis"),
  /** @type {(show: string, cursor: string) => Promise<API.Reviews>} */
  reviews: (show, cursor) => call("GET", `reviews?${new URLSearchParams({ show, cursor })}`),
  /** @type {(id: number, same: boolean) => Promise<API.Labelled>} */
  label: (id, same) => call("POST", `reviews/${id}`, { same }),
  /** @type {(id: number) => Promise<API.Labelled>} */
  unlabel: (id) => call("POST", `reviews/${id}/undo`, {}),
  /** @type {(search: API.Search) => Promise<API.EntryPage>} */
  search: (search) => call("POST", "entries/search", search, readSeconds),
  /** @type {(id: string) => Promise<API.EntryView>} */
  entry: (id) => call("GET", `entries/${encodeURIComponent(id)}`),
  /** @type {(id: string, change: API.Amendment) => Promise<API.Amended>} */
  amend: (id, change) => call("PATCH", `entries/${encodeURIComponent(id)}`, change),
  /** @type {(text: string) => Promise<API.ApprovedAnswers>} */
  approved: (text) => call("GET", `approved?${new URLSearchParams({ text })}`),
  /** @type {(approval: API.Approval) => Promise<API.EntryView>} */
  approve: (approval) => call("POST", "approved", approval),
  /** @type {() => Promise<API.Topics>} */
  topics: () => call("GET", "topics"),
  /** @type {(request: API.PurgeRequest) => Promise<API.Purged>} */
  purge: (request) => call("POST", "purge", request),
  /** @type {(request: API.LookupRequest) => Promise<API.Lookup>} */
  lookup: (request) => call("POST", "lookup", request, readSeconds),
};
