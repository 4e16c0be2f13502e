const tokenKey = "reprise-admin-token";

export class Unauthorized extends Error {}

/** @param {string} token It is kept for this tab only. */
export const setToken = (token) => sessionStorage.setItem(tokenKey, token);

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 */
export async function send(method, path, body) {
  const token = sessionStorage.getItem(tokenKey);
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`api/v1/${path}`, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    sessionStorage.removeItem(tokenKey);
    throw new Unauthorized("The admin token is missing or wrong.");
  }
  const { error } = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  throw new Error(error.charAt(0).toUpperCase() + error.slice(1));
}

/** @type {(method: string, path: string, body?: object) => Promise<any>} */
const call = async (method, path, body) => (await send(method, path, body)).json();

export const api = {
  /** @type {(window: string) => Promise<API.Stats>} */
  stats: (window) => call("GET", `stats?${new URLSearchParams({ window })}`),
  /** @type {(outcome: string) => Promise<API.Decisions>} */
  decisions: (outcome) => call("GET", `decisions?${new URLSearchParams({ outcome })}`),
  /** @type {() => Promise<API.Diagnosis>} */
  diagnosis: () => call("GET", "diagnosis"),
  /** @type {() => Promise<API.Reviews>} */
  reviews: () => call("GET", "reviews"),
  /** @type {(id: number, same: boolean) => Promise<API.Labelled>} */
  label: (id, same) => call("POST", `reviews/${id}`, { same }),
  /** @type {(search: API.Search) => Promise<API.EntryPage>} */
  search: (search) => call("POST", "entries/search", search),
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
  lookup: (request) => call("POST", "lookup", request),
};
